#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "ferrule/device.hpp"
#include "ferrule/table.hpp"
#include "ferrule/tensor.hpp"

// Least squares and logistic regression. docs/regression.md has the method and its accuracy.
//
// Rows come as `x`, [rows] for one predictor or [rows, predictors], and `y`, [rows] or [rows, 1]. Either may have any
// arithmetic type, and all sums are made in f64.

namespace ferrule {

namespace linalg {
struct Curve;
class Passes;
}  // namespace linalg

struct RegressionOptions {
    /// Each predictor enters with its powers from 1 to this, which is at most 32.
    int degree = 1;
    bool intercept = true;
    /// The outcomes are 0 or 1, and the fit gives the log-odds of 1, by maximum likelihood.
    bool logistic = false;
    /// For messages, terms and plots; by default a table's own, or else "x", or "x1", "x2" and so on, and "y".
    std::vector<std::string> x_names{};
    std::string y_name{};
};

/// The result of a regression.
class FERRULE_API Fit {
public:
    /// As they were given, with the names filled in.
    RegressionOptions options;
    /// "intercept", unless there is none, and then the powers of each predictor in turn, such as "x" and "x^2".
    std::vector<std::string> terms;
    /// One for each term. A standard error is NaN if there are only as many rows as terms.
    std::vector<double> coefficients;
    std::vector<double> standard_errors;
    std::int64_t rows = 0;
    /// The sum of squared residuals, or for a logistic fit -2 times the log-likelihood.
    double deviance = 0;
    /// The share that the predictors explain of the deviance of the intercept alone, or without one of no term at all.
    /// For a logistic fit that is McFadden's R². NaN if there is nothing to explain.
    double r_squared = 0;
    /// The estimate of the noise's standard deviation. NaN for a logistic fit.
    double residual_deviation = 0;

    /// The fitted outcome, or the probability of 1, for each row of `x`, as f64. It is computed on the host, from a
    /// form that rounds far less than `coefficients` would. Blocks. Throws InvalidArgument for another number of
    /// predictors.
    Tensor predict(const Tensor& x) const;

private:
    friend struct linalg::Curve;

    std::shared_ptr<const linalg::Curve> curve_;
};

/// Takes one block of rows.
using RowSink = std::function<void(const Tensor& x, const Tensor& y)>;
/// Gives all rows to a sink, in blocks. Least squares calls it once. A logistic fit calls it about ten times, and must
/// get the same rows each time. Each shape of block compiles plans of its own.
using RowSource = std::function<void(const RowSink& sink)>;

/// Makes fits of one kind on one device, and keeps their compiled plans. Any number of threads may use it at once.
///
/// A fit blocks until it is complete, and compiles if the rows have a new type or shape. It throws InvalidArgument,
/// naming the columns, if a term is constant or a combination of others, and also if there are fewer rows than terms, a
/// number is not finite, or the predictors separate the outcomes of a logistic fit.
class FERRULE_API Regression {
public:
    explicit Regression(const Device& device, RegressionOptions options = {});

    /// The rows stay on the device, if they are there.
    Fit fit(const Tensor& x, const Tensor& y) const;
    /// These two take memory that does not grow with the rows. A table is read from its first row.
    /// @{
    Fit fit(const RowSource& rows) const;
    Fit fit(TableReader& table) const;
    /// @}

private:
    RegressionOptions options_;
    std::shared_ptr<const linalg::Passes> passes_;
};

/// One fit by a new `Regression`, so it always compiles.
/// @{
FERRULE_API Fit fit(const Tensor& x, const Tensor& y, const Device& device, const RegressionOptions& options = {});
FERRULE_API Fit fit(TableReader& table, const Device& device, const RegressionOptions& options = {});
/// @}

/// Draws up to 2,000 evenly spaced rows as SVG: with the fitted curve if there is one predictor, and otherwise against
/// their fitted values. An existing file is replaced only by a complete new one. Blocks. Throws FileError if the file
/// cannot be written.
FERRULE_API void save_plot(const std::filesystem::path& path, const Fit& fit, const Tensor& x, const Tensor& y);

}  // namespace ferrule
