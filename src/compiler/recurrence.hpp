#pragma once

#include "compiler/emitter.hpp"
#include "kernel/recurrence.hpp"

namespace ferrule::compiler {

/// Replaces each loop of a specialised graph by a `Recurrence`, if it is a recurrent layer that a provider takes whole.
ir::Graph find_recurrences(const ir::Graph& graph, const Target& target);

/// The node's problem, with hooks that reach the task's tensors.
kernel::Recurrence lower_recurrence(TaskContext& task, const ir::Node& node);

}  // namespace ferrule::compiler
