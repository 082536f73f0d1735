#pragma once

#include <memory>

#include "backends/cpu/executable.hpp"
#include "kernel/kernel.hpp"

namespace ferrule::cpu {

/// For a kernel without a row.
std::shared_ptr<Executable> compile_map(const kernel::Kernel& kernel);
std::shared_ptr<Executable> compile_reduction(const kernel::Kernel& kernel);
std::shared_ptr<Executable> compile_scan(const kernel::Kernel& kernel);

}  // namespace ferrule::cpu
