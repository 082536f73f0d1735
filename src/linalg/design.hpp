#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "ferrule/regression.hpp"
#include "linalg/square.hpp"

namespace ferrule::linalg {

/// A block of rows: `x` is [rows, predictors], and `y` is [rows, 1].
struct Rows {
    Tensor x;
    Tensor y;

    /// From the shapes that the public calls take. Throws InvalidArgument for any others.
    static Rows of(const Tensor& x, const Tensor& y);

    std::int64_t count() const { return x.shape()[0]; }
    std::size_t predictors() const { return x.shape()[1]; }
    Rows part(std::int64_t begin, std::int64_t end, std::int64_t step = 1) const {
        return {x.slice(0, begin, end, step), y.slice(0, begin, end, step)};
    }
};

/// A vector as a matrix of one column, and a matrix as it is. Throws InvalidArgument for any other rank.
Tensor as_columns(const Tensor& tensor);

/// The columns that a regression works with: the terms, in the order of `Fit::terms`, and then the outcome. With an
/// intercept, each predictor and the outcome first have a *centre* taken off, so that a large offset costs no digits.
struct Design {
    bool intercept = true;
    std::size_t degree = 1;
    std::size_t predictors = 1;

    std::size_t terms() const { return column_of(predictors, 1); }
    /// The predictor after the last one is the outcome.
    std::size_t column_of(std::size_t predictor, std::size_t power) const {
        return (intercept ? 1 : 0) + (predictor * degree) + power - 1;
    }

    std::vector<std::string> term_names(const std::vector<std::string>& x_names) const;
    /// Turns the coefficients of the centred terms into those of plain powers.
    Square uncentring(const std::vector<double>& centres) const;
};

/// A fitted function, as a combination of the centred terms.
struct Curve {
    Design design;
    std::vector<double> centres;
    Reals weights;

    /// Makes this the function that `fit` predicts with.
    void give_to(Fit& fit) const { fit.curve_ = std::make_shared<Curve>(*this); }
};

}  // namespace ferrule::linalg
