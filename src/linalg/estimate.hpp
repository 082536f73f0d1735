#pragma once

#include "linalg/moments.hpp"

namespace ferrule::linalg {

/// A fit of the centred terms.
struct Estimate {
    Reals weights;
    /// Combinations of the terms whose weights have uncorrelated errors, and the reciprocal of each one's variance.
    Orthogonal precision;
    Real deviance = 0;
    /// Of the intercept alone, or of no term at all.
    Real null_deviance = 0;
};

/// Newton's method, with a pass over the rows for each step. `terms` are the design's, made orthogonal, and none is
/// negligible. Throws InvalidArgument if an outcome is neither 0 nor 1, or if the likelihood has no maximum.
Estimate fit_logistic(const Passes& passes, const Moments& moments, const Orthogonal& terms, const RowSource& source);

}  // namespace ferrule::linalg
