#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "linalg/estimate.hpp"

namespace ferrule::linalg {
namespace {

constexpr int most_passes = 100;
/// Of a step, beside the weights. Convergence is quadratic, so what remains after such a step is rounding error.
constexpr Real last_step = 1e-9;
/// Where the predictors separate the outcomes, the curvature falls by a factor of e with each step. It is 1/4 at first.
constexpr Real least_curvature = 1e-12;

Real largest_magnitude(const Reals& numbers) {
    return std::abs(std::ranges::max(numbers, {}, [](Real number) { return std::abs(number); }));
}

/// Combinations whose mean square is 1, so that a weight is a typical change in the log-odds.
Square normalized(const Orthogonal& terms, Real rows) {
    Square scales(terms.squares.size());
    for (std::size_t i = 0; i < scales.size(); ++i) scales(i, i) = std::sqrt(rows / terms.squares[i]);
    return (terms.combinations * scales).rounded();
}

Reals newton_step(const Orthogonal& curvature, const Reals& gradient) {
    Reals step = curvature.combinations.transposed() * gradient;
    std::ranges::transform(step, curvature.squares, step.begin(), std::divides());
    return curvature.combinations * step;
}

Real null_deviance(const Design& design, Real ones, Real rows) {
    const Real chance = design.intercept ? ones / rows : 0.5;
    return -2 * ((ones * std::log(chance)) + ((rows - ones) * std::log1p(-chance)));
}

LogisticSums sum_over_source(const Passes& passes, const Moments& moments, const RowSource& source, const Square& basis,
                             const Reals& weights) {
    LogisticSums sums(weights.size());
    std::int64_t count = 0;
    source([&](const Tensor& x, const Tensor& y) {
        const Rows rows = Rows::of(x, y);
        count += rows.count();
        require(rows.predictors() == moments.design().predictors, "the predictors changed from one pass to the next");
        if (rows.count() > 0) passes.add_logistic(rows, moments.centres(), basis, weights, sums);
    });
    require(count == moments.rows(), "there were {} rows in one pass and {} in the next", moments.rows(), count);
    require(sums.others == 0, "a logistic fit needs outcomes of 0 or 1, but {} are neither",
            static_cast<std::int64_t>(sums.others));
    require(sums.ones != 0 && sums.ones != count, "all outcomes are {}, so there is nothing to tell apart",
            sums.ones == 0 ? 0 : 1);
    return sums;
}

}  // namespace

Estimate fit_logistic(const Passes& passes, const Moments& moments, const Orthogonal& terms, const RowSource& source) {
    const auto rows = static_cast<Real>(moments.rows());
    const Square basis = normalized(terms, rows);
    Reals weights(basis.size());
    Reals step(basis.size());
    Real least_deviance = INFINITY;
    for (int pass = 0; pass < most_passes; ++pass) {
        const LogisticSums sums = sum_over_source(passes, moments, source, basis, weights);
        if (sums.deviance > least_deviance * (1 + last_step)) {
            // The last step went too far, so half of it is taken back.
            for (Real& part : step) part /= 2;
            std::ranges::transform(weights, step, weights.begin(), std::minus());
            continue;
        }
        least_deviance = sums.deviance;
        const Orthogonal curvature = orthogonalize(sums.curvature, Reals(basis.size(), least_curvature * rows));
        if (std::ranges::count(curvature.squares, 0) > 0) break;
        step = newton_step(curvature, sums.gradient);
        std::ranges::transform(weights, step, weights.begin(), std::plus());
        if (largest_magnitude(step) > last_step * (1 + largest_magnitude(weights))) continue;
        return {basis * weights,
                {basis * curvature.combinations, curvature.squares},
                sums.deviance,
                null_deviance(moments.design(), sums.ones, rows)};
    }
    fail("the predictors separate the outcomes, in all rows or in some, so the coefficients grow without end");
}

}  // namespace ferrule::linalg
