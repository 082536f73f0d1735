#pragma once

#include <optional>

#include "ferrule/extent.hpp"

namespace ferrule::ops {

/// A ratio of extents, whose denominator is positive.
struct Fraction {
    Extent numerator;
    Extent denominator = 1;
};

/// The fraction with small terms that equals `number` in f32, such as 7/10 for 0.7. Nothing if its terms would pass
/// 2^31.
std::optional<Fraction> simplest_fraction(double number);

}  // namespace ferrule::ops
