#pragma once

#include "ferrule/jit.hpp"
#include "linalg/design.hpp"

namespace ferrule::linalg {

/// What one step of Newton's method needs to know about a logistic fit at given weights.
struct LogisticSums {
    explicit LogisticSums(std::size_t terms) : curvature(terms), gradient(terms) {}

    /// Of the log-likelihood, with the curvature's sign turned.
    Square curvature;
    Reals gradient;
    Real deviance = 0;
    /// The outcomes that are 1, and those that are neither 0 nor 1.
    Real ones = 0;
    Real others = 0;
};

/// All that a regression does on its device: sums over the rows, in f64. Any number of threads may use it.
class Passes {
public:
    Passes(const Device& device, const RegressionOptions& options);

    Design design(const Rows& rows) const { return {intercept_, degree_, rows.predictors()}; }

    /// A centre for each predictor and for the outcome, from a sample of the rows. Does not wait for the device.
    Tensor centres(const Rows& rows) const;
    /// The Gram matrix of the design's columns. With few terms and no powers, it takes one read of the rows.
    Square gram_of(const Rows& rows, const Tensor& centres) const;
    /// That of combinations of the design's columns.
    Square gram_of(const Rows& rows, const Tensor& centres, const Square& combinations) const;
    /// Adds the rows' share. The weights are those of combinations of the terms.
    void add_logistic(const Rows& rows, const Tensor& centres, const Square& combinations, const Reals& weights,
                      LogisticSums& sums) const;

private:
    using Formula = std::function<Value(const std::vector<Value>&)>;

    /// The elements of a formula's result, added up over parts of the rows that are small enough for its temporaries.
    /// The formula gets the design's columns as the rows of a matrix, then `y`, and then the others.
    Reals sum_in_parts(const detail::TraceCache& programs, const Rows& rows, const Tensor& centres,
                       const std::vector<Tensor>& others, const Formula& formula) const;

    bool intercept_;
    std::size_t degree_;
    /// Each holds the programs of one formula.
    detail::TraceCache centring_;
    detail::TraceCache moments_;
    detail::TraceCache designing_;
    detail::TraceCache combining_;
    detail::TraceCache logistic_;
};

}  // namespace ferrule::linalg
