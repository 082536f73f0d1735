#include "support/seeded.hpp"

#include <cmath>
#include <numeric>

#include "base/system.hpp"
#include "reference/lanes.hpp"

namespace ferrule::test {
namespace {

std::uint64_t setting(const char* name, std::uint64_t otherwise) {
    const std::optional<std::string> text = environment_variable(name);
    return text ? std::stoull(*text) : otherwise;
}

}  // namespace

std::vector<std::uint64_t> seeds(std::uint64_t count) {
    std::vector<std::uint64_t> all(setting("FERRULE_SEED_COUNT", count));
    std::iota(all.begin(), all.end(), setting("FERRULE_FIRST_SEED", 0));
    return all;
}

CompileOptions options_for(std::uint64_t seed, const DeviceInfo& device) {
    CompileOptions options{.precision = seed % 5 == 0 ? Precision::f16 : Precision::graph, .reproducible = true};
    const std::size_t turn = seed % (device.providers.size() + 1);
    const bool has_turn = turn < device.providers.size() && device.providers[turn].usable;
    options.preferred_providers = {has_turn ? device.providers[turn].name : "generated"};
    return options;
}

testing::AssertionResult agree(const HostArray& found, const HostArray& wanted, double tolerance) {
    if (found.shape() != wanted.shape())
        return testing::AssertionFailure() << "the shape is " << to_string(found.shape());
    const std::vector<double> a = reference::to_lanes<double>(found);
    const std::vector<double> b = reference::to_lanes<double>(wanted);
    for (std::size_t i = 0; i < a.size(); ++i) {
        // A mean of nothing is NaN, and a maximum infinite.
        const bool same = a[i] == b[i] || (std::isnan(a[i]) && std::isnan(b[i]));
        if (same || (std::isfinite(b[i]) && std::abs(a[i] - b[i]) <= tolerance * (1 + std::abs(b[i])))) continue;
        return testing::AssertionFailure() << "element " << i << " is " << a[i] << ", not " << b[i];
    }
    return testing::AssertionSuccess();
}

testing::AssertionResult agree(const HostArray& found, const HostArray& wanted, Precision precision) {
    const double rounding = wanted.dtype() == f16 || precision == Precision::f16 ? 1e-2 : 5e-5;
    return agree(found, wanted, is_float(wanted.dtype()) ? rounding : 0);
}

}  // namespace ferrule::test
