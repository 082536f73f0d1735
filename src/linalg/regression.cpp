#include "ferrule/regression.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "ferrule/cancellation.hpp"
#include "io/cells.hpp"
#include "linalg/estimate.hpp"

namespace ferrule {
namespace linalg {
namespace {

constexpr int highest_degree = 32;

RegressionOptions with_names(RegressionOptions options, std::size_t predictors) {
    if (options.y_name.empty()) options.y_name = "y";
    if (options.x_names.empty()) {
        for (std::size_t i = 1; i <= predictors; ++i)
            options.x_names.push_back(predictors == 1 ? "x" : fmt::format("x{}", i));
    }
    require(options.x_names.size() == predictors, "there are {} names for {} predictors", options.x_names.size(),
            predictors);
    return options;
}

/// Says in words how a term follows from those before it. `combination` of the centred terms is 0 in every row.
std::string dependence(const Moments& moments, const std::vector<std::string>& names, std::size_t term,
                       const Reals& combination) {
    // A share of the term's length that is too small to be the cause.
    constexpr Real slight = 1e-7;
    const Square gram = moments.plain_gram();
    const auto matters = [&](Real factor, std::size_t column) {
        return factor * factor * gram(column, column) > slight * slight * gram(term, term);
    };
    const Design& design = moments.design();
    std::vector<std::size_t> others;
    for (std::size_t i = design.intercept ? 1 : 0; i < term; ++i) {
        if (gram(term, term) > 0 && matters(combination[i], i)) others.push_back(i);
    }
    const auto name_of = [&](std::size_t column) { return io::in_quotes(names[column]); };
    if (others.empty()) return fmt::format("{} is {} in every row", name_of(term), design.intercept ? "the same" : "0");
    const Real offset = design.intercept ? (design.uncentring(moments.centres().to_doubles()) * combination)[0] : 0;
    if (others.size() == 1 && !matters(1 + combination[others[0]], term) && !matters(offset, 0))
        return fmt::format("{} and {} are equal", name_of(others[0]), name_of(term));
    return fmt::format("{} follows linearly from {}", name_of(term), join(others, ", ", name_of));
}

/// The terms among the design's orthogonal columns. Throws InvalidArgument if one is not needed beside the others.
Orthogonal independent_terms(const Moments& moments, const Orthogonal& columns, const std::vector<std::string>& names) {
    require(std::cmp_greater_equal(moments.rows(), names.size()), "{} coefficients need as many rows, but there are {}",
            names.size(), moments.rows());
    Orthogonal terms{columns.combinations.corner(names.size()), {columns.squares.begin(), columns.squares.end() - 1}};
    for (std::size_t term = 0; term < names.size(); ++term) {
        if (terms.squares[term] > 0) continue;
        fail("{}, so no one fit is the best; leave out a column{}",
             dependence(moments, names, term, terms.combinations.column(term)),
             moments.design().degree > 1 ? " or lower the degree" : "");
    }
    return terms;
}

Real noise_variance(Real deviance, std::int64_t rows, std::size_t terms) {
    return std::cmp_equal(rows, terms) ? NAN : deviance / static_cast<Real>(rows - static_cast<std::int64_t>(terms));
}

/// The outcome less its projection on the terms is the residual, so its combination holds the weights.
Estimate least_squares_estimate(const Moments& moments, const Orthogonal& columns, Orthogonal terms) {
    const std::size_t outcome = terms.squares.size();
    Estimate estimate{Reals(outcome), std::move(terms), columns.squares[outcome], columns.squares[outcome]};
    const Square projections = columns.combinations.unit_inverse();
    for (std::size_t i = 0; i < outcome; ++i) {
        estimate.weights[i] = 0 - columns.combinations(i, outcome);
        if (i > 0 || !moments.design().intercept)
            estimate.null_deviance += std::pow(projections(i, outcome), 2) * columns.squares[i];
    }
    if (moments.design().intercept) estimate.weights[0] += moments.centres().to_doubles().back();
    const Real variance = noise_variance(estimate.deviance, moments.rows(), outcome);
    for (Real& square : estimate.precision.squares) square /= variance;
    return estimate;
}

void report(const Estimate& estimate, const Moments& moments, Fit& fit) {
    const std::vector<double> centres = moments.centres().to_doubles();
    const Square uncentring = moments.design().uncentring(centres);
    const Reals coefficients = uncentring * estimate.weights;
    fit.coefficients.assign(coefficients.begin(), coefficients.end());
    const Square errors = uncentring * estimate.precision.combinations;
    for (std::size_t i = 0; i < errors.size(); ++i) {
        Real variance = 0;
        for (std::size_t j = 0; j < errors.size(); ++j)
            variance += errors(i, j) * errors(i, j) / estimate.precision.squares[j];
        fit.standard_errors.push_back(static_cast<double>(std::sqrt(variance)));
    }
    fit.rows = moments.rows();
    fit.deviance = static_cast<double>(estimate.deviance);
    fit.r_squared = static_cast<double>(1 - (estimate.deviance / estimate.null_deviance));
    const Real variance = fit.options.logistic ? NAN : noise_variance(estimate.deviance, fit.rows, errors.size());
    fit.residual_deviation = static_cast<double>(std::sqrt(variance));
    Curve{moments.design(), centres, estimate.weights}.give_to(fit);
}

RowSource cancellable(const RowSource& source) {
    return [&source](const RowSink& sink) {
        source([&](const Tensor& x, const Tensor& y) {
            Cancellation::check();
            sink(x, y);
        });
    };
}

Fit fit_rows(const Passes& passes, const RegressionOptions& options, const RowSource& given) {
    const RowSource source = cancellable(given);
    std::optional<Moments> moments;
    source([&](const Tensor& x, const Tensor& y) {
        const Rows rows = Rows::of(x, y);
        if (rows.count() == 0) return;
        if (moments) {
            moments->add(rows);
        } else {
            moments.emplace(passes, rows);
        }
    });
    if (!moments) fail("there is no row with all of its numbers");

    Fit fit;
    fit.options = with_names(options, moments->design().predictors);
    fit.terms = moments->design().term_names(fit.options.x_names);
    const Orthogonal columns = moments->orthogonal();
    const Orthogonal terms = independent_terms(*moments, columns, fit.terms);
    report(options.logistic ? fit_logistic(passes, *moments, terms, source)
                            : least_squares_estimate(*moments, columns, terms),
           *moments, fit);
    return fit;
}

}  // namespace
}  // namespace linalg

Regression::Regression(const Device& device, RegressionOptions options)
    : options_(std::move(options)), passes_(std::make_shared<linalg::Passes>(device, options_)) {
    require(options_.degree >= 1 && options_.degree <= linalg::highest_degree,
            "the degree must be from 1 to {}, not {}", linalg::highest_degree, options_.degree);
}

Fit Regression::fit(const Tensor& x, const Tensor& y) const {
    return fit([&](const RowSink& sink) { sink(x, y); });
}

Fit Regression::fit(const RowSource& rows) const {
    return linalg::fit_rows(*passes_, options_, rows);
}

Fit Regression::fit(TableReader& table) const {
    require(!table.y_name().empty(), "a fit needs a table with a column of outcomes");
    RegressionOptions options = options_;
    if (options.x_names.empty()) options.x_names = table.x_names();
    if (options.y_name.empty()) options.y_name = table.y_name();
    return linalg::fit_rows(*passes_, options, [&](const RowSink& sink) {
        table.rewind();
        while (const std::optional<TableBlock> block = table.next()) sink(block->x, block->y);
    });
}

Fit fit(const Tensor& x, const Tensor& y, const Device& device, const RegressionOptions& options) {
    return Regression(device, options).fit(x, y);
}

Fit fit(TableReader& table, const Device& device, const RegressionOptions& options) {
    return Regression(device, options).fit(table);
}

}  // namespace ferrule
