// Every candidate of both providers, not only the one that would win, against the problem as an ordinary kernel.

#include <algorithm>
#include <set>

#include <gtest/gtest.h>

#include "backends/cpu_harness.hpp"
#include "base/shape.hpp"
#include "ferrule/error.hpp"
#include "kernel/builder.hpp"
#include "kernel/transform.hpp"
#include "support/relative_error.hpp"

namespace ferrule::cpu_test {
namespace {

using kernel::Builder;
using kernel::Id;
using test::relative_error;

enum Slot : std::uint8_t { input, second_input, weights, bias, residual, output, packed };

enum class Load : std::uint8_t { plain, channels_first, upsampled_and_joined };
enum class Store : std::uint8_t { plain, bias_residual_clamp, prelu, gated_channels_first };

struct Case {
    std::string name;
    std::int64_t batch, groups, in_channels, out_channels;
    Shape image;
    std::int64_t window = 1, stride = 1, dilation = 1, padding = 0;
};

kernel::Index channels_first(const kernel::Coordinates& at, const Shape& extents) {
    Axes order = all_axes(extents.size());
    std::rotate(order.begin() + 1, order.end() - 1, order.end());
    return offset_of(at, dense_strides(extents, order));
}

kernel::Kernel load_hook(Slot slot, const Shape& extents, Load kind) {
    Builder b(extents);
    kernel::Coordinates at = b.axes();
    for (std::size_t axis = 1; kind == Load::upsampled_and_joined && axis + 1 < at.size(); ++axis)
        at[axis] = at[axis] / 2;
    const Id value =
        b.load(slot, f32, kind == Load::channels_first ? channels_first(at, extents) : flatten(at, extents));
    // A function that is not 0 at 0 shows whether padding passes through the hook.
    b.result(kind == Load::upsampled_and_joined ? b.map(Op::cos, {value}) : value);
    return std::move(b).finish();
}

kernel::Kernel store_hook(const Shape& extents, Store kind) {
    Builder b(extents);
    const auto number = [&](float value) { return b.constant(Literal::of(f32, value)); };
    const kernel::Index here = flatten(b.axes(), extents);
    Id value = b.argument(0, f32);
    if (kind != Store::plain) value = b.map(Op::add, {value, b.load(bias, f32, b.axes().back())});
    if (kind == Store::bias_residual_clamp) {
        value = b.map(Op::add, {value, b.load(residual, f32, here)});
        value = b.map(Op::min, {b.map(Op::max, {value, number(0)}), number(6)});
    } else if (kind == Store::prelu) {
        const Id scaled = b.map(Op::mul, {value, b.load(residual, f32, b.axes().back())});
        value = b.map(Op::select, {b.map(Op::less, {value, number(0)}), scaled, value});
    } else if (kind == Store::gated_channels_first) {
        value = b.map(Op::mul, {value, b.map(Op::tanh, {b.load(residual, f32, here)})});
    }
    b.store(output, f32, kind == Store::gated_channels_first ? channels_first(b.axes(), extents) : here, value);
    return std::move(b).finish();
}

kernel::Contraction make_problem(const Case& c, Load load, Store store) {
    kernel::Contraction problem;
    problem.groups = c.groups;
    problem.batch = c.batch;
    problem.in_channels = c.in_channels;
    problem.out_channels = c.out_channels;
    problem.constant_weights = true;
    problem.packed_slot = packed;
    Shape in{c.batch};
    Shape out{c.batch};
    Shape window{c.groups * c.out_channels};
    for (const std::int64_t extent : c.image) {
        kernel::SpatialAxis axis{extent, 1, c.window, c.stride, c.dilation, c.padding};
        axis.output = ((extent + (2 * c.padding) - axis.span()) / c.stride) + 1;
        problem.spatial.push_back(axis);
        in.push_back(extent);
        out.push_back(axis.output);
        window.push_back(c.window);
    }
    const std::int64_t joined = load == Load::upsampled_and_joined && c.groups == 1 ? c.in_channels / 3 : 0;
    in.push_back((c.groups * c.in_channels) - joined);
    out.push_back(c.groups * c.out_channels);
    window.push_back(c.in_channels);
    problem.inputs.push_back(load_hook(input, in, load));
    in.back() = joined;
    if (joined > 0) problem.inputs.push_back(load_hook(second_input, in, Load::plain));
    problem.weights = load_hook(weights, window, Load::channels_first);
    problem.output = store_hook(out, store);
    return problem;
}

Buffers make_buffers(const kernel::Contraction& problem) {
    const std::int64_t inputs = element_count(problem.input_extents());
    const std::int64_t outputs = element_count(problem.output.extents);
    return {random_floats(inputs, input),
            random_floats(inputs, second_input),
            random_floats(element_count(problem.weights.extents), weights),
            random_floats(problem.output.extents.back(), bias),
            random_floats(outputs, residual),
            std::vector<float>(outputs, NAN),
            {}};
}

std::vector<float> run_candidate(device::Backend& backend, const device::Candidate& candidate, Buffers buffers) {
    if (candidate.packing) {
        for (const kernel::Store& store : candidate.packing->stores) {
            buffers[packed].resize(std::max<std::size_t>(buffers[packed].size(), store.index.highest() + 1), NAN);
        }
        buffers = run(backend, backend.compile(kernel::merge_axes(*candidate.packing)), buffers);
        buffers[weights].clear();
    }
    return run(backend, candidate.build(), buffers)[output];
}

const std::vector<Case> cases{
    {"Matrix", 67, 1, 45, 53, {}},
    {"Vector", 1, 1, 300, 100, {}},
    {"DeepMatrix", 20, 1, 1100, 40, {}},
    {"NarrowMatrix", 700, 1, 16, 4, {}},
    {"MatrixStack", 19, 3, 10, 21, {}},
    {"Pointwise", 2, 1, 24, 40, {9, 11}},
    {"StridedPointwise", 1, 1, 16, 32, {14, 13}, 1, 2},
    {"ThreeByThree", 2, 1, 19, 35, {13, 18}, 3, 1, 1, 1},
    {"SmallImages", 3, 1, 48, 36, {8, 8}, 3, 1, 1, 1},
    {"TwoByTwoImage", 3, 1, 64, 64, {2, 2}, 3, 1, 1, 1},
    {"WideThreeByThree", 1, 1, 16, 16, {10, 150}, 3, 1, 1, 1},
    {"DeepThreeByThree", 1, 1, 144, 80, {7, 7}, 3, 1, 1, 1},
    {"Unpadded", 1, 1, 32, 3, {12, 23}, 3},
    {"FewOutputs", 2, 1, 16, 3, {14, 61}, 7, 1, 1, 3},
    {"OneOutput", 1, 1, 12, 1, {20, 90}, 5, 2, 1, 2},
    {"Stem", 1, 1, 3, 24, {30, 33}, 7, 2, 1, 3},
    {"Dilated", 1, 1, 8, 12, {15, 16}, 3, 1, 2, 2},
    {"Grouped", 2, 4, 6, 10, {8, 9}, 3, 1, 1, 1},
    {"WideGroups", 2, 3, 40, 70, {17, 22}, 3, 1, 1, 1},
    {"WholeVectorGroups", 1, 2, 32, 32, {20, 20}, 3, 1, 1, 1},
    {"Depthwise", 2, 44, 1, 1, {15, 17}, 3, 1, 1, 1},
    {"StridedDepthwise", 1, 96, 1, 1, {21, 20}, 5, 2, 1, 2},
    {"TwoForEachChannel", 1, 12, 1, 2, {9, 10}, 3, 1, 1, 1},
    {"MostlyPadding", 1, 1, 4, 16, {2, 3}, 3, 1, 1, 9},
    {"GroupedVolume", 2, 3, 2, 4, {6, 5, 4}, 2, 2, 1, 1},
    {"Line", 3, 1, 7, 9, {100}, 5, 3, 1, 4},
    {"Volume", 1, 1, 5, 18, {5, 6, 7}, 3, 1, 1, 1},
};

class CpuContraction : public testing::TestWithParam<std::tuple<std::string, Case>> {
protected:
    void SetUp() override {
        try {
            provider_ = is_own() ? backend_->make_provider() : device::load_provider_module("onednn").open(*backend_);
        } catch (const DeviceError& error) {
            if (is_own()) throw;
            GTEST_SKIP() << error.what();
        }
    }

    static bool is_own() { return std::get<0>(GetParam()) == "ferrule"; }

    /// Gives the number of candidates.
    std::size_t check(Load load, Store store) {
        const kernel::Contraction problem = make_problem(std::get<1>(GetParam()), load, store);
        const Buffers buffers = make_buffers(problem);
        Buffers spoiled = buffers;
        spoiled[input][0] = NAN;
        const auto plain = backend_->compile(kernel::merge_axes(as_kernel(problem)));
        const std::vector<float> want = run(*backend_, plain, buffers)[output];
        const std::vector<float> want_spoiled = run(*backend_, plain, spoiled)[output];
        const auto keeps_nan = [](float expected, float got) { return std::isnan(got) || !std::isnan(expected); };
        std::set<std::string> variants;
        for (const device::Candidate& candidate : provider_->propose(problem)) {
            SCOPED_TRACE(candidate.variant + " for " + to_string(problem));
            EXPECT_TRUE(variants.insert(candidate.variant).second);
            EXPECT_LT(relative_error(run_candidate(*backend_, candidate, buffers), want), 5e-6);
            EXPECT_TRUE(std::ranges::equal(want_spoiled, run_candidate(*backend_, candidate, spoiled), keeps_nan));
        }
        return variants.size();
    }

    std::shared_ptr<device::Backend> backend_ = open_cpu(2);
    std::unique_ptr<device::Provider> provider_;
};

TEST_P(CpuContraction, MatchesThePlainKernel) {
    const std::size_t plain = check(Load::plain, Store::plain);
    if (plain == 0 && !is_own()) GTEST_SKIP() << "oneDNN has no fast kernel for this shape here";
    const std::array counts{plain, check(Load::plain, Store::bias_residual_clamp),
                            check(Load::channels_first, Store::prelu),
                            check(Load::upsampled_and_joined, Store::gated_channels_first)};
    EXPECT_TRUE(!is_own() || std::ranges::min(counts) > 0) << "Ferrule's own provider takes any hooks";
}

class CpuHalves : public testing::TestWithParam<Case> {};

/// Products of bf16 are exact in f32, so with the operands rounded beforehand the sums are as close as ever.
TEST_P(CpuHalves, MatchThePlainKernelOnRoundedOperands) {
    const auto backend = open_cpu(2);
    if (!backend->traits().description.ends_with("bf16")) GTEST_SKIP() << "this processor does not multiply bf16";
    const auto round_result = [](kernel::Kernel& hook) {
        Builder b(hook.extents);
        b.result(b.cast(b.splice(hook, b.axes())[0], bf16));
        hook = std::move(b).finish();
    };
    for (const auto& [load, store] : {std::pair(Load::plain, Store::bias_residual_clamp),
                                      {Load::upsampled_and_joined, Store::gated_channels_first}}) {
        kernel::Contraction problem = make_problem(GetParam(), load, store);
        problem.allow_bf16 = true;
        kernel::Contraction rounded = problem;
        std::ranges::for_each(rounded.inputs, round_result);
        round_result(rounded.weights);
        const Buffers buffers = make_buffers(problem);
        const auto want = run(*backend, backend->compile(kernel::merge_axes(as_kernel(rounded))), buffers)[output];
        const auto provider = backend->make_provider();
        std::vector<device::Candidate> candidates = provider->propose(problem);
        std::erase_if(candidates, [](const auto& candidate) { return !candidate.variant.ends_with("bf16"); });
        EXPECT_EQ(candidates.empty(), problem.in_channels % 2 == 1);
        for (const device::Candidate& candidate : candidates)
            EXPECT_LT(relative_error(run_candidate(*backend, candidate, buffers), want), 5e-6) << candidate.variant;
    }
}

INSTANTIATE_TEST_SUITE_P(Shapes, CpuHalves, testing::ValuesIn(cases), [](const auto& test) { return test.param.name; });

INSTANTIATE_TEST_SUITE_P(Providers, CpuContraction,
                         testing::Combine(testing::Values("ferrule", "onednn"), testing::ValuesIn(cases)),
                         [](const auto& test) { return std::get<0>(test.param) + std::get<1>(test.param).name; });

}  // namespace
}  // namespace ferrule::cpu_test
