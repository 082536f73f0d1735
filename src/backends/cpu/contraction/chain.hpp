#pragma once

#include "device/provider.hpp"

namespace ferrule::cpu {

/// One candidate, or none where separate kernels would serve as well.
std::vector<device::Candidate> propose_chain_in_cache(const kernel::Chain& chain, int threads);

}  // namespace ferrule::cpu
