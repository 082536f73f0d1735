#pragma once

#include <cstddef>
#include <vector>

#include "ferrule/tensor.hpp"

// The small matrices of a regression, with a row and a column for each term. They live on the host, in a type that on
// x86-64 and 64-bit ARM Linux has digits to spare beyond the f64 of the sums.

namespace ferrule::linalg {

using Real = long double;
using Reals = std::vector<Real>;

class Square {
public:
    /// With one number all along its diagonal, and 0 elsewhere.
    explicit Square(std::size_t size = 0, Real diagonal = 0);

    std::size_t size() const { return size_; }
    Real& operator()(std::size_t row, std::size_t column) { return elements_[(row * size_) + column]; }
    Real operator()(std::size_t row, std::size_t column) const { return elements_[(row * size_) + column]; }
    Reals column(std::size_t number) const;

    /// The first rows and columns.
    Square corner(std::size_t size) const;
    Square transposed() const;
    /// Of an upper triangle with ones on its diagonal.
    Square unit_inverse() const;
    /// With each element rounded to f64, as a device gets it.
    Square rounded() const;
    Tensor to_tensor() const;

    Square& operator+=(const Square& other);
    friend Square operator*(const Square& a, const Square& b);
    friend Reals operator*(const Square& a, const Reals& x);

private:
    std::size_t size_;
    Reals elements_;
};

/// The Gram matrix of the combinations of some columns, from that of the columns themselves.
Square in_basis(const Square& gram, const Square& combinations);

/// Columns, each less its projection on those before it.
struct Orthogonal {
    /// Column `j` says how the new column `j` is made of the old ones. It is upper triangular, with a diagonal of ones.
    Square combinations;
    /// The squared length of each new column, or 0 if it is negligible. Nothing is projected on such a one.
    Reals squares;
};

/// From the columns' Gram matrix, and for each column the squared length up to which it is negligible.
Orthogonal orthogonalize(const Square& gram, const Reals& negligible);

}  // namespace ferrule::linalg
