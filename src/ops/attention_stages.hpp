#pragma once

#include <array>

#include "ferrule/ops/attention.hpp"

namespace ferrule::ops {

/// The scores of `attention` after each step, in f32 or wider: scaled, capped, masked and normalised.
std::array<Value, 4> attention_stages(const Value& queries, const Value& keys, const AttentionOptions& options);

}  // namespace ferrule::ops
