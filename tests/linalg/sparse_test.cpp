#include <cmath>
#include <fstream>

#include "linalg/harness.hpp"
#include "support/temporary_folder.hpp"

namespace ferrule::test {
namespace {

using Sparse = InBothTypes;
ON_EVERY_DEVICE(Sparse);

/// [3, 4], with a row and a column of zeros.
const Numbers sparse_example{1, 0, 2, 0, 0, 0, 0, 0, 0, 3, 4, 0};

/// Also checks that the arrays are those of a valid matrix.
Numbers elements_of(const SparseMatrix& matrix) {
    SparseMatrix::from_csr(matrix.shape(), matrix.row_starts(), matrix.columns(), matrix.values());
    Numbers elements(element_count(matrix.shape()));
    for (const auto& [row, column, value] : matrix.to_triplets()) elements[(row * matrix.shape()[1]) + column] = value;
    return elements;
}

TEST_P(Sparse, IsSlicedAndTransposed) {
    check([](Expectations& e) {
        const SparseValue a = e.sparse(sparse_example, {3, 4});
        e.expect("rows", slice(a, 0, {.start = -2}), {0, 0, 0, 0, 0, 3, 4, 0});
        e.expect("columns", slice(a, 1, {.step = 2}), {1, 2, 0, 0, 0, 4});
        e.expect("transposed slice", transpose(slice(a, 1, {1, 3})), {0, 0, 3, 2, 0, 4});
    });
}

TEST_P(Sparse, IsScaledAndSummed) {
    check([](Expectations& e) {
        const SparseValue a = e.sparse(sparse_example, {3, 4});
        const SparseValue scaled = scale(a, e.dense({2, INFINITY, 0}, {3, 1}));
        e.expect("all", sum(0.5 * a), {5});
        e.expect("rows", sum(scaled, 1), {6, 0, 0});
        e.expect("columns", sum(a, 0), {1, 3, 6, 0});
        e.expect("count", count_nonzero(scaled), {2});
        e.expect("count in rows", count_nonzero(a, -1), {2, 0, 2});
        e.expect("without the spare entries", sum(slice(a, 0, {.stop = 1})), {3});
    });
}

TEST_P(Sparse, MultipliesDenseMatrices) {
    check([](Expectations& e) {
        const SparseValue a = e.sparse(sparse_example, {3, 4});
        e.expect("matrix", matmul(a, e.dense({1, 2, 3, 4, 5, 6, NAN, NAN}, {4, 2})), {11, 14, 0, 0, 29, 36});
        e.expect("on the left", matmul(e.dense({1, 5, 2, 0, 7, -1}, {2, 3}), a), {1, 6, 10, 0, 0, -3, -4, 0});
        // Rows that are longer than a block of terms.
        const SparseValue wide = e.sparse(tabulated(2, 700, [](int i, int j) { return j % (i + 2); }), {2, 700});
        e.expect("vector", matmul(wide, e.dense(Numbers(700, 2), {700})), {700, 1398});
    });
    EXPECT_EQ(device().statistics().sparse_conversions, 0);
}

TEST_P(Sparse, RowStartsOutsideTheEntriesAreHeldToThem) {
    Graph graph;
    const Value starts = graph.input("starts", i64, {3});
    const Value columns = graph.input("columns", i32, {3});
    const SparseValue a({2, 3}, starts, columns, graph.input("values", f32, {3}));
    graph.output("sums", sum(a, 1));
    graph.output("dense", to_dense(a));
    constexpr std::int64_t far = std::int64_t{1} << 60;
    const std::vector<Tensor> results = compile(graph, device())(Tensor::from(std::vector<std::int64_t>{-far, 1, far}),
                                                                 Tensor::from(std::vector<std::int32_t>{2, 0, 1}),
                                                                 Tensor::from(std::vector<float>{5, 6, 7}));
    EXPECT_THAT(results[0].to_doubles(), close_to({5, 13}));
    EXPECT_THAT(results[1].to_doubles(), close_to({0, 0, 5, 6, 7, 0}));
}

TEST_P(Sparse, GivesSparseResultsOfNamedShapes) {
    Graph graph;
    const SparseValue a = sparse_input(graph, "a", f64, {"rows", "columns"});
    const SparseValue b = sparse_input(graph, "b", f64, {"height", "width"});
    sparse_output(graph, "difference", slice(a, 0, {.step = 2}) - b);
    const Program program = compile(graph, device());
    const auto matrix = [](const Numbers& elements, std::int64_t rows) {
        return SparseMatrix::from_dense(Tensor::from(elements).reshape({rows, -1}));
    };
    const auto run = [&](const SparseMatrix& first, const SparseMatrix& second) {
        return elements_of(SparseMatrix::from_results(program(call_inputs(first, second))));
    };
    EXPECT_THAT(run(matrix({1, 0, 2, 7, 7, 7, 0, 3, 4}, 3), matrix({1, 5, 0, 6, 0, 9}, 2)),
                close_to({0, -5, 2, -6, 3, -5}));
    EXPECT_THAT(run(matrix({0, 0}, 1), matrix({0, 0}, 1)), close_to({0, 0}));
    EXPECT_THROW(run(matrix({1, 2}, 1), matrix({1, 2, 3}, 1)), InvalidArgument);
}

TEST_P(Sparse, MayHaveNoEntries) {
    Expectations e(f32);
    const SparseValue a = e.sparse(Numbers(6), {2, 3});
    e.expect("dense", transpose(a), Numbers(6));
    e.expect("sum", sum(a), {0});
    e.expect("product", matmul(a, e.dense({1, 2, 3}, {3})), {0, 0});
    e.expect("no rows", slice(a, 0, {1, 1}), {});
    e.check(device());
}

TEST_P(Sparse, IsMadeDenseForADenseOperatorAndCounted) {
    check([](Expectations& e) {
        const SparseValue images = e.sparse(sparse_example, {3, 4});
        e.expect("conv", conv(reshape(images, {3, 1, 2, 2}), e.dense({1, 10}, {1, 1, 1, 2})), {1, 2, 0, 0, 30, 4});
        e.expect("plus", slice(images, 0, {.stop = 1}) + 1, {2, 1, 3, 1});
    });
    EXPECT_EQ(device().statistics().sparse_conversions, 4);
    EXPECT_EQ(device().statistics().bytes_made_dense, (12 + 4) * (4 + 8));
}

TEST_P(Sparse, ItsDenseFormCountsAgainstTheBudget) {
    constexpr std::size_t dense_bytes = 4 * 128 * 128;
    Graph graph;
    graph.output("peak", max(sparse_input(graph, "a", f32, {128, 128})));
    const auto inputs = SparseMatrix::from_triplets(f32, {128, 128}, {{5, 7, 3}}).tensors();
    const auto run = [&](std::size_t budget) { return compile(graph, device(), {.memory_budget = budget})(inputs)[0]; };
    EXPECT_THAT(run(dense_bytes + 4096).to_doubles(), close_to({3}));
    EXPECT_THROW(run(dense_bytes - 1), OverBudget);
    EXPECT_EQ(device().statistics().bytes_made_dense, dense_bytes);
}

TEST(SparseMatrices, AddTripletsThatMeet) {
    const auto matrix = SparseMatrix::from_triplets(f32, {2, 3}, {{1, 2, 5}, {0, 2, 1}, {1, 0, 2}, {1, 2, -1}});
    EXPECT_THAT(elements_of(matrix), close_to({0, 0, 1, 2, 0, 4}));
    EXPECT_EQ(matrix.values().size(), 3);
}

TEST(SparseMatrices, RefuseWhatIsNoMatrix) {
    EXPECT_ERROR(InvalidArgument, "row 2 and column 0", SparseMatrix::from_triplets(f32, {2, 3}, {{2, 0, 1}}));
    EXPECT_ERROR(InvalidArgument, "not i32", SparseMatrix::from_dense(Tensor::zeros(i32, {2, 2})));
    const auto from_csr = [](std::vector<std::int64_t> starts, std::vector<std::int32_t> columns) {
        return SparseMatrix::from_csr({2, 3}, Tensor::from(std::move(starts)), Tensor::from(std::move(columns)),
                                      Tensor::zeros(f32, {2}));
    };
    EXPECT_ERROR(InvalidArgument, "must be i64 [3]", from_csr({0, 2}, {0, 1}));
    EXPECT_ERROR(InvalidArgument, "row 1 runs from entry 1 to 3", from_csr({0, 1, 3}, {0, 1}));
    EXPECT_ERROR(InvalidArgument, "columns of row 0 must rise", from_csr({0, 2, 2}, {1, 1}));
    EXPECT_ERROR(InvalidArgument, "stay below 3", from_csr({0, 1, 2}, {0, 3}));
    EXPECT_ERROR(InvalidArgument, "no sparse matrix starts", SparseMatrix::from_results({Tensor::zeros(f32, {1})}));

    Graph graph;
    const SparseValue a = sparse_input(graph, "a", f32, {2, 3});
    EXPECT_ERROR(InvalidArgument, "inner extents are 3 and 2", matmul(a, graph.input("b", f32, {2})));
    EXPECT_ERROR(InvalidArgument, "must be positive", slice(a, 0, {.step = -1}));
}

Numbers read_market(const std::string& text) {
    const TemporaryFolder folder;
    std::ofstream(folder.path() / "a.mtx", std::ios::binary) << text;
    return elements_of(load_matrix_market(folder.path() / "a.mtx"));
}

TEST(MatrixMarket, ReadsEachForm) {
    const std::string banner = "%%MatrixMarket matrix ";
    EXPECT_THAT(read_market("\ufeff%%matrixmarket MATRIX Coordinate Real General\r\n% note\r\n\r\n 2 3\t2\r\n"
                            "2 3 +1.5e1\r\n1 1 -2"),
                close_to({-2, 0, 0, 0, 0, 15}));
    EXPECT_THAT(read_market(banner + "coordinate pattern symmetric\n2 2 2\n2 1\n2 2\n"), close_to({0, 1, 1, 1}));
    EXPECT_THAT(read_market(banner + "coordinate integer skew-symmetric\n2 2 1\n2 1 3\n"), close_to({0, -3, 3, 0}));
    EXPECT_THAT(read_market(banner + "array real general\n2 2\n1\n2\n0\n4\n"), close_to({1, 0, 2, 4}));
    EXPECT_THAT(read_market(banner + "array real symmetric\n2 2\n1\n2\n3\n"), close_to({1, 2, 2, 3}));
}

TEST(MatrixMarket, NamesTheFault) {
    const std::string general = "%%MatrixMarket matrix coordinate real general\n";
    EXPECT_ERROR(FileError, "does not start with", read_market(""));
    EXPECT_ERROR(FileError, "ends after 1 of its 2", read_market(general + "2 2 2\n1 1 1\n"));
    EXPECT_ERROR(FileError, "line 4: there are more", read_market(general + "2 2 1\n1 1 1\n2 2 1\n"));
    EXPECT_ERROR(FileError, "line 3: '0' is not a whole number from 1 to 2", read_market(general + "2 2 1\n0 1 1\n"));
    EXPECT_ERROR(FileError, "line 3: '1,5' is not a number", read_market(general + "2 2 1\n1 1 1,5\n"));
    EXPECT_ERROR(FileError, "only one triangle",
                 read_market("%%MatrixMarket matrix coordinate real symmetric\n2 2 2\n2 1 1\n1 2 1\n"));
    EXPECT_ERROR(Unsupported, "complex", read_market("%%MatrixMarket matrix coordinate complex hermitian\n"));
}

}  // namespace
}  // namespace ferrule::test
