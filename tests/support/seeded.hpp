#pragma once

#include <vector>

#include <gtest/gtest.h>

#include "base/host_array.hpp"
#include "ferrule/device.hpp"
#include "ferrule/options.hpp"

// What the tests on random graphs share.

namespace ferrule::test {

/// The first `count`. FERRULE_FIRST_SEED and FERRULE_SEED_COUNT choose others, for a longer search or to repeat one
/// failure.
std::vector<std::uint64_t> seeds(std::uint64_t count);

/// Each provider takes its turn, so that the cost model hides none, and every fifth graph may be narrowed.
CompileOptions options_for(std::uint64_t seed, const DeviceInfo& device);

/// Whether each element is within `tolerance` times one more than its magnitude.
testing::AssertionResult agree(const HostArray& found, const HostArray& wanted, double tolerance);
/// Whether arrays of magnitudes near 1 differ by no more than rounding.
testing::AssertionResult agree(const HostArray& found, const HostArray& wanted, Precision precision);

}  // namespace ferrule::test
