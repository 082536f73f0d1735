#include <cmath>

#include "linalg/harness.hpp"

namespace ferrule::test {
namespace {

using Matrices = InBothTypes;
ON_EVERY_DEVICE(Matrices);

TEST_P(Matrices, ComputeElementByElement) {
    check([](Expectations& e) {
        const Value a = e.dense({1, 4, 9, 16, 0, 25}, {2, 3});
        const Value b = e.dense({2, 4, 3, -1, 1, 5}, {2, 3});
        const Value row = e.dense({1, 2, 4}, {3});
        e.expect("arithmetic", ((a + b) * 2) - (a / row), {5, 14, 21.75, 14, 2, 53.75});
        e.expect("functions", exp(log(sqrt(a) + 1)), {2, 3, 4, 5, 1, 6}, 32);
        e.expect("comparisons", (a > b) | (a == 4), {0, 1, 1, 1, 0, 1});
        e.expect("axpy", axpy(-2, b, a), {-3, -4, 3, 18, -2, 15});
    });
}

TEST_P(Matrices, ApplyABiasByChannel) {
    check([](Expectations& e) {
        const Value x = e.dense({1, 2, 3, 4, 5, 6, 7, 8}, {2, 4});
        e.expect("add", bias_add(x, e.dense({10, 20}, {2})), {11, 12, 23, 24, 15, 16, 27, 28});
        e.expect("multiply", bias_multiply(reshape(x, {2, 2, 1, 2}), e.dense({2, -1}, {2, 1})),
                 {2, 4, -3, -4, 10, 12, -7, -8});
    });
}

TEST_P(Matrices, AreBoundSlicedAndTransposed) {
    check([](Expectations& e) {
        const Value a = e.dense({1, 2, 3, 4, 5, 6}, {2, 3});
        e.expect("rows", concat({a, e.dense({7, 8, 9}, {1, 3})}, 0), {1, 2, 3, 4, 5, 6, 7, 8, 9});
        e.expect("columns", concat({a, e.dense({7, 8}, {2, 1})}, 1), {1, 2, 3, 7, 4, 5, 6, 8});
        e.expect("slice", slice(slice(a, 0, {1}), 1, {0, 2}), {4, 5});
        e.expect("transpose", transpose(a), {1, 4, 2, 5, 3, 6});
    });
}

TEST_P(Matrices, AreSummarisedOverRowsColumnsOrAll) {
    check([](Expectations& e) {
        const Value a = e.dense({1, 0, 5, -3, 0, 9}, {2, 3});
        using Reduction = Value (*)(const Value&, const AxisSet&, const ReduceOptions&);
        // Over axis 0, over axis 1, and over both.
        const auto expect = [&](const std::string& name, Reduction reduce, const Numbers& wanted) {
            e.expect(name, concat({reduce(a, 0, {}), reduce(a, 1, {}), flatten(reduce(a, {}, {true}))}, 0), wanted, 64);
        };
        expect("sum", sum, {-2, 0, 14, 6, 6, 12});
        expect("squares", sum_of_squares, {10, 0, 106, 26, 90, 116});
        expect("mean", mean, {-1, 0, 7, 2, 2, 2});
        expect("variance", variance, {4, 0, 4, 14.0 / 3, 26, 92.0 / 6});
        expect("sample variance", sample_variance, {8, 0, 8, 7, 39, 92.0 / 5});
        expect("min", min, {-3, 0, 5, 0, -3, -3});
        expect("max", max, {1, 0, 9, 5, 9, 9});
        expect("count", count_nonzero, {2, 0, 2, 2, 2, 4});
    });
}

TEST_P(Matrices, HaveGramMatrices) {
    for (const auto& [dtype, columns] : {std::pair(f32, 3), {f32, 520}, {f64, 3}, {f64, 27}}) {
        const auto element = [](int i, int j) { return (((i * 7) + (j * j)) % 11) - 5; };
        Expectations e(dtype);
        const Value x = e.dense(tabulated(2, columns, element), {2, columns});
        e.expect("XtX", gram(x), tabulated(columns, columns, [&](int i, int j) {
                     return (element(0, i) * element(0, j)) + (element(1, i) * element(1, j));
                 }));
        if (columns == 3) e.expect("XXt", gram(transpose(x)), {42, -17, -17, 38});
        e.check(device());
    }
}

TEST_P(Matrices, SolveSystems) {
    check([](Expectations& e) {
        // The first has a zero where elimination would start, and the second rows of very different scales.
        const Value a =
            e.dense({0, 2, 1, 1, 1, 0, 3, 0, -1, 0x1p40, 0x1p40, 0, 0x1p-40, 0x1p-39, 0, 0, 1, 1}, {2, 3, 3});
        const Value b = e.dense({7, 0, 3, 1, 0, 3, 0x3p40, 0x1p40, 0x5p-40, 0x1p-40, 5, 0}, {2, 3, 2});
        e.expect("batch", solve(a, b), {1, 1, 2, 0, 3, 0, 1, 1, 2, 0, 3, 0}, 64);
    });
}

TEST_P(Matrices, SolveLeastSquaresAndMarkEqualColumns) {
    check([](Expectations& e) {
        const Value a = e.dense({1, 0, 1, 1, 1, 2, 1, 3, 0.1, 0.1, 0.7, 0.7, -0.3, -0.3, 1.9, 1.9}, {2, 4, 2});
        e.expect("line", least_squares(a, e.dense({1, 3, 4, 8}, {4})), {0.7, 2.2, NAN, NAN}, 32);
    });
}

TEST_P(Matrices, SolveLeastSquaresForANamedNumberOfRows) {
    Graph graph;
    const Value a = graph.input("a", f64, {"rows", 2});
    graph.output("x", least_squares(a, graph.input("b", f64, {"rows"})));
    const Tensor x =
        compile(graph, device())(Tensor::from(Numbers{1, 2, 3, 4}, {2, 2}), Tensor::from(Numbers{5, 11}))[0];
    EXPECT_THAT(x.to_doubles(), close_to({1, 2}, 1e-14));
}

/// Every pass of a convolution and of pooling, for two images of 2 x 3 x 3 and two filters of 2 x 2 x 2.
std::pair<Plan, std::vector<Tensor>> run_image_passes(const Device& device, DType dtype, bool as_matrices) {
    Graph graph;
    std::vector<Tensor> tensors;
    const auto input = [&](const std::string& name, int side) {
        const Shape shape = as_matrices ? Shape{2, 2 * side * side} : Shape{2, 2, side, side};
        const auto element = [&](int i, int j) { return ((i * 5) + (j * j) + std::ssize(tensors)) % 7; };
        tensors.push_back(tensor_of(dtype, tabulated(2, 2 * side * side, element), shape));
        return reshape(graph.input(name, dtype, {shape.begin(), shape.end()}), {2, 2, side, side});
    };
    const Value images = input("images", 3);
    const Value filters = input("filters", 2);
    const Value gradient = input("gradient", 2);
    const PoolOptions pool{.window = {2, 2}, .strides = {1}};
    for (const Value& y : {conv(images, filters), conv_input_gradient(gradient, filters, images.shape()),
                           conv_filter_gradient(gradient, images, {2, 2}), max_pool(images, pool),
                           max_pool_gradient(gradient, images, pool), average_pool(images, pool),
                           average_pool_gradient(gradient, images.shape(), pool)}) {
        graph.output(std::to_string(graph.outputs().size()), as_matrices ? flatten(y, 1) : y);
    }
    const Program program = compile(graph, device, {.reproducible = true});
    return {program.plan(), program(tensors)};
}

TEST_P(Matrices, ServeAsImagesAndFiltersWithoutACopy) {
    for (const DType dtype : {f32, f64}) {
        const auto [plan, results] = run_image_passes(device(), dtype, true);
        const auto [plain_plan, wanted] = run_image_passes(device(), dtype, false);
        EXPECT_LE(plan.kernel_count(), plain_plan.kernel_count());
        EXPECT_LE(plan.temporary_bytes(), plain_plan.temporary_bytes());
        for (std::size_t i = 0; i < results.size(); ++i)
            EXPECT_EQ(results[i].to_doubles(), wanted[i].to_doubles()) << i;
        EXPECT_EQ(results[0].to_doubles()[0], 49);
    }
}

TEST(MatrixErrors, NameTheShapes) {
    Graph graph;
    const Value tall = graph.input("tall", f32, {4, 2});
    const Value three = graph.input("three", f32, {3});
    EXPECT_ERROR(InvalidArgument, "[4, 2] is not square", solve(tall, tall));
    EXPECT_ERROR(InvalidArgument, "[2, 4] has fewer rows", least_squares(transpose(tall), transpose(tall)));
    EXPECT_ERROR(InvalidArgument, "differ in their number of rows", least_squares(tall, three));
    EXPECT_ERROR(InvalidArgument, "not f32 or f64", solve(cast(tall, i32), three));
    EXPECT_ERROR(InvalidArgument, "bias_add", bias_add(tall, three));
    EXPECT_ERROR(InvalidArgument, "not one number for each channel", bias_add(tall, tall));
}

}  // namespace
}  // namespace ferrule::test
