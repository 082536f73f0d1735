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
