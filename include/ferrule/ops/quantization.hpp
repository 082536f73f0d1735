#pragma once

#include "ferrule/ops/conversion.hpp"
#include "ferrule/ops/convolution.hpp"

namespace ferrule {

// Quantised values are integers or of a storage type. A scale or zero point broadcasts to its tensor or, if the two
// have one rank, may be shorter along any axis by a whole factor: each of its elements then serves a block.

/// `x / scale + zero_point`, saturated to the type of the zero point. For an integer type the quotient is rounded
/// first, with ties to even. The options concern floats of 8 bits.
FERRULE_API Value quantize(const Value& x, const Value& scale, const Value& zero_point,
                           const CastOptions& options = {});
/// `(x - zero_point) * scale`, in the float type of the scale.
FERRULE_API Value dequantize(const Value& x, const Value& scale, const Value& zero_point);

/// Integers with what they stand for.
struct Quantized {
    Value values;
    Value scale;
    Value zero_point;
};

/// `dequantize` of its three parts.
FERRULE_API Value dequantize(const Quantized& x);

/// Quantises to an integer type, with the one scale and zero point that just cover 0 and every element.
FERRULE_API Quantized dynamic_quantize(const Value& x, DType dtype = u8);

/// `matmul` of integers less their zero points, exactly, as i32.
FERRULE_API Value matmul_integer(const Value& a, const Value& a_zero_point, const Value& b, const Value& b_zero_point);
/// The same for `conv`. The bias is i32.
FERRULE_API Value conv_integer(const Value& x, const Value& x_zero_point, const Value& weights,
                               const Value& weights_zero_point, const ConvOptions& options = {});

/// `matmul` of what two tensors stand for, as f32. The scales may vary only along the axes that the result keeps. The
/// products are summed as floats, and so follow `CompileOptions::precision`.
FERRULE_API Value quantized_matmul(const Quantized& a, const Quantized& b);
/// The same for `conv`. `x` has one scale, and the weights one, or one for each output channel. The bias is i32, in
/// units of the product of the scales.
FERRULE_API Value quantized_conv(const Quantized& x, const Quantized& weights, const ConvOptions& options = {});

}  // namespace ferrule
