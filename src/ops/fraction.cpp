#include "ops/fraction.hpp"

#include <cmath>
#include <utility>

namespace ferrule::ops {

std::optional<Fraction> simplest_fraction(double number) {
    // The convergents of the continued fraction, each with the one before it.
    const double magnitude = std::abs(number);
    double rest = magnitude;
    double numerator = 1;
    double denominator = 0;
    double old_numerator = 0;
    double old_denominator = 1;
    while (true) {
        const double whole = std::floor(rest);
        old_numerator = std::exchange(numerator, (whole * numerator) + old_numerator);
        old_denominator = std::exchange(denominator, (whole * denominator) + old_denominator);
        if (std::isnan(rest) || numerator > 0x1p31 || denominator > 0x1p31) return std::nullopt;
        if (rest == whole || static_cast<float>(numerator / denominator) == static_cast<float>(magnitude)) break;
        rest = 1 / (rest - whole);
    }
    return Fraction{static_cast<std::int64_t>(std::copysign(numerator, number)),
                    static_cast<std::int64_t>(denominator)};
}

}  // namespace ferrule::ops
