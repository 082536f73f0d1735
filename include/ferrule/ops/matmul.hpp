#pragma once

#include <optional>

#include "ferrule/graph.hpp"

namespace ferrule {

/// The product of the matrices in the last two axes, as in NumPy: the other axes broadcast, and an operand with one
/// axis is a row on the left or a column on the right.
FERRULE_API Value matmul(const Value& a, const Value& b);
/// A fully connected layer: [..., in] times the transpose of `weights`, [out, in], plus `bias`, [out].
FERRULE_API Value linear(const Value& x, const Value& weights, const std::optional<Value>& bias = {});

/// The determinant of each square matrix of floats in the last two axes, by elimination with row pivoting. Each row
/// takes a few kernels, so it is meant for small matrices, and their size must be a number of at most 4,096.
FERRULE_API Value determinant(const Value& x);

}  // namespace ferrule
