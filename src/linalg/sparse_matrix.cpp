#include <algorithm>
#include <limits>
#include <numeric>

#include "base/error.hpp"
#include "ferrule/sparse.hpp"

namespace ferrule {
namespace {

void check_sparse_type(DType dtype, const Shape& shape) {
    require(dtype == f32 || dtype == f64, "a sparse matrix is of f32 or f64, not {}", to_string(dtype));
    const auto fits = [](std::int64_t extent) {
        return extent >= 0 && extent <= std::numeric_limits<std::int32_t>::max();
    };
    require(shape.size() == 2 && std::ranges::all_of(shape, fits),
            "a sparse matrix has two extents from 0 to 2^31 - 1, not the shape {}", to_string(shape));
}

Tensor vector_of(DType dtype, std::vector<double> values) {
    return dtype == f64 ? Tensor::from(std::move(values))
                        : Tensor::from(std::vector<float>(values.begin(), values.end()));
}

template <class T>
std::vector<Triplet> nonzero_triplets(const Tensor& dense) {
    const Access<const T> elements = dense.read<T>();
    const std::int64_t width = dense.shape()[1];
    std::vector<Triplet> triplets;
    for (std::int64_t i = 0; i < elements.size(); ++i) {
        if (const T value = elements[i]; value != 0) triplets.push_back({i / width, i % width, value});
    }
    return triplets;
}

}  // namespace

SparseMatrix::SparseMatrix(Shape shape, Tensor row_starts, Tensor columns, Tensor values)
    : shape_(std::move(shape)),
      row_starts_(std::move(row_starts)),
      columns_(std::move(columns)),
      values_(std::move(values)) {
    check_sparse_type(dtype(), shape_);
    require(row_starts_.dtype() == i64 && row_starts_.shape() == Shape{shape_[0] + 1},
            "the row starts of a {} matrix must be i64 [{}], not {} {}", to_string(shape_), shape_[0] + 1,
            to_string(row_starts_.dtype()), to_string(row_starts_.shape()));
    require(columns_.dtype() == i32 && values_.rank() == 1 && columns_.shape() == values_.shape(),
            "a sparse matrix needs a vector of values and as many i32 columns, not {} and {} {}",
            to_string(values_.shape()), to_string(columns_.dtype()), to_string(columns_.shape()));
}

SparseMatrix SparseMatrix::from_triplets(DType dtype, const Shape& shape, std::vector<Triplet> triplets) {
    check_sparse_type(dtype, shape);
    for (const auto& [row, column, value] : triplets) {
        if (row < 0 || row >= shape[0] || column < 0 || column >= shape[1])
            fail("the entry at row {} and column {} lies outside a {} matrix", row, column, to_string(shape));
    }
    // Stable, so that the entries for one place are added in the order in which they were given.
    std::ranges::stable_sort(triplets, {}, [](const Triplet& entry) { return std::pair(entry.row, entry.column); });
    std::vector<std::int64_t> starts(shape[0] + 1);
    std::vector<std::int32_t> columns;
    std::vector<double> values;
    for (const auto& [row, column, value] : triplets) {
        if (starts[row + 1] > 0 && columns.back() == column) {
            values.back() += value;
            continue;
        }
        ++starts[row + 1];
        columns.push_back(static_cast<std::int32_t>(column));
        values.push_back(value);
    }
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    return {shape, Tensor::from(std::move(starts)), Tensor::from(std::move(columns)),
            vector_of(dtype, std::move(values))};
}

SparseMatrix SparseMatrix::from_dense(const Tensor& dense) {
    check_sparse_type(dense.dtype(), dense.shape());
    return from_triplets(dense.dtype(), dense.shape(),
                         dense.dtype() == f32 ? nonzero_triplets<float>(dense) : nonzero_triplets<double>(dense));
}

SparseMatrix SparseMatrix::from_csr(const Shape& shape, Tensor row_starts, Tensor columns, Tensor values) {
    SparseMatrix matrix(shape, std::move(row_starts), std::move(columns), std::move(values));
    const auto starts = matrix.row_starts_.read<std::int64_t>();
    const auto places = matrix.columns_.read<std::int32_t>();
    require(starts[0] == 0, "the first row starts at entry {}, not 0", starts[0]);
    for (std::int64_t row = 0; row < shape[0]; ++row) {
        const std::int64_t end = starts[row + 1];
        require(starts[row] <= end && end <= places.size(), "row {} runs from entry {} to {}, of {}", row, starts[row],
                end, places.size());
        for (std::int64_t k = starts[row], least = 0; k < end; least = places[k++] + 1) {
            require(places[k] >= least && places[k] < shape[1],
                    "the columns of row {} must rise from 0 and stay below {}, but entry {} has {}", row, shape[1], k,
                    places[k]);
        }
    }
    return matrix;
}

SparseMatrix SparseMatrix::from_results(const std::vector<Tensor>& results, std::size_t first) {
    require(first < results.size() && results.size() - first >= tensor_count && results[first].rank() == 3 &&
                results[first].size() == 0,
            "no sparse matrix starts at result {} of {}", first, results.size());
    const Shape& shape = results[first].shape();
    return {{shape[0], shape[1]}, results[first + 1], results[first + 2], results[first + 3]};
}

std::vector<Triplet> SparseMatrix::to_triplets() const {
    const auto starts = row_starts_.read<std::int64_t>();
    const auto places = columns_.read<std::int32_t>();
    const std::vector<double> numbers = values_.to_doubles();
    std::vector<Triplet> triplets;
    for (std::int64_t row = 0; row < shape_[0]; ++row) {
        for (std::int64_t k = starts[row]; k < starts[row + 1]; ++k) triplets.push_back({row, places[k], numbers[k]});
    }
    return triplets;
}

std::vector<Tensor> SparseMatrix::tensors() const {
    // The first has no elements. It carries the extents, so that a call checks them and gives names their numbers.
    return {Tensor::zeros(dtype(), {shape_[0], shape_[1], 0}), row_starts_, columns_, values_};
}

}  // namespace ferrule
