#pragma once

#include "compiler/selection/route.hpp"

namespace ferrule::compiler {

/// The route that does a task as its layer was done at another size, if one does and it promises to be nearly as fast
/// as the first. That spares timing, and shares the packed weights. Otherwise the first.
std::ptrdiff_t follow_precedent(const Precedents& precedents, const Task& task, const Tensors& tensors,
                                std::span<const Route> routes);

void set_precedent(Precedents& precedents, const Task& task, const Tensors& tensors, const Route& winner);

}  // namespace ferrule::compiler
