#pragma once

#include <memory>

#include "backends/cpu/executable.hpp"
#include "kernel/structured.hpp"

namespace ferrule::cpu {

std::shared_ptr<Executable> compile_structured(const kernel::Structured& kernel);

}  // namespace ferrule::cpu
