#pragma once

#include <oneapi/dnnl/dnnl.hpp>

#include "backends/cpu/executable.hpp"
#include "kernel/filter_gradient.hpp"

namespace ferrule::cpu::onednn {

/// Nothing unless oneDNN has a fast kernel for the problem.
std::vector<device::Candidate> propose_backward_weights(const kernel::FilterGradient& problem, const Backend& backend,
                                                        const dnnl::engine& engine);

}  // namespace ferrule::cpu::onednn
