#pragma once

#include "compiler/schedule.hpp"

namespace ferrule::compiler {

/// Compiling runs the tasks that depend on constants alone, and a running kernel cannot be cancelled.
/// Throws Unsupported, naming the node with the most work, if they are past `limits::constant_operations`.
void require_modest_constants(const Schedule& schedule);

}  // namespace ferrule::compiler
