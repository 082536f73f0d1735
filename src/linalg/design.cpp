#include "linalg/design.hpp"

#include <cmath>

#include "base/error.hpp"

namespace ferrule {
namespace linalg {

Tensor as_columns(const Tensor& tensor) {
    if (tensor.rank() == 2) return tensor;
    if (tensor.rank() != 1) fail("rows are a vector or a matrix, not of the shape {}", to_string(tensor.shape()));
    if (tensor.is_contiguous()) return tensor.reshape({tensor.size(), 1});
    return tensor.broadcast_to({1, tensor.size()}).permute({1, 0});
}

Rows Rows::of(const Tensor& x, const Tensor& y) {
    Rows rows{as_columns(x), as_columns(y)};
    if (rows.predictors() == 0 || rows.y.shape() != Shape{rows.count(), 1}) {
        fail("x has the shape {} and y {}, but each row needs at least one predictor and exactly one outcome",
             to_string(x.shape()), to_string(y.shape()));
    }
    return rows;
}

std::vector<std::string> Design::term_names(const std::vector<std::string>& x_names) const {
    std::vector<std::string> names;
    if (intercept) names.emplace_back("intercept");
    for (const std::string& name : x_names) {
        names.push_back(name);
        for (std::size_t power = 2; power <= degree; ++power) names.push_back(fmt::format("{}^{}", name, power));
    }
    return names;
}

Square Design::uncentring(const std::vector<double>& centres) const {
    Square result(terms(), 1);
    for (std::size_t predictor = 0; intercept && predictor < predictors; ++predictor) {
        // The coefficients of (x - centre)^power, from the constant one up.
        Reals expansion{1};
        for (std::size_t power = 1; power <= degree; ++power) {
            expansion.insert(expansion.begin(), 0);
            for (std::size_t k = 0; k < power; ++k) {
                expansion[k] -= centres[predictor] * expansion[k + 1];
                result(k == 0 ? 0 : column_of(predictor, k), column_of(predictor, power)) = expansion[k];
            }
        }
    }
    return result;
}

}  // namespace linalg

Tensor Fit::predict(const Tensor& x) const {
    require(curve_ != nullptr, "this Fit is not the result of a regression");
    const auto& [design, centres, weights] = *curve_;
    const Tensor matrix = linalg::as_columns(x);
    require(std::cmp_equal(matrix.shape()[1], design.predictors), "the fit has {} predictors, but x has the shape {}",
            design.predictors, to_string(x.shape()));
    const std::vector<double> numbers = matrix.to_doubles();
    std::vector<double> predictions(matrix.shape()[0]);
    auto number = numbers.begin();
    for (double& prediction : predictions) {
        linalg::Real total = design.intercept ? weights[0] : 0;
        for (std::size_t predictor = 0; predictor < design.predictors; ++predictor) {
            const linalg::Real centred = linalg::Real{*number++} - centres[predictor];
            linalg::Real sum = 0;
            for (std::size_t power = design.degree; power > 0; --power)
                sum = (sum + weights[design.column_of(predictor, power)]) * centred;
            total += sum;
        }
        prediction = static_cast<double>(options.logistic ? 1 / (1 + std::exp(-total)) : total);
    }
    return Tensor::from(std::move(predictions));
}

}  // namespace ferrule
