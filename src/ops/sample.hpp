#pragma once

#include "ferrule/ops/sampling.hpp"
#include "ops/lowering.hpp"

namespace ferrule::ops {

/// Interpolates [batch, channels, spatial...] floats. `planes` holds i64 numbers `sample * channels + channel`, and
/// `pixels` a coordinate for each spatial axis, in pixels. All of these broadcast to the result.
Value sample(const Value& x, const Value& planes, const Values& pixels, const GridOptions& options);
/// The weighted pixels of which `sample` is the sum.
Values sample_terms(const Value& x, const Value& planes, const Values& pixels, const GridOptions& options);

/// The numbers of all planes, as [batch, channels, 1].
Value each_plane(const Value& x);

}  // namespace ferrule::ops
