#pragma once

#include "device/provider.hpp"

namespace ferrule::cpu {

/// One candidate, or none where separate kernels would serve better.
std::vector<device::Candidate> propose_attention_in_cache(const kernel::Attention& problem, int threads);

}  // namespace ferrule::cpu
