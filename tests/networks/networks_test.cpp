// The benchmark's networks on small inputs, on every device, against the reference evaluator.

#include <algorithm>

#include "ferrule/ferrule.hpp"
#include "operators/cases.hpp"
#include "support/evaluation.hpp"
#include "support/guarded_run.hpp"
#include "support/relative_error.hpp"

namespace ferrule::test {
namespace {

std::int64_t channels_of(const Value& x) {
    return x.extent(1).number().value();
}

/// The gain keeps the scale through an activation, so that an early layer's fault still shows in the output.
Value layer(Sample& s, const Value& x, std::int64_t channels, std::int64_t window = 3, ConvOptions options = {}) {
    options.bias = s.constant({channels}, {-0.1, 0.1});
    if (options.padding.before().empty()) options.padding = window / 2;
    return conv(x, s.weights({channels, channels_of(x) / options.groups, window, window}) * 1.4, options);
}

Value upscale(Sample& s, const Value& x) {
    Value y = x;
    for (int i = 0; i < 7; ++i) y = leaky_relu(layer(s, y, 32), s.constant({32, 1, 1}, {0, 0.5}));
    return depth_to_space(layer(s, y, 12), 2) + rescale(x, {2, 2});
}

Value denoise(Sample& s, const Value& x) {
    std::vector<Value> skips{x};
    Value y = relu(layer(s, skips[0], 32));
    for (const int channels : {32, 48, 64, 80}) {
        y = max_pool(relu(layer(s, y, channels)), {.window = {2, 2}});
        if (channels < 80) skips.push_back(y);
    }
    y = relu(layer(s, relu(layer(s, y, 96)), 96));
    for (const auto& [first, second] : {std::pair(112, 112), {96, 96}, {64, 64}, {64, 32}}) {
        y = relu(layer(s, relu(layer(s, concat({rescale(y, {2, 2}), skips.back()}, 1), first)), second));
        skips.pop_back();
    }
    return layer(s, y, 3);
}

Value style(Sample& s, const Value& picture) {
    const auto reflected = [&](const Value& x, std::int64_t channels, std::int64_t window, std::int64_t stride = 1) {
        const Extents border{window / 2, window / 2};
        return layer(s, pad(x, border, border, {PadMode::reflect}), channels, window,
                     {.strides = {stride}, .padding = 0});
    };
    const auto normed = [&](const Value& x) {
        const std::int64_t channels = channels_of(x);
        return instance_norm(x, {s.constant({channels}, {0.5, 1}), s.constant({channels}, {0, 1})});
    };
    Value y = relu(normed(reflected(picture, 32, 9)));
    for (const int channels : {64, 128}) y = relu(normed(reflected(y, channels, 3, 2)));
    for (int i = 0; i < 5; ++i) y = y + normed(reflected(relu(normed(reflected(y, 128, 3))), 128, 3));
    for (const int channels : {64, 32}) y = relu(normed(reflected(rescale(y, {2, 2}), channels, 3)));
    return reflected(y, 3, 9);
}

Value shade(Sample& s, const Value& x) {
    Value y = x;
    for (int i = 0; i < 4; ++i) y = relu(linear(y, s.weights({64, channels_of(y)}), s.constant({64}, {-0.1, 0.1})));
    return linear(y, s.weights({4, 64}), s.constant({4}, {-0.1, 0.1}));
}

Value normed_layer(Sample& s, const Value& x, std::int64_t channels, std::int64_t window,
                   const ConvOptions& options = {}) {
    const Value y = layer(s, x, channels, window, options);
    const auto near = [&](double centre) { return s.constant({channels}, {centre - 0.1, centre + 0.1}); };
    return batch_norm(y, near(0), near(1), {near(0.9), near(0)});
}

Value classify(Sample& s, const Value& x) {
    return linear(mean(x, {2, 3}), s.weights({100, channels_of(x)}));
}

Value resnet50(Sample& s, const Value& x) {
    Value y = relu(normed_layer(s, x, 64, 7, {.strides = {2}}));
    y = max_pool(y, {.window = {3, 3}, .strides = {2}, .padding = 1});
    for (const auto& [width, blocks] : {std::pair(64, 3), {128, 4}, {256, 6}, {512, 3}}) {
        for (int block = 0; block < blocks; ++block) {
            const ConvOptions step{.strides = {block == 0 && width > 64 ? 2 : 1}};
            const Value inner = relu(normed_layer(s, relu(normed_layer(s, y, width, 1)), width, 3, step));
            const Value branch = normed_layer(s, inner, 4 * width, 1);
            y = relu(branch + (block == 0 ? normed_layer(s, y, 4 * width, 1, step) : y));
        }
    }
    return classify(s, y);
}

Value mobilenet_v2(Sample& s, const Value& x) {
    Value y = clip(normed_layer(s, x, 32, 3, {.strides = {2}}), 0, 6);
    for (const auto [growth, channels, blocks, stride] : {std::array{1, 16, 1, 1},
                                                          {6, 24, 2, 2},
                                                          {6, 32, 3, 2},
                                                          {6, 64, 4, 2},
                                                          {6, 96, 3, 1},
                                                          {6, 160, 3, 2},
                                                          {6, 320, 1, 1}}) {
        for (int block = 0; block < blocks; ++block) {
            const std::int64_t wide = growth * channels_of(y);
            Value z = growth > 1 ? clip(normed_layer(s, y, wide, 1), 0, 6) : y;
            z = clip(normed_layer(s, z, wide, 3, {.strides = {block == 0 ? stride : 1}, .groups = wide}), 0, 6);
            z = normed_layer(s, z, channels, 1);
            y = block > 0 ? y + z : z;
        }
    }
    return classify(s, clip(normed_layer(s, y, 1280, 1), 0, 6));
}

struct Network {
    const char* name;
    Value (*build)(Sample&, const Value&);
    Shape shape;
    /// For a bounded plan, which has named extents where this differs from `shape`.
    Shape maximum;
};

std::vector<Network> all_networks() {
    return {{"upscale", upscale, {1, 3, 18, 27}, {1, 3, 50, 70}},
            {"denoise", denoise, {1, 9, 16, 32}, {1, 9, 48, 80}},
            {"style", style, {1, 3, 24, 28}, {1, 3, 40, 72}},
            {"shade", shade, {301, 32}, {1000, 32}},
            {"resnet50", resnet50, {1, 3, 48, 48}, {2, 3, 75, 90}},
            {"mobilenet_v2", mobilenet_v2, {1, 3, 64, 64}, {1, 3, 99, 81}}};
}

struct Trial {
    std::string name;
    DeviceInfo device;
    Network network;
    Precision precision;
};

void PrintTo(const Trial& trial, std::ostream* out) {
    *out << trial.name;
}

std::vector<Trial> all_trials() {
    std::vector<Trial> trials;
    for (const DeviceInfo& device : Device::list()) {
        std::string prefix = device.id + "_";
        std::ranges::replace(prefix, ':', '_');
        for (const Network& network : all_networks()) {
            trials.push_back({prefix + network.name + "_f32", device, network, Precision::f32});
            trials.push_back({prefix + network.name + "_f16", device, network, Precision::f16});
        }
    }
    return trials;
}

std::vector<double> first_of(const std::vector<HostArray>& outputs) {
    return reference::to_lanes<double>(outputs[0]);
}

using Networks = testing::TestWithParam<Trial>;

TEST_P(Networks, MatchReference) {
    const Trial& trial = GetParam();
    if (!trial.device.usable) GTEST_SKIP() << trial.device.detail;
    const Device device = Device::open(trial.device.id, {.cache_folder = std::nullopt});
    Sample sample(f32, "network");
    const Network& network = trial.network;
    Extents declared;
    for (std::size_t axis = 0; axis < network.shape.size(); ++axis) {
        const bool is_open = network.shape[axis] != network.maximum[axis];
        declared.push_back(is_open ? Extent("axis " + std::to_string(axis)) : network.shape[axis]);
    }
    sample.output(network.build(sample, sample.open_input(declared, network.shape)));
    const CompileOptions options{.precision = trial.precision, .reproducible = true};
    const std::vector<double> got = first_of(run_guarded(sample.graph(), device, options, sample.inputs()));
    const double tolerance = trial.precision == Precision::f16 ? 1e-2 : 1e-4;
    const std::vector<double> wanted = first_of(evaluate(sample.graph(), sample.inputs()));
    EXPECT_LT(relative_error(got, wanted), tolerance);
    // Compiling takes most of the time, so each device does this in the precision that it is fastest in.
    if (trial.precision == (trial.device.id == "cpu" ? Precision::f32 : Precision::f16)) {
        GuardedBoundedPlan bounded(sample.graph(), device, options, {network.maximum}, Ports::in_room);
        EXPECT_LT(relative_error(first_of(bounded.run(sample.inputs())), wanted), tolerance) << "in a bounded plan";
    }

    Sample other(f32, "another input");
    other.input(sample.inputs()[0].shape());
    EXPECT_GT(relative_error(got, first_of(evaluate(sample.graph(), other.inputs()))), tolerance);
}

INSTANTIATE_TEST_SUITE_P(Small, Networks, testing::ValuesIn(all_trials()),
                         [](const testing::TestParamInfo<Trial>& trial) { return trial.param.name; });

}  // namespace
}  // namespace ferrule::test
