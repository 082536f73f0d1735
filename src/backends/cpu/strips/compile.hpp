#pragma once

#include <memory>

#include "backends/cpu/executable.hpp"
#include "kernel/kernel.hpp"

namespace ferrule::cpu {

/// For any kernel. It chooses among the others.
std::shared_ptr<Executable> compile_kernel(const kernel::Kernel& kernel);

/// For a kernel without a row, or one whose reductions each lie within a strip of this size.
std::shared_ptr<Executable> compile_map(const kernel::Kernel& kernel, Shape strip);
std::shared_ptr<Executable> compile_reduction(const kernel::Kernel& kernel);
std::shared_ptr<Executable> compile_scan(const kernel::Kernel& kernel);

}  // namespace ferrule::cpu
