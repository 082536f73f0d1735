#include "linalg/square.hpp"

#include <algorithm>

namespace ferrule::linalg {

Square::Square(std::size_t size, Real diagonal) : size_(size), elements_(size * size) {
    for (std::size_t i = 0; i < size; ++i) (*this)(i, i) = diagonal;
}

Reals Square::column(std::size_t number) const {
    Reals elements(size_);
    for (std::size_t i = 0; i < size_; ++i) elements[i] = (*this)(i, number);
    return elements;
}

Square Square::corner(std::size_t size) const {
    Square result(size);
    for (std::size_t i = 0; i < size; ++i) {
        for (std::size_t j = 0; j < size; ++j) result(i, j) = (*this)(i, j);
    }
    return result;
}

Square Square::transposed() const {
    Square result(size_);
    for (std::size_t i = 0; i < size_; ++i) {
        for (std::size_t j = 0; j < size_; ++j) result(j, i) = (*this)(i, j);
    }
    return result;
}

Square Square::unit_inverse() const {
    Square result(size_, 1);
    for (std::size_t i = size_; i-- > 0;) {
        for (std::size_t k = i + 1; k < size_; ++k) {
            for (std::size_t j = k; j < size_; ++j) result(i, j) -= (*this)(i, k) * result(k, j);
        }
    }
    return result;
}

Square Square::rounded() const {
    Square result = *this;
    for (Real& element : result.elements_) element = static_cast<double>(element);
    return result;
}

Tensor Square::to_tensor() const {
    const auto size = static_cast<std::int64_t>(size_);
    return Tensor::from(std::vector<double>(elements_.begin(), elements_.end()), {size, size});
}

Square& Square::operator+=(const Square& other) {
    std::ranges::transform(elements_, other.elements_, elements_.begin(), std::plus());
    return *this;
}

Square operator*(const Square& a, const Square& b) {
    Square product(a.size());
    for (std::size_t i = 0; i < a.size(); ++i) {
        for (std::size_t k = 0; k < a.size(); ++k) {
            // Most left factors are triangles, and many the identity.
            if (a(i, k) == 0) continue;
            for (std::size_t j = 0; j < a.size(); ++j) product(i, j) += a(i, k) * b(k, j);
        }
    }
    return product;
}

Reals operator*(const Square& a, const Reals& x) {
    Reals product(a.size());
    for (std::size_t i = 0; i < a.size(); ++i) {
        for (std::size_t k = 0; k < a.size(); ++k) product[i] += a(i, k) * x[k];
    }
    return product;
}

Square in_basis(const Square& gram, const Square& combinations) {
    const Square left = combinations.transposed();
    return left * (left * gram).transposed();
}

Orthogonal orthogonalize(const Square& gram, const Reals& negligible) {
    // Less than this share of a column's square is lost in the rounding of its sums.
    constexpr Real resolution = 1e-14;
    const std::size_t size = gram.size();
    Square rest = gram;
    Square projections(size, 1);
    Reals squares(size);
    for (std::size_t i = 0; i < size; ++i) {
        if (rest(i, i) <= std::max(negligible[i], resolution * gram(i, i))) continue;
        squares[i] = rest(i, i);
        for (std::size_t k = i + 1; k < size; ++k) {
            projections(i, k) = rest(i, k) / squares[i];
            for (std::size_t j = k; j < size; ++j) rest(k, j) -= projections(i, k) * rest(i, j);
        }
    }
    return {projections.unit_inverse(), std::move(squares)};
}

}  // namespace ferrule::linalg
