#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "ferrule/ops/movement.hpp"
#include "ferrule/ops/reduction.hpp"
#include "ferrule/tensor.hpp"

// Sparse matrices in compressed rows (CSR). `SparseMatrix` is to `Tensor` what `SparseValue` is to `Value`.

namespace ferrule {

/// One entry of a matrix. Rows and columns count from 0.
struct Triplet {
    std::int64_t row = 0;
    std::int64_t column = 0;
    double value = 0;
};

/// A matrix of f32 or f64, with fewer than 2^31 rows and columns, that stores only some of its elements. Its arrays are
/// tensors, so it is a shared handle and moves between the host and devices as they do.
///
/// The entries of row `i` are those from `row_starts[i]` up to `row_starts[i + 1]`, by rising column. In the result of
/// a program, the arrays of columns and values may go on past the last row's end. What lies there means nothing.
class FERRULE_API SparseMatrix {
public:
    /// The tensors that stand for one matrix among a program's inputs or outputs.
    static constexpr std::size_t tensor_count = 4;

    /// From triplets in any order. Those for one place are added. Throws InvalidArgument if one lies outside the shape.
    static SparseMatrix from_triplets(DType dtype, const Shape& shape, std::vector<Triplet> triplets);
    /// The elements of a matrix that are not 0. Blocks as `Tensor::read` does.
    static SparseMatrix from_dense(const Tensor& dense);
    /// Shares three vectors: of i64, of i32 and of floats. Blocks to read the first two, and throws InvalidArgument
    /// unless they are as described above.
    static SparseMatrix from_csr(const Shape& shape, Tensor row_starts, Tensor columns, Tensor values);
    /// The matrix that a call gave for a `sparse_output`, whose tensors start at `results[first]`. Does not block.
    static SparseMatrix from_results(const std::vector<Tensor>& results, std::size_t first = 0);

    DType dtype() const { return values_.dtype(); }
    const Shape& shape() const { return shape_; }
    const Tensor& row_starts() const { return row_starts_; }
    const Tensor& columns() const { return columns_; }
    const Tensor& values() const { return values_; }

    /// The entries in row-major order, with any that hold 0. Blocks as `Tensor::read` does.
    std::vector<Triplet> to_triplets() const;
    /// What a call takes for a `sparse_input`. See also `call_inputs`.
    std::vector<Tensor> tensors() const;

private:
    SparseMatrix(Shape shape, Tensor row_starts, Tensor columns, Tensor values);

    Shape shape_;
    Tensor row_starts_;
    Tensor columns_;
    Tensor values_;
};

/// Reads a real, integer or pattern matrix in Matrix Market's coordinate or array format. A symmetric one gets both of
/// its triangles. Blocks. Throws FileError, with the line, for a malformed file, and Unsupported for a complex matrix.
FERRULE_API SparseMatrix load_matrix_market(const std::filesystem::path& path, DType dtype = f64);

/// Tensors and sparse matrices as the inputs of one call: `program(call_inputs(matrix, vector))`.
template <class... Inputs>
std::vector<Tensor> call_inputs(const Inputs&... inputs) {
    std::vector<Tensor> all;
    const auto append = [&]<class Input>(const Input& input) {
        if constexpr (std::is_same_v<Input, SparseMatrix>) {
            for (Tensor& part : input.tensors()) all.push_back(std::move(part));
        } else {
            all.push_back(input);
        }
    };
    (append(inputs), ...);
    return all;
}

/// A sparse matrix that a graph will compute. Any operator that has no sparse form below takes it too, by `to_dense`.
class FERRULE_API SparseValue {
public:
    /// From three vectors that will hold what those of a `SparseMatrix` do. Only their types and ranks are checked.
    SparseValue(Extents shape, const Value& row_starts, Value columns, Value values);

    DType dtype() const { return values_.dtype(); }
    const Extents& shape() const { return shape_; }
    const Value& row_starts() const { return row_starts_; }
    const Value& columns() const { return columns_; }
    const Value& values() const { return values_; }

    /// Each is a `to_dense` of its own, so keep the value if several operators need it.
    /// @{
    operator Value() const;
    operator Operand() const;
    /// @}

private:
    Extents shape_;
    Value row_starts_;
    Value columns_;
    Value values_;
};

/// Adds the inputs NAME.shape, NAME.row_starts, NAME.columns and NAME.values. The number of entries is open, and each
/// new one compiles a plan.
FERRULE_API SparseValue sparse_input(Graph& graph, const std::string& name, DType dtype, const Extents& shape);
/// Adds four such outputs, for `SparseMatrix::from_results`.
FERRULE_API void sparse_output(Graph& graph, const std::string& name, const SparseValue& a);

/// The matrix with its zeros. It takes temporary memory, within `CompileOptions::memory_budget`, and each call counts
/// it in `Statistics::sparse_conversions` and `bytes_made_dense`.
FERRULE_API Value to_dense(const SparseValue& a);

/// The rows (axis 0) or columns (axis 1) in a range whose step is positive.
FERRULE_API SparseValue slice(const SparseValue& a, int axis, const Range& range);
FERRULE_API SparseValue transpose(const SparseValue& a);

/// Multiplies each entry by a number, or by its element of a value that broadcasts to the matrix, such as one factor
/// for each row. Where there is no entry the result is 0, whatever the factor.
FERRULE_API SparseValue scale(const SparseValue& a, const Operand& factor);
/// `scale` by a number.
/// @{
FERRULE_API SparseValue operator*(const SparseValue& a, Number factor);
FERRULE_API SparseValue operator*(Number factor, const SparseValue& a);
/// @}
/// Of two matrices of one shape. The result has an entry wherever either has.
/// @{
FERRULE_API SparseValue operator+(const SparseValue& a, const SparseValue& b);
FERRULE_API SparseValue operator-(const SparseValue& a, const SparseValue& b);
/// @}

/// As for a dense matrix, and with a dense result. An entry that holds 0 is not counted.
/// @{
FERRULE_API Value sum(const SparseValue& a, const AxisSet& axes = {}, const ReduceOptions& options = {});
FERRULE_API Value count_nonzero(const SparseValue& a, const AxisSet& axes = {}, const ReduceOptions& options = {});
/// @}

/// The dense product with a dense matrix or vector, on either side, in time that follows the number of entries.
/// @{
FERRULE_API Value matmul(const SparseValue& a, const Value& b);
FERRULE_API Value matmul(const Value& a, const SparseValue& b);
/// @}

}  // namespace ferrule
