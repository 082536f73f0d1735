#pragma once

#include <string_view>
#include <vector>

#include "ferrule/graph.hpp"

namespace ferrule {

/// Sums products as NumPy's `einsum` does, such as "bij,bjk->bik". Operands are multiplied from left to right.
FERRULE_API Value einsum(std::string_view equation, const std::vector<Value>& operands);

}  // namespace ferrule
