#pragma once

#include <optional>
#include <span>

#include "ferrule/graph.hpp"

namespace ferrule::interop {

/// `x`, whose last axis is a few channels, with the channels `picks` in their place.
Value pick_channels(const Value& x, std::span<const int> picks);

/// The same, in a form that needs no kernel of its own.
///
/// The channels of a pixel come from different threads of a convolution, so its store hook cannot gather them. If only
/// elementwise work and reshaping lie between the last convolution and `x`, this builds them again on a convolution
/// whose filters are picked instead, in an order that puts a pixel's channels side by side. It gives nothing if there
/// is no such convolution nearby, or if one of `others` needs it too.
std::optional<Value> pick_channels_at_source(const Value& x, std::span<const int> picks, std::span<const Value> others);

}  // namespace ferrule::interop
