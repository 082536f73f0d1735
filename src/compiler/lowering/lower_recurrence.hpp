#pragma once

#include "compiler/lowering/emitter.hpp"
#include "kernel/recurrence.hpp"

namespace ferrule::compiler {

/// The problem of an `ir::Recurrence`, with hooks that reach the task's tensors.
kernel::Recurrence lower_recurrence(TaskContext& task, const ir::Node& node);

}  // namespace ferrule::compiler
