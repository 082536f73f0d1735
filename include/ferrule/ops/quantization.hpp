#pragma once

#include "ferrule/ops/operand.hpp"

namespace ferrule {

/// `round(x / scale) + zero_point`, saturated to the integer type of the zero point. Ties go to even.
FERRULE_API Value quantize(const Value& x, const Value& scale, const Value& zero_point);
/// `(x - zero_point) * scale` for integers, in the float type of the scale.
FERRULE_API Value dequantize(const Value& x, const Value& scale, const Value& zero_point);

}  // namespace ferrule
