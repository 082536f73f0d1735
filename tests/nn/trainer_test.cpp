#include <barrier>
#include <cmath>
#include <numeric>
#include <thread>

#include "ferrule/nn.hpp"
#include "ferrule/ops.hpp"
#include "ferrule/safetensors.hpp"
#include "support/devices.hpp"
#include "support/evaluation.hpp"
#include "support/relative_error.hpp"
#include "support/temporary_folder.hpp"

namespace ferrule::test {
namespace {

using namespace nn;
using testing::HasSubstr;
using testing::ThrowsMessage;

const TrainOptions reproducible{.compile = {.reproducible = true}};

/// Noisy pictures of 6 x 6 pixels, in which the class is the pair of rows that is bright.
Dataset stripes(std::int64_t count) {
    const nn::GradientPair pictures(Tensor::zeros(f32, {count, 1, 6, 6}));
    pictures.fill_normal(count, 0.3);
    std::vector<std::int32_t> labels;
    for (std::int64_t i = 0; i < count; ++i) {
        labels.push_back(static_cast<std::int32_t>(i % 3));
        for (int pixel = 0; pixel < 12; ++pixel) pictures.add((i * 36) + (i % 3 * 12) + pixel, 1);
    }
    return {pictures.values(), Tensor::from(labels)};
}

Module classifier(bool is_noisy) {
    std::vector<Module> layers{Conv(1, 8, {3, 3}, {.padding = 1}), relu, MaxPool({.window = {2, 2}}), Linear(72, 3)};
    if (is_noisy) layers.insert(layers.begin() + 1, {BatchNorm(8), Dropout(0.2)});
    Sequential model(layers);
    model.initialize(1);
    return model;
}

std::vector<double> all_values(const Module& model) {
    std::vector<double> all;
    for (const NamedParameter& entry : model.parameters())
        std::ranges::copy(entry.parameter.values().to_doubles(), std::back_inserter(all));
    return all;
}

using Trainers = DeviceTest;

TEST_P(Trainers, LearnInEveryPrecision) {
    const Dataset data = stripes(48);
    for (const Precision precision : {Precision::graph, Precision::bf16, Precision::f16}) {
        const Module model = classifier(true);
        const Trainer trainer(model, cross_entropy_loss(), adamw(0.02), data.ports(), device(),
                              {.compile = {.precision = precision, .reproducible = true}});
        const std::vector<Epoch> history = trainer.fit(data, {.epochs = 8, .batch_size = 16});
        EXPECT_LT(history.back().training.loss, history[0].training.loss / 10);
        EXPECT_EQ(trainer.evaluate(stripes(32), 16).accuracy, 1);
        EXPECT_EQ(model.parameter("0.weight").dtype(), f32);
    }
}

// The gradients are too small for f16 once they are unscaled, and the changes are far below the weights' rounding in
// it.
TEST_P(Trainers, KeepGradientsAndUpdatesInF32) {
    const Dataset data = stripes(16);
    const Loss faint{[](const Value& y, const Value& labels) { return cross_entropy_loss().value(y, labels) * 1e-6; }};
    const auto changes = [&](const TrainOptions& options) {
        const Sequential model{Conv(1, 8, {3, 3}, {.bias = false}), gelu, Conv(8, 8, {3, 3}, {.bias = false}),
                               Linear(32, 3, {.bias = false})};
        model.initialize(1);
        std::vector<double> values = all_values(model);
        Trainer(model, faint, sgd(100, {.momentum = 0.9}), data.ports(), device(), options).fit(data, {.epochs = 3});
        std::ranges::transform(all_values(model), values, values.begin(), std::minus());
        return values;
    };
    const CompileOptions halves{.precision = Precision::f16, .reproducible = true};
    const Group alone{.size = 2, .sum = [](const Tensor& /*sums*/, const Device& /*device*/) {}};
    const std::vector<double> wanted = changes(reproducible);
    EXPECT_LT(relative_error(changes({.compile = halves}), wanted), 0.01);
    EXPECT_LT(relative_error(changes({.clip_norm = 1, .compile = halves}), wanted), 0.01);
    EXPECT_LT(relative_error(changes({.compile = halves, .group = alone}), wanted), 0.01);
}

TEST_P(Trainers, AgreeWithTheCpuInF64) {
    const Dataset data = stripes(16);
    const Module wide = classifier(true);
    wide.convert(f64);
    const Module single = classifier(true);
    const Sequential widened{[](const Value& x) { return cast(x, f64); }, wide};
    const Optimizer optimizer = sgd(0.05, {.momentum = 0.9});
    Trainer(widened, cross_entropy_loss(), optimizer, data.ports(), open_uncached("cpu"), reproducible)
        .fit(data, {.epochs = 3});
    Trainer(single, cross_entropy_loss(), optimizer, data.ports(), device(), reproducible).fit(data, {.epochs = 3});
    EXPECT_THAT(all_values(single), are(all_values(wide), 1e-5));
}

ON_EVERY_DEVICE(Trainers);

class OnCpu : public testing::Test {
protected:
    /// A number that starts at 1, after each of three steps on its square.
    std::vector<double> descend(const Optimizer& optimizer, const TrainOptions& options = {}) {
        const Parameter w(Tensor::from(std::vector{1.0}));
        const Module model({{"w", w}}, [=](Pass& pass, const Value& x) { return x * pass[w]; });
        const Dataset data(Tensor::from(std::vector{1.0}), Tensor::from(std::vector{0.0}));
        const Trainer trainer(model, l2_loss(), optimizer, data.ports(), cpu, options);
        std::vector<double> path;
        for (int i = 0; i < 3; ++i) {
            trainer.fit(data);
            path.push_back(w.get(0));
        }
        return path;
    }

    Trainer trainer_of(const Module& model, const Dataset& data, const TrainOptions& options = reproducible) {
        return {model, cross_entropy_loss(), adam(0.01), data.ports(), cpu, options};
    }

    Device cpu = open_uncached("cpu");
    TemporaryFolder folder;
};

// The numbers are PyTorch's.
TEST_F(OnCpu, OptimisersTakeTheUsualSteps) {
    EXPECT_THAT(descend(sgd(0.1)), are({0.8, 0.64, 0.512}, 1e-11));
    EXPECT_THAT(descend(sgd(0.1, {.momentum = 0.9, .weight_decay = 0.5})), are({0.75, 0.3375, -0.118125}, 1e-11));
    EXPECT_THAT(descend(sgd(0.1, {.momentum = 0.9, .nesterov = true})), are({0.62, 0.2224, -0.108352}, 1e-11));
    EXPECT_THAT(descend(adam(0.1, {.weight_decay = 0.5})), are({0.9000000004, 0.800412228488, 0.701586272634}, 1e-11));
    EXPECT_THAT(descend(adamw(0.1)), are({0.8990000005, 0.798519027169, 0.698911183158}, 1e-11));
    EXPECT_THAT(descend(rms_prop(0.01)), are({0.900000005, 0.83291796797, 0.779982273244}, 1e-11));
    EXPECT_THAT(descend(rms_prop(0.01, {.momentum = 0.5})), are({0.900000005, 0.78291797047, 0.673786675325}, 1e-11));
}

TEST_F(OnCpu, SchedulesAndClippingScaleTheStep) {
    EXPECT_THAT(descend(sgd(0.1), {.schedule = step_schedule(2, 0.5)}), are({0.8, 0.64, 0.576}, 1e-12));
    EXPECT_THAT(descend(sgd(0.1), {.schedule = cosine_schedule(2)}), are({0.8, 0.72, 0.72}, 1e-12));
    EXPECT_THAT(descend(sgd(0.1), {.schedule = warm_up(2, linear_schedule(4))}), are({0.9, 0.72, 0.576}, 1e-12));
    EXPECT_THAT(descend(sgd(0.4), {.clip_norm = 1}), are({0.6, 0.2, 0.04}, 1e-6));
    EXPECT_THAT(descend(sgd(0.4), {.clip_value = 1}), are({0.6, 0.2, 0.04}, 1e-12));
}

TEST_F(OnCpu, AStepThatOverflowsInF16IsSkipped) {
    const std::vector<double> path = descend(sgd(0.1), {.compile = {.precision = Precision::f16}});
    EXPECT_THAT(path, are({0.8, 0.64, 0.512}, 1e-6));
    const Parameter w(Tensor::from(std::vector{1.0f}));
    const Module halved({{"w", w}}, [=](Pass& pass, const Value& x) { return cast(cast(x * pass[w], f16), f32); });
    const Dataset data(Tensor::from(std::vector{1e4f}), Tensor::from(std::vector{-1e30f}));
    const Trainer trainer(halved, {[](const Value& y, const Value& t) { return sum(y * t); }}, sgd(1), data.ports(),
                          cpu, {.compile = {.precision = Precision::f16}});
    trainer.fit(data);
    EXPECT_EQ(w.get(0), 1);
    EXPECT_THAT(trainer.state().get("training/loss_scale").to_doubles(), are({32768}));
}

using Losses = Evaluation;

TEST_F(Losses, HaveTheUsualValues) {
    const Value x = of({1, 2, 0, -3}, {2, 2});
    const Value t = of({1, 0, 0.5, 0}, {2, 2});
    EXPECT_THAT(elements(l1_loss()(x, t)), are({1.375}));
    EXPECT_THAT(elements(l2_loss()(x, t)), are({3.3125}));
    EXPECT_THAT(elements(huber_loss()(x, t)), are({1.03125}));
    EXPECT_THAT(elements(binary_cross_entropy_loss()(x, t)), are({0.79548106}, 1e-6));
    EXPECT_THAT(elements(cross_entropy_loss()(x, row({0, 0}, u8))), are({0.68092452}, 1e-6));
    EXPECT_THAT(elements(cross_entropy_loss()(x, of({1, 0, 1, 0}, {2, 2}))), are({0.68092452}, 1e-6));
    EXPECT_THAT(elements(cross_entropy_loss({.label_smoothing = 0.2})(x, row({0, 0}, u8))), are({0.78092452}, 1e-6));
    EXPECT_THAT(elements(l2_loss()(of({1, 2}, {2, 1}), row({1, 2}))), are({0}));
    EXPECT_THAT([&] { l2_loss()(x, row({1, 2})); }, ThrowsMessage<InvalidArgument>(HasSubstr("the loss needs [2, 2]")));
}

TEST(Batches, HoldEachSampleOnceInAnOrderOfTheirSeed) {
    std::vector<std::int64_t> numbers(10);
    std::iota(numbers.begin(), numbers.end(), 0);
    const Dataset data(Tensor::from(numbers),
                       Column(10, i64, {}, [](std::int64_t i) { return Tensor::from(std::vector{i}, {}); }));
    const auto order = [&](const Dataset& part, const BatchOptions& options) {
        std::vector<double> seen;
        Batches batches(part, 4, options);
        while (const auto batch = batches.next()) {
            EXPECT_EQ((*batch)[0].to_doubles(), (*batch)[1].to_doubles());
            std::ranges::copy((*batch)[0].to_doubles(), std::back_inserter(seen));
        }
        return seen;
    };
    const std::vector<double> plain(numbers.begin(), numbers.end());
    EXPECT_EQ(order(data, {}), plain);
    EXPECT_THAT(order(data, {.seed = 1}), testing::UnorderedElementsAreArray(plain));
    EXPECT_NE(order(data, {.seed = 1}), order(data, {.seed = 2}));
    EXPECT_THAT(order(data, {.first = 2}), are({8, 9}));
    EXPECT_THAT(order(data, {.ranks = 2, .rank = 1}), are({4, 5, 6, 7}));
    const auto [kept, held] = data.split(0.3);
    std::vector<double> both = order(held, {});
    EXPECT_EQ(both.size(), 3);
    std::ranges::copy(order(kept, {}), std::back_inserter(both));
    EXPECT_THAT(both, testing::UnorderedElementsAreArray(plain));
}

TEST_F(OnCpu, AShortLastBatchCountsByItsSize) {
    const Dataset data = stripes(7);
    const Trainer trainer(classifier(false), cross_entropy_loss(), sgd(0), data.ports(), cpu, reproducible);
    EXPECT_NEAR(trainer.fit(data, {.batch_size = 5})[0].training.loss, trainer.evaluate(data).loss, 1e-6);
    EXPECT_THAT(trainer.state().get("training/steps").to_doubles(), are({2}));
}

TEST_F(OnCpu, FrozenParametersStay) {
    const Dataset data = stripes(6);
    const Module model = classifier(false);
    model.freeze("0.");
    trainer_of(model, data).fit(data);
    const auto has_changed = [&](const char* name) {
        return model.parameter(name).values().to_doubles() != classifier(false).parameter(name).values().to_doubles();
    };
    EXPECT_FALSE(has_changed("0.weight"));
    EXPECT_TRUE(has_changed("3.weight"));
    model.freeze();
    EXPECT_THAT([&] { trainer_of(model, data); }, ThrowsMessage<InvalidArgument>(HasSubstr("all are frozen")));
    EXPECT_GT(model.thaw("0."), 0);
    trainer_of(model, data).fit(data);
    EXPECT_TRUE(has_changed("0.weight"));
}

TEST_F(OnCpu, BadSamplesAreNamedBeforeTheFirstStep) {
    const Tensor pictures = Tensor::zeros(f32, {3, 1, 6, 6});
    EXPECT_THAT([&] { Dataset(pictures, Tensor::zeros(i64, {2})); },
                ThrowsMessage<InvalidArgument>(HasSubstr("3 inputs but 2 targets")));
    const Dataset data(pictures, Tensor::from(std::vector{0, 1, 3}));
    const Trainer trainer = trainer_of(classifier(false), data);
    EXPECT_THAT(
        [&] { trainer.fit(data, {.batch_size = 1}); },
        ThrowsMessage<InvalidArgument>(HasSubstr("the target 3 of sample 2 is not among the model's classes, 0 to 2")));
    EXPECT_THAT(trainer.state().get("training/steps").to_doubles(), are({0}));
}

TEST_F(OnCpu, ARunThatIsInterruptedAndResumedEndsWithTheSameBits) {
    const Dataset data = stripes(14);
    FitOptions options{.epochs = 2, .batch_size = 4};
    const Module alone = classifier(true);
    const std::vector<Epoch> wanted = trainer_of(alone, data).fit(data, options);

    struct Interruption : std::exception {};
    options.checkpoint = folder.path() / "run.safetensors";
    options.checkpoint_interval = {};
    options.resume = true;
    options.on_progress = [](const Progress& progress) {
        if (progress.done % 2 == 0 || progress.done == 3) throw Interruption();
    };
    int runs = 0;
    for (bool ended = false; !ended; ++runs) {
        const Module model = classifier(true);
        try {
            EXPECT_EQ(trainer_of(model, data).fit(data, options).at(1).training.loss, wanted[1].training.loss);
            EXPECT_EQ(all_values(model), all_values(alone));
            ended = true;
        } catch (const Interruption&) {
            ASSERT_LT(runs, 8);
        }
    }
    EXPECT_EQ(runs, 7);
    options.batch_size = 5;
    EXPECT_THAT([&] { trainer_of(classifier(true), data).fit(data, options); },
                ThrowsMessage<FileError>(HasSubstr("in steps of 4")));
}

TEST_F(OnCpu, ACheckpointOfANewerFormatIsRefusedAsSuch) {
    const Dataset data = stripes(3);
    const FitOptions options{.checkpoint = folder.path() / "run.safetensors", .resume = true};
    save_safetensors(options.checkpoint, {.metadata = {{"ferrule.state", "2"}}});
    EXPECT_THAT([&] { trainer_of(classifier(false), data).fit(data, options); },
                ThrowsMessage<FileError>(HasSubstr("it has format 2")));
}

TEST_F(OnCpu, AnExceptionFromTheReportKeepsTheProgress) {
    // The first sample is so slow that a report follows the first step.
    const Column ones(2, f64, {}, [](std::int64_t i) {
        if (i == 0) std::this_thread::sleep_for(std::chrono::milliseconds(250));
        return Tensor::from(std::vector{1.0}, {});
    });
    const Dataset data(ones, Tensor::zeros(f64, {2}));
    const Parameter w(Tensor::from(std::vector{1.0}));
    const Module model({{"w", w}}, [=](Pass& pass, const Value& x) { return x * pass[w]; });
    const FitOptions options{.batch_size = 1,
                             .shuffle = false,
                             .checkpoint = folder.path() / "run.safetensors",
                             .on_progress = [](const Progress& /*progress*/) { throw std::range_error("enough"); }};
    EXPECT_THROW(Trainer(model, l2_loss(), sgd(0.1), data.ports(), cpu).fit(data, options), std::range_error);
    EXPECT_NEAR(w.get(0), 0.8, 1e-12);
    EXPECT_THAT(load_safetensors(options.checkpoint).tensors.at("w").to_doubles(), are({0.8}, 1e-12));
}

TEST_F(OnCpu, ALossThatIsNoLongerFiniteKeepsTheLastGoodCheckpoint) {
    const Dataset data(Tensor::from(std::vector{1.0f}, {1, 1}), Tensor::from(std::vector{5.0f}));
    const Trainer trainer(Linear(1, 1), l2_loss(), sgd(1e4), data.ports(), cpu);
    EXPECT_THAT([&] { trainer.fit(data, {.epochs = 50, .checkpoint = folder.path() / "run.safetensors"}); },
                ThrowsMessage<Diverged>(HasSubstr("run.safetensors' is the last good checkpoint")));
    const TensorSet saved = load_safetensors(folder.path() / "run.safetensors");
    EXPECT_GT(saved.tensors.at("training/steps").to_doubles()[0], 1);
    EXPECT_TRUE(std::isfinite(saved.tensors.at("weight").to_doubles()[0]));
}

TEST_F(OnCpu, TwoRanksMatchOneWithTwiceTheBatch) {
    // The last step leaves the second rank without samples.
    const Dataset data = stripes(19);
    const Module alone = classifier(false);
    const Epoch wanted = trainer_of(alone, data).fit(data, {.epochs = 2, .batch_size = 8, .validation = data}).back();

    std::barrier barrier(2);
    std::array<std::vector<double>, 2> offered;
    const auto run = [&](int rank) {
        TrainOptions options = reproducible;
        options.group = {rank, 2, [&](const Tensor& tensor, const Device& /*device*/) {
                             offered.at(rank) = tensor.to_doubles();
                             barrier.arrive_and_wait();
                             const nn::GradientPair sums(Tensor::zeros(tensor.dtype(), tensor.shape()));
                             for (std::int64_t i = 0; i < tensor.size(); ++i)
                                 sums.set(i, offered[0][i] + offered[1][i]);
                             tensor.copy_from(sums.values());
                             barrier.arrive_and_wait();
                         }};
        const Module model = classifier(false);
        const Epoch got =
            trainer_of(model, data, options).fit(data, {.epochs = 2, .batch_size = 4, .validation = data}).back();
        EXPECT_THAT(all_values(model), are(all_values(alone), 1e-5));
        EXPECT_NEAR(got.training.loss, wanted.training.loss, 1e-5);
        EXPECT_NEAR(got.validation.value().loss, wanted.validation.value().loss, 1e-5);
    };
    const std::jthread other(run, 1);
    run(0);
}

}  // namespace
}  // namespace ferrule::test
