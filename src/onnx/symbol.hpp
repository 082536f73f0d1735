#pragma once

#include <optional>
#include <vector>

#include "base/host_array.hpp"
#include "base/op.hpp"
#include "ops/fraction.hpp"

namespace ferrule::onnx {

/// One element of a tensor, as an expression of named extents. Only a float has a denominator. A boolean is 0 or 1.
struct Symbol {
    ops::Fraction value;
    /// Known never to be negative. Any sign gives a right expression, but this gives a much simpler one.
    bool is_natural = false;
};

using Symbols = std::vector<Symbol>;

/// Nothing if an element is not finite or has no fraction of a usable size.
std::optional<Symbols> to_symbols(const HostArray& array);
/// Nothing if the symbol depends on a name.
std::optional<Literal> to_scalar(const Symbol& symbol, DType type);

/// `op` with a result of `type`, or nothing if extents cannot express it.
std::optional<Symbol> combine(Op op, const Symbols& operands, DType type);

}  // namespace ferrule::onnx
