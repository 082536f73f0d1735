#pragma once

#include <optional>

#include "ferrule/graph.hpp"
#include "ferrule/ops/padding.hpp"
#include "ferrule/shape.hpp"

namespace ferrule {

// Images are [batch, channels, spatial...]. A list of options has one number for each spatial axis, or one for all.

struct ConvOptions {
    /// [out channels]
    std::optional<Value> bias{};
    Shape strides{1};
    Shape dilations{1};
    Padding padding{};
    std::int64_t groups = 1;
};

/// Cross-correlates `x` with `weights`, [out channels, channels / groups, window...], padding with 0.
FERRULE_API Value conv(const Value& x, const Value& weights, const ConvOptions& options = {});

/// A convolution whose taps are displaced, and read between pixels by linear interpolation. `offsets` is [batch, sets *
/// taps * spatial axes, result's spatial...], in pixels, and each set serves a run of the channels. `mask` is [batch,
/// sets * taps, result's spatial...], and multiplies the taps.
FERRULE_API Value deform_conv(const Value& x, const Value& weights, const Value& offsets,
                              const std::optional<Value>& mask = {}, const ConvOptions& options = {});

struct CausalConvOptions {
    /// [channels]
    std::optional<Value> bias{};
    /// The samples before this block, [batch, channels, taps - 1]. By default, zeros.
    std::optional<Value> past{};
};

struct CausalConvResult {
    Value output;
    /// The `past` of the next block.
    Value past;
};

/// Convolves each channel of [batch, channels, length] with its own row of [channels, 1, taps], whose last tap meets
/// the present sample.
FERRULE_API CausalConvResult causal_conv(const Value& x, const Value& weights, const CausalConvOptions& options = {});

struct ConvTransposeOptions {
    /// [out channels]
    std::optional<Value> bias{};
    Shape strides{1};
    Shape dilations{1};
    /// Removed from the result. A negative amount adds to it.
    Padding padding{};
    /// Added at the end of each axis of the result.
    Shape output_padding{0};
    std::int64_t groups = 1;
};

/// The adjoint of `conv`. `weights` is [channels, out channels / groups, window...].
FERRULE_API Value conv_transpose(const Value& x, const Value& weights, const ConvTransposeOptions& options = {});

}  // namespace ferrule
