// The ends of Vulkan's ranges, and the device standing in for lesser ones.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "operators/cases.hpp"
#include "support/errors.hpp"
#include "support/guarded_run.hpp"
#include "vulkan/harness.hpp"

namespace ferrule::test {
namespace {

class LesserVulkan : public Vulkan {
protected:
    testing::AssertionResult passes(const std::string& name) const {
        const auto entry = std::ranges::find(all_cases(), name, &Case::name);
        if (entry == all_cases().end()) return testing::AssertionFailure() << "the table has no case " << name;
        const Sample sample = entry->sample();
        const CompileOptions options{.reproducible = true, .preferred_providers = {"ferrule"}};
        return matches_reference(*entry, sample, run_guarded(sample.graph(), device(), options, sample.inputs()))
               << " in " << name;
    }
};

TEST_F(LesserVulkan, RunsEveryScheduleWithinTheGuaranteedLimits) {
    open("minimum-limits");
    for (const char* name :
         {"chain_large_f32", "many_inputs_f32", "transpose_f32", "reduce_long_rows_f32", "reduce_long_columns_f32",
          "regression_sums_f32", "softmax_of_long_rows_f32", "cumsum_long_row_f32", "cumsum_long_columns_f32",
          "conv_wide_f32", "conv_wide_f16", "conv_7x7_stem_f16", "matmul_tiles_f64"}) {
        EXPECT_TRUE(passes(name));
    }
}

// At these limits it also takes more groups than one dispatch may have, and more work than one submission.
TEST_F(LesserVulkan, TakesATensorLargerThanABinding) {
    open("minimum-limits");
    constexpr std::int64_t count = 36'000'004;
    Graph graph;
    const Value x = graph.input("x", i32, {count});
    graph.output("y", (x * 3) + 1);
    graph.output("total", sum(x));
    std::vector<std::int32_t> numbers(count);
    std::iota(numbers.begin(), numbers.end(), 0);
    const std::vector<Tensor> results = compile(graph, device())(Tensor::from(std::move(numbers)));

    const auto access = results[0].read<std::int32_t>();
    const std::int32_t* const y = &access[0];
    std::int64_t right = 0;
    while (right < count && y[right] == (3 * right) + 1) ++right;
    EXPECT_EQ(right, count);
    EXPECT_EQ(results[1].read<std::int32_t>()[0], static_cast<std::int32_t>(count * (count - 1) / 2));
}

TEST_F(Vulkan, CountsMorePointsThanAnIntHolds) {
    if (device().info().detail.find("llvmpipe Mesa 22.") != std::string::npos) {
        GTEST_SKIP() << "Mesa 22's lavapipe is too slow for 2^31 points; ./dev --new-vulkan test counts them";
    }
    constexpr std::int64_t rows = 32'771;
    constexpr std::int64_t columns = 65'536;
    Graph graph;
    const Value column = graph.input("a", i32, {rows, 1});
    graph.output("y", sum(column * graph.input("b", i32, {columns})));
    std::vector<std::int32_t> a(rows);
    std::iota(a.begin(), a.end(), 0);
    std::vector<std::int32_t> b(columns, 2);
    b.back() = 3;
    const Tensor total =
        compile(graph, device())(Tensor::from(std::move(a)).reshape({rows, 1}), Tensor::from(std::move(b)))[0];
    EXPECT_EQ(total.read<std::int32_t>()[0], static_cast<std::int32_t>(rows * (rows - 1) / 2 * ((2 * columns) + 1)));
}

TEST_F(Vulkan, ReducesTheLargestArgumentsExactly) {
    for (const DType type : {f32, f64}) {
        const auto build = [&](Sample& s) {
            std::vector<double> sizes;
            for (double size = 0.7; std::abs(size) < (type == f32 ? 1e38 : 1e307); size *= -3.7) {
                sizes.push_back(size);
            }
            const Value x = s.input_of(sizes);
            s.outputs({sin(x), cos(x), fmod(x, 1.75)});
        };
        const Case entry{"largest", type, Kind::rounded, build};
        const Sample sample = entry.sample();
        EXPECT_TRUE(matches_reference(entry, sample, run_guarded(sample.graph(), device(), {}, sample.inputs())));
    }
}

TEST_F(LesserVulkan, RoundsHalvesWithoutHalfArithmetic) {
    open("no-float16");
    for (const char* name :
         {"casts_f32", "casts_round_within_a_chain_f32", "arithmetic_at_edges_f16", "conv_3x3_f16"}) {
        EXPECT_TRUE(passes(name));
    }
}

TEST_F(LesserVulkan, RunsF32WithNoOptionalFeature) {
    open("no-int64 no-float16 no-float64 no-narrow-storage");
    for (const char* name : {"functions_of_large_angles_f32", "layer_norm_f32", "conv_prelu_shuffle_skip_f32"}) {
        EXPECT_TRUE(passes(name));
    }
}

TEST_F(LesserVulkan, NamesTheFeatureThatAGraphNeeds) {
    open("no-int64 no-float64 no-narrow-storage");
    for (const auto& [type, feature] :
         {std::pair(i64, "shaderInt64"), std::pair(f64, "shaderFloat64"), std::pair(u8, "storageBuffer8BitAccess"),
          std::pair(f16, "storageBuffer16BitAccess")}) {
        Graph graph;
        graph.output("y", graph.input("x", type, {3}) * 3);
        EXPECT_ERROR(Unsupported, feature, compile(graph, device()).plan());
    }
}

}  // namespace
}  // namespace ferrule::test
