#pragma once

#include <memory>

#include "device/provider.hpp"

namespace ferrule::cpu {

/// Ferrule's own convolutions and matrix products for the CPU.
std::unique_ptr<device::Provider> make_contraction_provider(int threads);

}  // namespace ferrule::cpu
