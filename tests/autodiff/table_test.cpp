#include <cmath>
#include <map>
#include <set>

#include "autodiff/differences.hpp"
#include "support/devices.hpp"
#include "support/evaluation.hpp"
#include "support/guarded_run.hpp"

// The gradient of every row of the operator table that computes floats from floats.
#include "operators/row_names.hpp"

namespace ferrule::test {
namespace {

const std::map<std::string, RowNames> passed_over{
    {"large", large_rows},
    {"not generic",
     {"activations_at_edges", "arithmetic_at_edges", "bit_casts", "casts", "comparisons", "functions_at_edges",
      "powers", "reduce_infinities", "rounding", "scan_carries_nan", "signs_of_zero_remainders",
      "softmax_of_vast_products"}},
    {"not plain",
     {"casts_round_within_a_chain", "gradients_of_pooling", "gradients_of_regions", "gradients_of_wide_pooling",
      "quantised_products", "random_bits", "random_normal", "regions_of_interest", "tiled_kernel",
      "unused_input_and_constant_outputs"}},
    {"for f32 alone", {"broadcast_named_extents", "stft"}},
    {"without gradients", {"arg_extremes", "random_categorical"}},
};
/// Their totals are NaN or infinite, so there is no difference to compare with.
const RowNames rows_without_differences{"conv_keeps_nan_in_its_window", "functions", "matmul_keeps_nan_through_relu",
                                        "reduce_nothing"};

/// Rows that list their elements do so to hit corners, ties and infinities, where there is no derivative.
bool is_generic(const Sample& sample) {
    const auto is_special = [](double x) { return !std::isfinite(x) || x * 1024 == std::round(x * 1024); };
    return std::ranges::none_of(sample.inputs(), [&](const HostArray& input) {
        return input.dtype() == f64 && std::ranges::any_of(reference::to_lanes<double>(input), is_special);
    });
}

/// A difference needs every step in f64, and a kernel of the user's has no gradient.
bool is_plain(const Sample& sample) {
    return std::ranges::none_of(detail::GraphAccess::state(sample.graph())->graph.nodes(), [](const ir::Node& node) {
        const auto* cast = node.as<ir::Cast>();
        return node.is<ir::Custom>() || (cast != nullptr && is_float(cast->dtype) && cast->dtype != f64);
    });
}

/// Rows of many elements test how kernels are tiled, and repeat smaller ones as far as gradients go.
bool is_small(const Sample& sample) {
    return std::ranges::all_of(sample.inputs(), [](const HostArray& input) { return input.size() <= 3000; });
}

Sample sample_in(DType dtype, const Case& entry) {
    Sample sample(dtype, stem(entry));
    entry.build(sample);
    return sample;
}

std::vector<const Case*> float_rows() {
    std::vector<const Case*> rows;
    std::set<std::string> seen;
    for (const Case& entry : all_cases()) {
        if ((entry.dtype == f32 || entry.dtype == f64) && seen.insert(stem(entry)).second) rows.push_back(&entry);
    }
    return rows;
}

/// A key of `passed_over`, or nothing for a row that has a derivative to check.
std::optional<std::string> reason_to_pass_over(const Case& entry) {
    std::optional<Sample> sample;
    try {
        sample = sample_in(f64, entry);
    } catch (const Error&) {
        return "for f32 alone";
    }
    if (!is_small(*sample)) return "large";
    if (!is_generic(*sample)) return "not generic";
    if (!is_plain(*sample)) return "not plain";
    if (!Differentiated(*sample).has_gradients()) return "without gradients";
    return std::nullopt;
}

/// Calls `check` for each row that has a derivative to check, and gives their number.
template <class Check>
int for_each_differentiable(Check check) {
    int count = 0;
    std::map<std::string, RowNames> left_out;
    for (const Case* entry : float_rows()) {
        SCOPED_TRACE(stem(*entry));
        if (const auto reason = reason_to_pass_over(*entry)) {
            left_out[*reason].insert(stem(*entry));
        } else {
            check(*entry);
            ++count;
        }
    }
    for (const auto& [reason, names] : passed_over)
        EXPECT_THAT(left_out[reason], testing::ContainerEq(names)) << reason;
    EXPECT_EQ(left_out.size(), passed_over.size());
    return count;
}

TEST(GradientsOfTable, MatchFiniteDifferences) {
    RowNames not_finite;
    const int count = for_each_differentiable([&](const Case& entry) {
        const Differentiated differentiated(sample_in(f64, entry));
        const testing::AssertionResult result = differentiated.matches_differences();
        if (differentiated.is_finite()) {
            EXPECT_TRUE(result);
        } else {
            not_finite.insert(stem(entry));
        }
    });
    EXPECT_THAT(not_finite, testing::ContainerEq(rows_without_differences));
    EXPECT_GT(count, 100);
    RecordProperty("rows", count);
}

using GradientsOfTableOnDevice = DeviceTest;

TEST_P(GradientsOfTableOnDevice, MatchReference) {
    if (GetParam().id != "cpu" && std::getenv("FERRULE_LONG_TESTS") == nullptr)
        GTEST_SKIP() << "it runs when FERRULE_LONG_TESTS is set";
    for_each_differentiable([&](const Case& entry) {
        const Differentiated single(sample_in(f32, entry));
        const std::vector<HostArray> want = evaluate(single.graph(), single.inputs());
        const std::vector<HostArray> got =
            run_guarded(single.graph(), device(), {.reproducible = true}, single.inputs());
        for (std::size_t i = 1; i < want.size(); ++i) {
            const std::vector<double> wanted = reference::to_lanes<double>(want[i]);
            double largest = 1e-2;
            for (const double x : wanted) largest = std::max(largest, std::isfinite(x) ? std::abs(x) : 0);
            const auto is_close = [&](double a, double b) {
                return std::isnan(b) || a == b || std::abs(a - b) <= 1e-4 * largest;
            };
            EXPECT_TRUE(std::ranges::equal(reference::to_lanes<double>(got[i]), wanted, is_close)) << "gradient " << i;
        }
    });
}

ON_EVERY_DEVICE(GradientsOfTableOnDevice);

}  // namespace
}  // namespace ferrule::test
