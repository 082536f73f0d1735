#pragma once

#include "compiler/schedule.hpp"
#include "compiler/target.hpp"

namespace ferrule::compiler {

/// Joins neighbouring contractions into chains wherever a provider can run them without storing what lies between.
/// Such a tensor is left with no bytes.
std::vector<Task> join_chains(std::vector<Task> tasks, Tensors& tensors, const Target& target);

}  // namespace ferrule::compiler
