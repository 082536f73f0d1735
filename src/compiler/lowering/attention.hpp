#pragma once

#include "compiler/schedule.hpp"
#include "compiler/target.hpp"

namespace ferrule::compiler {

/// Joins a product, a kernel over its rows and a second product into one `kernel::Attention`, wherever a provider takes
/// that. The two tensors between them are left with no bytes.
std::vector<Task> join_attention(std::vector<Task> tasks, Tensors& tensors, const Target& target);

}  // namespace ferrule::compiler
