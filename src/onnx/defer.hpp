#pragma once

#include "onnx/scope.hpp"

// Some nodes cannot be stated even with named extents: an axis or a scale is computed, or a rank depends on a
// condition. The rest of the main graph then becomes one `ir::Deferred`, which imports it when the shapes, and the few
// values in question, are known. If shapes alone settle it, the program is still one plan.

namespace ferrule::onnx {

/// Gives the outputs of the main graph, whose nodes before `first` are in `scope`. `measured` are the values that the
/// failed attempt at that node turned into extents. Throws Unsupported if waiting for a call cannot help.
Items defer_rest(Scope& scope, std::size_t first, const Undecided& cause, const std::vector<Value>& measured);

/// True if a value changes from step to step of a loop that is being traced.
bool varies_by_step(const Value& value);

}  // namespace ferrule::onnx
