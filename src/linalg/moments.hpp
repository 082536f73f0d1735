#pragma once

#include <optional>

#include "linalg/passes.hpp"

namespace ferrule::linalg {

/// The sums of products of a design's columns, over all blocks so far.
///
/// Such sums lose twice as many digits as the columns are close to dependent. So they are kept for *combinations* of
/// the columns that are close to orthogonal. When a block shows that these are not, they are orthogonalised, and that
/// block alone is summed again. The result is as accurate as a QR factorisation, and most blocks are read only once.
class Moments {
public:
    /// Takes the centres from the first block, which is not empty, and adds it.
    Moments(const Passes& passes, const Rows& first);

    /// Throws InvalidArgument if the block has another number of predictors, or a number that is not finite.
    void add(const Rows& rows);

    const Design& design() const { return design_; }
    std::int64_t rows() const { return rows_; }
    const Tensor& centres() const { return centres_; }

    /// The design's columns, made orthogonal.
    Orthogonal orthogonal() const;
    /// The Gram matrix of the design's own columns.
    Square plain_gram() const { return in_basis(gram_, combinations_.unit_inverse()); }

private:
    /// For each combination, the squared length up to which it is rounding error.
    Reals negligible_squares(const Square& gram) const;
    /// Combinations that are closer to orthogonal over the rows of `gram`, unless the present ones will do.
    std::optional<Square> better_combinations(const Square& gram) const;

    const Passes& passes_;
    Design design_;
    Tensor centres_;
    Square combinations_;
    bool is_combined_ = false;
    Square gram_;
    std::int64_t rows_ = 0;
};

}  // namespace ferrule::linalg
