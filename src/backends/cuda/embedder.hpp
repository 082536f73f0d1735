#pragma once

#include "backends/cuda/queue.hpp"
#include "device/module.hpp"

namespace ferrule::cuda {

/// Launches steps one by one into the application's streams. A graph of Ferrule's own would hold addresses, so that
/// rebinding would allocate, and could not run in two streams at once; the application can capture one itself.
std::shared_ptr<device::Embedder> make_embedder(std::shared_ptr<Queue> queue, device::Debug debug);

}  // namespace ferrule::cuda
