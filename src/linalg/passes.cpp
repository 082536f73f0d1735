#include "linalg/passes.hpp"

#include <algorithm>

#include "base/math.hpp"
#include "ferrule/matrix.hpp"
#include "ferrule/ops/activation.hpp"
#include "ferrule/ops/arithmetic.hpp"
#include "ferrule/ops/creation.hpp"
#include "ferrule/ops/logic.hpp"
#include "ferrule/ops/matmul.hpp"
#include "ferrule/ops/movement.hpp"
#include "ops/lowering.hpp"

namespace ferrule::linalg {
namespace {

using ops::narrow;
using ops::Values;

/// Up to this many predictors, a kernel keeps the sums of all products in registers.
constexpr std::size_t few_predictors = 4;
constexpr std::int64_t sampled_rows = 1024;
/// The most elements of the design that are in memory at once.
constexpr std::int64_t part_elements = std::int64_t{1} << 22U;

std::int64_t number_of(const Extent& extent) {
    return extent.evaluate({});
}

Value sample_means(const Value& x, const Value& y) {
    const Range sample{.step = ceil_div(number_of(x.extent(0)), sampled_rows)};
    return mean(concat({cast(slice(x, 0, sample), f64), cast(slice(y, 0, sample), f64)}, 1), 0);
}

/// The upper triangle of the Gram matrix, row by row, for a design without powers.
Value sums_of_products(const Design& design, const Value& x, const Value& y, const Value& centres) {
    Values columns;
    for (std::size_t j = 0; j <= design.predictors; ++j) {
        const Value column = j < design.predictors ? narrow(x, 1, j, 1) : y;
        columns.push_back(cast(flatten(column), f64) - narrow(centres, 0, j, 1));
    }
    Values sums;
    if (design.intercept) {
        sums.push_back(extent_value(x.graph(), x.extent(0), f64));
        for (const Value& column : columns) sums.push_back(sum(column));
    }
    for (auto a = columns.begin(); a != columns.end(); ++a) {
        for (auto b = a; b != columns.end(); ++b) sums.push_back(sum(*a * *b));
    }
    return stack(sums, 0);
}

/// The design's columns, as the rows of a matrix.
Value design_rows(const Design& design, const Value& x, const Value& y, const Value& centres) {
    Value terms = transpose(cast(x, f64) - narrow(centres, 0, 0, design.predictors));
    if (design.degree > 1) {
        const Extents powers{design.predictors, design.degree, x.extent(0)};
        terms = flatten(cumprod(broadcast_to(expand_dims(terms, {1}), powers), 1), 0, 1);
    }
    const Value rows = concat({terms, transpose(cast(y, f64) - narrow(centres, 0, design.predictors, 1))}, 0);
    return design.intercept ? pad(rows, {1, 0}, {0, 0}, {.fill = 1}) : rows;
}

/// The members of `LogisticSums`, one after the other.
Value logistic_sums(const Value& terms, const Value& outcomes, const Value& weights) {
    const Value y = cast(flatten(outcomes), f64);
    // All follows from the log-odds of the outcome that did not come, and from a power of e that cannot overflow.
    const Value sign = (2 * y) - 1;
    const Value against = -sign * matmul(weights, terms);
    const Value smaller_odds = exp(-abs(against));
    const Value residuals = sign * where(against > 0, 1, smaller_odds) / (1 + smaller_odds);
    const Value deviations = sqrt(smaller_odds) / (1 + smaller_odds);
    const Value totals =
        stack({2 * sum(maximum(against, 0) + log1p(smaller_odds)), sum(y), sum(cast((y != 0) & (y != 1), f64))}, 0);
    return concat({flatten(gram(transpose(terms * deviations))), matmul(terms, residuals), totals}, 0);
}

Square read_square(Reals::const_iterator& next, std::size_t size) {
    Square square(size);
    for (std::size_t i = 0; i < size; ++i) {
        for (std::size_t j = 0; j < size; ++j) square(i, j) = *next++;
    }
    return square;
}

/// Sums in f64 are plain kernels, which have no rivals to be timed against.
detail::TraceCache programs_on(const Device& device) {
    return {device, {.reproducible = true}};
}

}  // namespace

Passes::Passes(const Device& device, const RegressionOptions& options)
    : intercept_(options.intercept),
      degree_(options.degree),
      centring_(programs_on(device)),
      moments_(programs_on(device)),
      designing_(programs_on(device)),
      combining_(programs_on(device)),
      logistic_(programs_on(device)) {}

Tensor Passes::centres(const Rows& rows) const {
    if (!intercept_) return Tensor::zeros(f64, {rows.x.shape()[1] + 1});
    const Tensor means =
        centring_.call({rows.x, rows.y}, [](const Values& in) { return Values{sample_means(in[0], in[1])}; })[0];
    means.prefetch_to_host();
    return means;
}

Square Passes::gram_of(const Rows& rows, const Tensor& centres) const {
    const Design columns = design(rows);
    Square result(columns.terms() + 1, 1);
    if (degree_ > 1 || columns.predictors > few_predictors) return gram_of(rows, centres, result);
    const auto formula = [&](const Values& in) { return Values{sums_of_products(columns, in[0], in[1], in[2])}; };
    const std::vector<double> sums = moments_.call({rows.x, rows.y, centres}, formula)[0].to_doubles();
    auto next = sums.begin();
    for (std::size_t i = 0; i < result.size(); ++i) {
        for (std::size_t j = i; j < result.size(); ++j) result(i, j) = result(j, i) = *next++;
    }
    return result;
}

Square Passes::gram_of(const Rows& rows, const Tensor& centres, const Square& combinations) const {
    const Reals sums = sum_in_parts(combining_, rows, centres, {combinations.to_tensor()},
                                    [](const Values& in) { return gram(transpose(matmul(transpose(in[2]), in[0]))); });
    auto next = sums.begin();
    return read_square(next, combinations.size());
}

void Passes::add_logistic(const Rows& rows, const Tensor& centres, const Square& combinations, const Reals& weights,
                          LogisticSums& sums) const {
    const Tensor rounded_weights = Tensor::from(std::vector<double>(weights.begin(), weights.end()));
    const Reals added =
        sum_in_parts(logistic_, rows, centres, {combinations.to_tensor(), rounded_weights}, [](const Values& in) {
            return logistic_sums(matmul(transpose(in[2]), slice(in[0], 0, {.stop = -1})), in[1], in[3]);
        });
    auto next = added.begin();
    sums.curvature += read_square(next, weights.size());
    for (Real& slope : sums.gradient) slope += *next++;
    for (Real* total : {&sums.deviance, &sums.ones, &sums.others}) *total += *next++;
}

Reals Passes::sum_in_parts(const detail::TraceCache& programs, const Rows& rows, const Tensor& centres,
                           const std::vector<Tensor>& others, const Formula& formula) const {
    // A multiple of 256 rows keeps every part as aligned as the first.
    const auto columns = static_cast<std::int64_t>(design(rows).terms() + 1);
    const std::int64_t part_rows = round_up(ceil_div(part_elements, columns), 256);
    Reals totals;
    for (std::int64_t begin = 0; begin < rows.count(); begin += part_rows) {
        const Rows part = rows.part(begin, std::min(begin + part_rows, rows.count()));
        // By a program of its own, or the product would work out each element once for every combination.
        std::vector<Tensor> inputs = designing_.call({part.x, part.y, centres}, [&](const Values& in) {
            return Values{design_rows(design(rows), in[0], in[1], in[2])};
        });
        inputs.push_back(part.y);
        inputs.insert(inputs.end(), others.begin(), others.end());
        const std::vector<double> sums =
            programs.call(inputs, [&](const Values& in) { return Values{formula(in)}; })[0].to_doubles();
        totals.resize(sums.size());
        std::ranges::transform(totals, sums, totals.begin(), std::plus());
    }
    return totals;
}

}  // namespace ferrule::linalg
