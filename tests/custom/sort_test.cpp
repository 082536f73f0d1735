#include <limits>

#include "custom/harness.hpp"
#include "support/errors.hpp"

namespace ferrule::test {
namespace {

constexpr double nan = std::numeric_limits<double>::quiet_NaN();
constexpr double infinity = std::numeric_limits<double>::infinity();

using Sorting = GraphOnDevice;

TEST_P(Sorting, IsStableAndTakesNanForTheLargest) {
    const Value x = input({3, nan, 0.0, infinity, 3, -0.0, nan, -1});
    const auto results = run({argsort(x), argsort(x, 0, {.descending = true}), sort(x)});
    EXPECT_THAT(results[0], are({7, 2, 5, 0, 4, 3, 1, 6}));
    EXPECT_THAT(results[1], are({1, 6, 3, 0, 4, 2, 5, 7}));
    EXPECT_THAT(results[2], are({-1, 0, 0, 3, 3, infinity, nan, nan}));
}

TEST_P(Sorting, TakesTheTopOfEitherEnd) {
    const Value x = input(array_of({5, 1, 9, 1, 2, 8, 7, 8}, {4, 2}, i8), Extents{"n", 2});
    const TopKResult largest = top_k(x, 2, 0);
    const auto results = run({largest.values, largest.indices, top_k(x, x.extent(0) - 3, 0, {.smallest = true}).indices,
                              top_k(x, 0, 0).values});
    EXPECT_THAT(results[0], are({9, 8, 7, 8}));
    EXPECT_THAT(results[1], are({1, 2, 3, 3}));
    EXPECT_THAT(results[2], are({2, 0}));
    EXPECT_THAT(results[3], are({}));
}

TEST_P(Sorting, OrdersEveryKindOfElement) {
    std::vector<Value> outputs;
    for (const DType type : {boolean, u8, i64, f16})
        outputs.push_back(argsort(input(random_whole({2, 9, 3}, 0, 5, type)), 1));
    run(outputs);
}

TEST_P(Sorting, MergesLongRows) {
    const Value x = input(random_whole({30, 130}, -20, 20));
    run({argsort(x), top_k(x, 40).indices});
}

TEST_P(Sorting, FindsAFewAmongManyWithTies) {
    const Value x = input(random_whole({2, 530}, 0, 90, u32));
    run({top_k(x, 5).indices, top_k(x, 1).indices, top_k(x / 100, 5).indices});
}

TEST_P(Sorting, TellsApartWideKeysThatDifferInOneHalf) {
    const Value numbers = input({0x1p32, 1, -0x1p32, -1, 0x1p32 + 1, 0, -0x1p63}, i64);
    const Value reals = input({1 + 0x1p-52, -nan, 1, -1, -1 - 0x1p-52, 0x1p-1074, -0.0}, f64);
    const auto results = run({argsort(numbers), top_k(reals, 6).indices});
    EXPECT_THAT(results[0], are({6, 2, 3, 5, 1, 0, 4}));
    EXPECT_THAT(results[1], are({1, 0, 2, 5, 6, 3}));
}

ON_EVERY_DEVICE(Sorting);

TEST(TopK, RefusesMoreElementsThanThereAre) {
    Graph graph;
    EXPECT_ERROR(InvalidArgument, "fewer elements", top_k(graph.input("x", f32, {3}), 4));
}

}  // namespace
}  // namespace ferrule::test
