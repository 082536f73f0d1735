#include <cmath>
#include <set>

#include "autodiff/differences.hpp"
#include "support/devices.hpp"
#include "support/evaluation.hpp"
#include "support/guarded_run.hpp"

// The gradient of every row of the operator table that computes floats from floats.

namespace ferrule::test {
namespace {

std::string stem(const Case& entry) {
    return entry.name.substr(0, entry.name.rfind('_'));
}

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

/// Calls `check` for each row that has a derivative to check, and gives their number.
template <class Check>
int for_each_differentiable(Check check) {
    int count = 0;
    for (const Case* entry : float_rows()) {
        SCOPED_TRACE(stem(*entry));
        std::optional<Sample> sample;
        try {
            sample = sample_in(f64, *entry);
        } catch (const Error&) {
            continue;  // The row exists for f32 alone.
        }
        if (!is_small(*sample) || !is_generic(*sample) || !is_plain(*sample)) continue;
        const Differentiated differentiated(*sample);
        if (!differentiated.has_gradients()) continue;
        check(*entry, differentiated);
        ++count;
    }
    return count;
}

TEST(GradientsOfTable, MatchFiniteDifferences) {
    const int count = for_each_differentiable([](const Case& /*entry*/, const Differentiated& differentiated) {
        const testing::AssertionResult result = differentiated.matches_differences();
        EXPECT_TRUE(result || !differentiated.is_finite()) << result.message();
    });
    EXPECT_GT(count, 100);
    RecordProperty("rows", count);
}

using GradientsOfTableOnDevice = DeviceTest;

TEST_P(GradientsOfTableOnDevice, MatchReference) {
    if (GetParam().id != "cpu" && std::getenv("FERRULE_LONG_TESTS") == nullptr)
        GTEST_SKIP() << "it runs when FERRULE_LONG_TESTS is set";
    for_each_differentiable([&](const Case& entry, const Differentiated& /*wide*/) {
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
