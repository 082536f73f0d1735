// Indices that come from data, at their wildest. `run` puts guards and poison around every tensor.

#include "custom/harness.hpp"

namespace ferrule::test {
namespace {

using WildIndices = GraphOnDevice;
ON_EVERY_DEVICE(WildIndices);

// The low 32 bits of 2^32 + 1 are in range, and a kernel this small does its index arithmetic in 32 bits.
constexpr double wraps_to_one = 4294967297;

TEST_P(WildIndices, AreClampedOnEachAxisOfAGather) {
    const Value x = input(array_of({1, 2, 3, 4, 5, 6, 7, 8, 9}, {3, 3}));
    const Value along = input(array_of({9e18, -9e18, wraps_to_one}, {3, 1}, i64));
    const Value tuples = input(array_of({0, 9e18, 2, -9e18, wraps_to_one, 1, -wraps_to_one, 1}, {4, 2}, i64));
    const auto results = run({take_along_axis(x, along, 1), gather_nd(x, tuples)});
    EXPECT_THAT(results[0], are({3, 4, 9}));
    EXPECT_THAT(results[1], are({3, 7, 8, 2}));
}

TEST_P(WildIndices, AreClampedInTheLoadHookOfAProduct) {
    const Value table = input(array_of({1, 2, 3, 4, 5, 6}, {3, 2}));
    const Value rows = take(table, input({9e18, -9e18, wraps_to_one, 1}, i64));
    EXPECT_THAT(run({matmul(rows, input(array_of({1, 0, 10, 1}, {2, 2})))})[0], are({65, 6, 21, 2, 65, 6, 43, 4}));
}

TEST_P(WildIndices, AreDroppedByAScatter) {
    const Value indices = input({9e18, -9e18, wraps_to_one, -wraps_to_one, 2}, i64);
    EXPECT_THAT(run({scatter(input({1, 2, 3}), indices, input({10, 20, 30, 40, 50}), 0, Combine::add)})[0],
                are({1, 2, 53}));
}

TEST_P(WildIndices, LeadNowhereInASparseMatrixThatNobodyHasChecked) {
    const SparseValue a({2, 3}, input({-40, 2, 40}, i64), input({2147483647, 1, -2147483648, 2}, i32),
                        input({1, 2, 3, 4}));
    const auto results = run({matmul(a, input({1, 10, 100})), to_dense(a)});
    EXPECT_THAT(results[0], are({20, 400}));
    EXPECT_THAT(results[1], are({0, 2, 0, 0, 0, 4}));
}

}  // namespace
}  // namespace ferrule::test
