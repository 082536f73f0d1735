#pragma once

#include "ferrule/ops/sampling.hpp"
#include "ops/lowering.hpp"

namespace ferrule::ops {

/// Interpolates [batch, channels, spatial...] floats. `images` holds i64 positions in the batch, and `pixels` a
/// coordinate for each spatial axis. All of these broadcast to the result, whose axis 1 is the channels.
Value sample(const Value& x, const Value& images, const Values& pixels, const GridOptions& options);
/// The weighted pixels of which `sample` is the sum.
Values sample_terms(const Value& x, const Value& images, const Values& pixels, const GridOptions& options);

/// All positions in the batch, as [batch, 1, 1].
Value each_image(const Value& x);

}  // namespace ferrule::ops
