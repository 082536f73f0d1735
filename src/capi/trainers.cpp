#include "capi/handles.hpp"
#include "ferrule/nn/imported.hpp"
#include "ferrule/nn/trainer.hpp"

struct ferrule_trainable {
    ferrule::nn::OnnxModel value;
};

struct ferrule_trainer {
    ferrule::nn::Trainer value;
    ferrule::nn::OnnxModel model;
};

namespace ferrule::capi {
namespace {

nn::Loss to_loss(ferrule_loss loss) {
    switch (loss) {
    case FERRULE_LOSS_L2: return nn::l2_loss();
    case FERRULE_LOSS_L1: return nn::l1_loss();
    case FERRULE_LOSS_HUBER: return nn::huber_loss();
    case FERRULE_LOSS_CROSS_ENTROPY: return nn::cross_entropy_loss();
    case FERRULE_LOSS_BINARY_CROSS_ENTROPY: return nn::binary_cross_entropy_loss();
    default: refuse_constant(loss, "loss");
    }
}

template <class Options>
Options with_decay(Options options, const ferrule_train_options& known) {
    if (known.weight_decay != nullptr) options.weight_decay = *known.weight_decay;
    return options;
}

template <class Options>
Options adam_options(const ferrule_train_options& known) {
    require(known.momentum == 0, "`momentum` is for SGD and RMSProp; Adam takes `betas`");
    if (known.betas == nullptr) return with_decay(Options{}, known);
    return with_decay(Options{.beta1 = known.betas[0], .beta2 = known.betas[1]}, known);
}

nn::Optimizer to_optimizer(const ferrule_train_options& known) {
    const double rate = known.learning_rate != 0 ? known.learning_rate : 1e-3;
    const bool is_adam = known.optimizer == FERRULE_OPTIMIZER_ADAM || known.optimizer == FERRULE_OPTIMIZER_ADAMW;
    require(is_adam || known.betas == nullptr, "`betas` is for Adam and AdamW; SGD and RMSProp take `momentum`");
    switch (known.optimizer) {
    case FERRULE_OPTIMIZER_ADAM: return nn::adam(rate, adam_options<nn::AdamOptions>(known));
    case FERRULE_OPTIMIZER_ADAMW: return nn::adamw(rate, adam_options<nn::AdamWOptions>(known));
    case FERRULE_OPTIMIZER_SGD: return nn::sgd(rate, with_decay(nn::SgdOptions{.momentum = known.momentum}, known));
    case FERRULE_OPTIMIZER_RMS_PROP:
        return nn::rms_prop(rate, with_decay(nn::RmsPropOptions{.momentum = known.momentum}, known));
    default: refuse_constant(known.optimizer, "optimizer");
    }
}

/// The model without a final activation that the loss includes.
nn::Module trained_part(const nn::OnnxModel& model, ferrule_loss loss) {
    std::optional<std::string> logits;
    if (loss == FERRULE_LOSS_CROSS_ENTROPY) logits = model.before_final("Softmax");
    if (loss == FERRULE_LOSS_BINARY_CROSS_ENTROPY) logits = model.before_final("Sigmoid");
    return logits ? model.module({*logits}) : model.module();
}

std::vector<Port> batch_ports(const nn::OnnxModel& model, const std::vector<Tensor>& example) {
    require(example.size() == model.inputs().size() + 1,
            "a batch is the model's {} inputs and the targets, not {} tensors", model.inputs().size(), example.size());
    std::vector<Port> ports = nn::Dataset(std::vector<nn::Column>(example.begin(), example.end())).ports();
    for (std::size_t i = 0; i < model.inputs().size(); ++i) ports[i].name = model.inputs()[i].name;
    return ports;
}

}  // namespace

}  // namespace ferrule::capi

using namespace ferrule;
using namespace ferrule::capi;

ferrule_status ferrule_trainable_load(const char* path, ferrule_trainable** model) {
    return create(model, [&] { return nn::OnnxModel(to_path(path)); });
}

ferrule_status ferrule_trainable_load_from_memory(const void* contents, size_t bytes, ferrule_trainable** model) {
    return create(model, [&] { return nn::OnnxModel(to_bytes(contents, bytes, "contents")); });
}

void ferrule_trainable_destroy(ferrule_trainable* model) {
    delete model;
}

ferrule_status ferrule_trainable_freeze(ferrule_trainable* model, const char* prefix) {
    return guard([&] {
        const std::size_t count = given(model, "model").value.module().freeze(text(prefix, "prefix"));
        require(count > 0, "the model has no parameter whose name starts with '{}'", prefix);
    });
}

ferrule_status ferrule_trainer_create(const ferrule_trainable* model, const ferrule_device* device,
                                      ferrule_tensor* const* example, size_t count,
                                      const ferrule_train_options* options, ferrule_trainer** trainer) {
    return create(trainer, [&] {
        const nn::OnnxModel& network = given(model, "model").value;
        const ferrule_train_options known = read_options(options);
        return ferrule_trainer{
            {trained_part(network, known.loss),
             to_loss(known.loss),
             to_optimizer(known),
             batch_ports(network, to_tensors(example, count, "example")),
             given(device, "device").value,
             {.clip_norm = known.clip_norm, .seed = known.seed, .compile = to_compile_options(known.compile)}},
            network};
    });
}

void ferrule_trainer_destroy(ferrule_trainer* trainer) {
    delete trainer;
}

ferrule_status ferrule_trainer_step(ferrule_trainer* trainer, ferrule_tensor* const* batch, size_t count,
                                    ferrule_tensor** loss) {
    const auto step = [&] { return given(trainer, "trainer").value.step(to_tensors(batch, count, "batch")); };
    return loss != nullptr ? create(loss, step) : guard(step);
}

ferrule_status ferrule_trainer_program(const ferrule_trainer* trainer, ferrule_program** program) {
    return create(program, [&] { return given(trainer, "trainer").value.program(); });
}

ferrule_status ferrule_trainer_state(const ferrule_trainer* trainer, ferrule_state** state) {
    return create(state, [&] { return given(trainer, "trainer").value.state(); });
}

ferrule_status ferrule_trainer_graph(ferrule_trainer* trainer, ferrule_graph** graph) {
    return create(graph, [&] {
        const auto& [value, model] = given(trainer, "trainer");
        value.store();
        return model.module().graph(model.inputs(), model.outputs());
    });
}
