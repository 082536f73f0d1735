#include <algorithm>
#include <atomic>
#include <csignal>
#include <set>

#include <ferrule/cancellation.hpp>
#include <ferrule/ops.hpp>

#include "commands.hpp"
#include "files.hpp"
#include "json.hpp"
#include "ports.hpp"
#include "text.hpp"
#include "train_data.hpp"
#include "train_report.hpp"

namespace ferrule::cli {
namespace {

namespace fs = std::filesystem;

/// Has the first Ctrl-C set the flag that it gives. A second one ends the program as usual.
const std::atomic<bool>& catch_interrupt() {
    static constinit std::atomic<bool> is_interrupted = false;
    const auto note = [](int number) {
        is_interrupted = true;
        static_cast<void>(std::signal(number, SIG_DFL));
    };
    static_cast<void>(std::signal(SIGINT, note));
    return is_interrupted;
}

/// Two modules with the same parameters.
struct Models {
    /// Ends before a final activation that the loss includes.
    nn::Module trained;
    nn::Module exported;
    std::vector<std::string> outputs;
};

/// One module after another, with the names of their parameters as they are.
nn::Module chained(const nn::Module& first, const nn::Module& second) {
    return {{{"", first}, {"", second}},
            [=](nn::Pass& pass, const std::vector<Value>& inputs) { return second(pass, first(pass, inputs)); }};
}

/// The node that would squash the logits a second time.
std::optional<std::string> logits_of(const nn::OnnxModel& model, LossKind loss) {
    if (loss == LossKind::cross_entropy) return model.before_final("Softmax");
    return loss == LossKind::binary_cross_entropy ? model.before_final("Sigmoid") : std::nullopt;
}

Models with_new_head(const nn::OnnxModel& model, const TrainArguments& train, const TrainingData& data) {
    const std::optional<std::string> cut = train.cut.empty() ? model.features() : train.cut;
    if (!cut) fail("the model has no last layer to replace; name the value that the new head reads with --cut");
    const auto pooled = [](const Value& x) { return x.rank() == 4 ? mean(x, {2, 3}) : flatten(x, 1); };
    const nn::Module body = chained(model.module({*cut}), pooled);
    const Extent width = body.graph(data.inputs).outputs()[0].shape[1];
    const std::optional<std::int64_t> features = width.number();
    if (!features) fail("the new head would have {} inputs, which is no fixed number", to_string(width));

    const std::int64_t stated = train.new_head.value_or(0);
    const nn::Linear linear(*features, stated > 0 ? stated : data.output_count(train.loss));
    linear.initialize(train.seed);
    if (data.inputs[0].dtype == f64) linear.convert(f64);
    std::string name = "head";
    const auto is_taken = [&](const nn::NamedParameter& entry) { return entry.name.starts_with(name + "."); };
    while (std::ranges::any_of(body.parameters(), is_taken)) name = "new_" + name;
    const nn::Module head({{name, linear}}, [=](nn::Pass& pass, const Value& x) { return linear(pass, x); });

    const nn::Module logits = chained(body, head);
    const auto activation = [loss = train.loss](const Value& x) {
        return loss == LossKind::cross_entropy ? softmax(x) : sigmoid(x);
    };
    return {logits, logits_of(model, train.loss) ? chained(logits, activation) : logits, {model.outputs()[0]}};
}

Models choose_models(const nn::OnnxModel& model, const TrainArguments& train, const TrainingData& data) {
    for (const std::string& prefix : train.frozen) {
        if (model.module().freeze(prefix) == 0) fail("the model has no weight whose name starts with '{}'", prefix);
    }
    if (train.new_head) return with_new_head(model, train, data);
    if (!train.cut.empty()) return {model.module({train.cut}), model.module({train.cut}), {train.cut}};
    return {model.module({logits_of(model, train.loss).value_or(model.outputs()[0])}), model.module(), model.outputs()};
}

nn::Loss make_loss(LossKind kind) {
    switch (kind) {
    case LossKind::binary_cross_entropy: return nn::binary_cross_entropy_loss();
    case LossKind::l1: return nn::l1_loss();
    case LossKind::l2: return nn::l2_loss();
    case LossKind::huber: return nn::huber_loss();
    case LossKind::cross_entropy: break;
    }
    return nn::cross_entropy_loss();
}

nn::Optimizer make_optimizer(const TrainArguments& train) {
    const double rate = train.learning_rate;
    const double decay = train.weight_decay.value_or(0);
    if (train.optimizer == OptimizerKind::sgd)
        return nn::sgd(rate, {.momentum = train.momentum, .weight_decay = decay});
    if (train.optimizer == OptimizerKind::rms_prop)
        return nn::rms_prop(rate, {.momentum = train.momentum, .weight_decay = decay});
    if (train.momentum != 0) fail("--momentum is for sgd and rmsprop");
    if (train.optimizer == OptimizerKind::adam) return nn::adam(rate, {.weight_decay = decay});
    return nn::adamw(rate, {.weight_decay = train.weight_decay.value_or(nn::AdamWOptions().weight_decay)});
}

nn::Schedule make_schedule(const TrainArguments& train, std::int64_t steps) {
    const std::int64_t later = std::max<std::int64_t>(steps - train.warm_up, 1);
    nn::Schedule schedule;
    if (train.schedule == ScheduleKind::cosine) schedule = nn::cosine_schedule(later);
    if (train.schedule == ScheduleKind::linear) schedule = nn::linear_schedule(later);
    return train.warm_up > 0 ? nn::warm_up(train.warm_up, schedule) : schedule;
}

/// Refuses now what would otherwise fail, or destroy data, after hours of training.
void check_files(const Arguments& arguments, const std::vector<Port>& inputs, const fs::path& checkpoint) {
    const TrainArguments& train = arguments.train;
    std::set<fs::path> taken;
    const auto take = [&](const fs::path& path) {
        if (!path.empty()) taken.insert(fs::weakly_canonical(fs::absolute(path)));
    };
    for (const DataFiles& files : {train.data, train.validation_data}) {
        for (const std::optional<std::string>& input : assign(files.inputs, inputs, "input")) take(input.value_or(""));
        take(files.targets);
    }
    for (const fs::path& path : {train.output, checkpoint, train.curves}) {
        if (!path.empty() && !taken.insert(writable_target(path)).second)
            fail("'{}' is named for two purposes", path.string());
        // Only the trained model may replace the given one.
        take(arguments.model);
    }
    if (train.resume && !fs::exists(checkpoint))
        complain(
            fmt::format("there is no checkpoint '{}' yet, so training starts from the beginning", checkpoint.string()));
}

Json epoch_as_json(const nn::Epoch& epoch) {
    std::vector<std::pair<std::string_view, Json>> members{{"loss", epoch.training.loss}};
    if (epoch.training.accuracy) members.emplace_back("accuracy", *epoch.training.accuracy);
    if (epoch.validation) members.emplace_back("validation_loss", epoch.validation->loss);
    if (epoch.validation && epoch.validation->accuracy)
        members.emplace_back("validation_accuracy", *epoch.validation->accuracy);
    return Json::object(members);
}

}  // namespace

ExitStatus train(const Arguments& arguments) {
    const TrainArguments& train = arguments.train;
    const fs::path checkpoint = train.checkpoint.empty()
                                    ? fs::path(train.output).replace_extension(".checkpoint.safetensors")
                                    : train.checkpoint;
    const nn::Optimizer optimizer = make_optimizer(train);
    const nn::OnnxModel model(arguments.model);
    check_files(arguments, model.inputs(), checkpoint);
    OnnxMetadata metadata = load_onnx_metadata(arguments.model);
    const TrainingData data = load_training_data(arguments, model.inputs());
    write_notes(data.notes, metadata);
    const Models models = choose_models(model, train, data);
    const auto exported = [&] { return models.exported.graph(data.inputs, models.outputs); };
    check_onnx_export(exported());

    const Device device = Device::open(arguments.device, arguments.device_options);
    const nn::Group group = nn::launched_group();
    const std::int64_t step_size = train.batch * group.size;
    const std::int64_t steps = train.epochs * ((data.training.size() + step_size - 1) / step_size);
    const nn::Trainer trainer(chained(data.preparation(train.augment), models.trained), make_loss(train.loss),
                              optimizer, data.training.ports(), device,
                              {.schedule = make_schedule(train, steps),
                               .clip_norm = train.clip_norm,
                               .seed = train.seed,
                               .compile = arguments.compile_options,
                               .group = group});
    ProgressBar bar(train.epochs);
    const Cancellation on_interrupt(catch_interrupt());
    const std::vector<nn::Epoch> history =
        trainer.fit(data.training, {.epochs = train.epochs,
                                    .batch_size = train.batch,
                                    .shuffle = !train.keep_order,
                                    .validation = data.validation,
                                    .checkpoint = checkpoint,
                                    .checkpoint_interval = std::chrono::duration<double>(train.checkpoint_seconds),
                                    .resume = train.resume,
                                    .on_progress = [&](const nn::Progress& progress) {
                                        if (group.rank == 0) bar.show(progress);
                                    }});
    if (group.rank > 0) return done;
    save_onnx(train.output, exported(), metadata);
    if (!train.curves.empty()) nn::save_curves(train.curves, history);

    if (!arguments.json) {
        print_history(history);
        return done;
    }
    std::vector<Json> epochs;
    std::ranges::transform(history, std::back_inserter(epochs), epoch_as_json);
    Json::object({{"device", device.id()},
                  {"samples", data.training.size()},
                  {"epochs", epochs},
                  {"classes", data.notes.classes},
                  {"output", train.output.string()},
                  {"checkpoint", checkpoint.string()}})
        .print();
    return done;
}

}  // namespace ferrule::cli
