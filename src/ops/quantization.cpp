#include "ferrule/ops/quantization.hpp"

#include "ferrule/ops/arithmetic.hpp"
#include "ops/lowering.hpp"

namespace ferrule {
namespace {

using namespace ops;

void require_integer(const Value& x) {
    require(!is_float(x.dtype()) && x.dtype() != boolean, "quantised values are integers, not {}",
            to_string(x.dtype()));
}

}  // namespace

Value quantize(const Value& x, const Value& scale, const Value& zero_point) {
    return named("quantize", x, [&] {
        require_float(x);
        require_integer(zero_point);
        const Value steps = round(widen(x) / widen(scale));
        return cast(steps + cast(zero_point, steps.dtype()), zero_point.dtype());
    });
}

Value dequantize(const Value& x, const Value& scale, const Value& zero_point) {
    return float_formula("dequantize", scale, [&](const Value& factor) {
        require_integer(x);
        require(x.dtype() == zero_point.dtype(), "the tensor is {}, but its zero point is {}", to_string(x.dtype()),
                to_string(zero_point.dtype()));
        return (cast(x, factor.dtype()) - cast(zero_point, factor.dtype())) * factor;
    });
}

}  // namespace ferrule
