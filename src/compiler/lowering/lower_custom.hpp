#pragma once

#include "compiler/lowering/emitter.hpp"
#include "kernel/structured.hpp"

namespace ferrule::compiler {

/// Describes a group that an `ir::Custom` leads. Inlined values become part of its loads, and the group's other members
/// are computed from what it returns.
kernel::Structured lower_custom(TaskContext& task, std::size_t group);

}  // namespace ferrule::compiler
