#pragma once

#include "backends/gpu/dialect.hpp"
#include "kernel/kernel.hpp"

namespace ferrule::cuda {

/// CUDA C++ over kernels/prelude.cuh. Slot `n` is the member `bn` of a struct named `b`.
const gpu::Dialect& dialect();

std::string_view stored_type_name(DType type);

/// The start of every program: the prelude, and `struct Buffers` for these slots.
std::string print_preamble(std::span<const kernel::SlotUse> slots);

std::vector<int> slot_numbers(std::span<const kernel::SlotUse> slots);

}  // namespace ferrule::cuda
