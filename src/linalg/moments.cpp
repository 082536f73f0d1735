#include "linalg/moments.hpp"

#include <cmath>

#include "base/error.hpp"

namespace ferrule::linalg {
namespace {

/// A combination is rounding error if it is this small beside the columns that cancel in it. That allows for numbers
/// that were saved with 15 digits.
constexpr Real cancellation = 3e-14;
/// The least share of a combination's square that must be its own, and not that of earlier ones. The outcome's share
/// decides only the digits of the residual's square, of which 8 then remain.
constexpr Real least_term_share = 1e-2;
constexpr Real least_outcome_share = 1e-8;
/// Each round gains about seven digits. Terms that are still not apart after these count as dependent.
constexpr int most_rounds = 8;

void require_finite(const Square& gram) {
    for (std::size_t i = 0; i < gram.size(); ++i) {
        require(std::isfinite(gram(i, i)), "the rows hold NaN, infinity, or numbers whose squares overflow f64");
    }
}

}  // namespace

Moments::Moments(const Passes& passes, const Rows& first)
    : passes_(passes),
      design_(passes.design(first)),
      centres_(passes.centres(first)),
      combinations_(design_.terms() + 1, 1),
      gram_(design_.terms() + 1) {
    add(first);
}

void Moments::add(const Rows& rows) {
    require(rows.predictors() == design_.predictors, "a block has {} predictors, but the first had {}",
            rows.predictors(), design_.predictors);
    rows_ += rows.count();
    for (int round = 1;; ++round) {
        Square total = is_combined_ ? passes_.gram_of(rows, centres_, combinations_) : passes_.gram_of(rows, centres_);
        total += gram_;
        require_finite(total);
        std::optional<Square> better = round == most_rounds ? std::nullopt : better_combinations(total);
        if (!better) {
            gram_ = std::move(total);
            return;
        }
        // The earlier sums were of nearly orthogonal columns, so they lose nothing in being combined.
        gram_ = in_basis(gram_, combinations_.unit_inverse() * *better);
        combinations_ = std::move(*better);
        is_combined_ = true;
    }
}

Reals Moments::negligible_squares(const Square& gram) const {
    const Square plain = in_basis(gram, combinations_.unit_inverse());
    Reals lengths(plain.size());
    for (std::size_t i = 0; i < plain.size(); ++i) lengths[i] = std::sqrt(std::abs(plain(i, i)));
    // The numbers were rounded before their centres came off.
    const std::vector<double> centres = centres_.to_doubles();
    for (std::size_t i = 0; i < design_.predictors; ++i)
        lengths[design_.column_of(i, 1)] += std::abs(centres[i]) * std::sqrt(static_cast<Real>(rows_));

    Reals squares(plain.size());
    for (std::size_t j = 0; j < plain.size(); ++j) {
        Real cancelling = 0;
        for (std::size_t i = 0; i <= j; ++i) cancelling += std::abs(combinations_(i, j)) * lengths[i];
        squares[j] = std::pow(cancellation * cancelling, 2);
    }
    return squares;
}

std::optional<Square> Moments::better_combinations(const Square& gram) const {
    const Reals negligible = negligible_squares(gram);
    const Orthogonal apart = orthogonalize(gram, negligible);
    for (std::size_t i = 0; i < gram.size(); ++i) {
        const Real least_share = i < design_.terms() ? least_term_share : least_outcome_share;
        if (gram(i, i) > negligible[i] && apart.squares[i] < least_share * gram(i, i))
            return (combinations_ * apart.combinations).rounded();
    }
    return std::nullopt;
}

Orthogonal Moments::orthogonal() const {
    Orthogonal apart = orthogonalize(gram_, negligible_squares(gram_));
    apart.combinations = combinations_ * apart.combinations;
    return apart;
}

}  // namespace ferrule::linalg
