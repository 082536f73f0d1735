#include <cmath>
#include <set>

#include <gtest/gtest.h>

#include "ferrule/ferrule.hpp"
#include "operators/cases.hpp"
#include "runtime/device_state.hpp"
#include "support/one_candidate.hpp"

// The operator table is too small for a block to take a second tile, and runs only the cost model's favourite. These
// problems wrap the ring around, and run every tiling that timing could pick.

namespace ferrule::test {
namespace {

struct Outcome {
    std::vector<double> values;
    std::string variants;
};

Outcome run_candidate(const Sample& sample, const Device& device, std::size_t position) {
    const CompileOptions options{
        .reproducible = true, .preferred_providers = {"ferrule"}, .disabled_providers = {"cudnn", "cublaslt"}};
    const compiler::Target target = runtime::DeviceState::of(device)->target(options, true);
    const CandidateRun run = run_one_candidate(sample.graph(), sample.inputs(), target, position);
    Outcome outcome{Tensor::from_bytes(run.output.dtype(), run.output.shape(), run.output.bytes()).to_doubles(), ""};
    for (const StepInfo& step : run.steps) outcome.variants += step.variant + "; ";
    return outcome;
}

std::vector<double> run_on_cpu(const Sample& sample) {
    std::vector<Tensor> inputs;
    for (const HostArray& input : sample.inputs())
        inputs.push_back(Tensor::from_bytes(input.dtype(), input.shape(), input.bytes()));
    return compile(sample.graph(), Device::open("cpu"), {.reproducible = true})(inputs)[0].to_doubles();
}

Value layer(Sample& s, const Value& x, std::int64_t channels, std::int64_t window, std::int64_t stride = 1) {
    const Value weights = s.weights({channels, x.extent(1).evaluate({}), window, window});
    return conv(pad(x, {window / 2, window / 2}, {window / 2, window / 2}), weights, {.strides = {stride}}) +
           s.constant({channels, 1, 1});
}

/// An image that already lies channels-last, so that it is copied rather than computed.
Value image(Sample& s, const Shape& channels_last) {
    return permute(s.input(channels_last), {0, 3, 1, 2});
}

std::vector<Case> problems() {
    Table table;
    const auto add = [&](const std::string& name, const Types& types, const std::function<Value(Sample&)>& build) {
        table.add(name, types, Kind::contraction, [build](Sample& s) { s.output(build(s)); });
    };
    add("narrow_with_residual", {f16, f32}, [](Sample& s) {
        const Value x = image(s, {2, 251, 270, 24});
        return relu(layer(s, x, 24, 3) + x);
    });
    add("copied_and_computed_inputs", {f16}, [](Sample& s) {
        const Value copied = image(s, {1, 203, 333, 32});
        return layer(s, concat({copied, tanh(s.input({1, 5, 203, 333}))}, 1), 48, 3);
    });
    add("strided", {f16}, [](Sample& s) { return layer(s, image(s, {3, 190, 211, 16}), 72, 5, 2); });
    add("streamed_weights", {f16}, [](Sample& s) { return layer(s, image(s, {8, 45, 47, 200}), 264, 3); });
    add("split_depth", {f16}, [](Sample& s) { return layer(s, image(s, {1, 7, 9, 520}), 96, 3); });
    add("chain", {f16}, [](Sample& s) {
        const Value hidden = relu(layer(s, image(s, {1, 301, 299, 40}), 56, 1));
        return layer(s, sigmoid(layer(s, hidden, 100, 1)), 5, 1);
    });
    add("attention_to_few_keys", {f16}, [](Sample& s) {
        const std::array operands{s.input({1, 2, 150, 40}), s.input({1, 2, 101, 40}), s.input({1, 2, 101, 27})};
        return attention(operands[0], operands[1], operands[2], {.mask = s.input({150, 101})});
    });
    add("attention_to_many_keys", {f16}, [](Sample& s) {
        const std::array operands{s.input({1, 2, 133, 64}), s.input({1, 1, 650, 64}), s.input({1, 1, 650, 128})};
        return attention(operands[0], operands[1], operands[2], {.causal = true, .past = 500});
    });
    return table.cases();
}

class CudaTilings : public testing::TestWithParam<std::size_t> {};

TEST_P(CudaTilings, AllAgreeWithTheCpu) {
    const DeviceInfo cuda = Device::list().front();
    if (!cuda.usable) GTEST_SKIP() << cuda.detail;
    const Device device = Device::open(cuda.id);
    const Sample sample = problems()[GetParam()].sample();
    const std::vector<double> expected = run_on_cpu(sample);
    const double tolerance = sample.dtype() == f16 ? 1e-2 : 1e-4;
    std::set<std::string> tried;
    for (std::size_t position = 0; position < 10; ++position) {
        const Outcome outcome = run_candidate(sample, device, position);
        std::size_t wrong = 0;
        for (std::size_t i = 0; i < expected.size(); ++i) {
            if (!(std::abs(outcome.values[i] - expected[i]) <= tolerance * (1 + std::abs(expected[i])))) ++wrong;
        }
        EXPECT_EQ(wrong, 0) << outcome.variants;
        tried.insert(outcome.variants);
    }
    EXPECT_GE(tried.size(), 3);
}

INSTANTIATE_TEST_SUITE_P(Large, CudaTilings, testing::Range<std::size_t>(0, problems().size()),
                         [](const auto& problem) { return problems()[problem.param].name; });

}  // namespace
}  // namespace ferrule::test
