#include "custom/harness.hpp"
#include "support/errors.hpp"

namespace ferrule::test {
namespace {

using Scattering = GraphOnDevice;

TEST_P(Scattering, CombinesUpdatesAndDropsThoseOutOfRange) {
    const Value x = input({1, 2, 3, 4});
    const Value indices = input({1, -1, 1, 4, -5, 1}, i32);
    const Value updates = input({5, 6, 7, 100, 100, -2});
    std::vector<Value> outputs;
    for (const Combine combine : {Combine::replace, Combine::add, Combine::mul, Combine::min, Combine::max}) {
        outputs.push_back(scatter(x, indices, updates, 0, combine));
    }
    const auto results = run(outputs);
    EXPECT_THAT(results[0], are({1, -2, 3, 6}));
    EXPECT_THAT(results[1], are({1, 12, 3, 10}));
    EXPECT_THAT(results[2], are({1, -140, 3, 24}));
    EXPECT_THAT(results[3], are({1, -2, 3, 4}));
    EXPECT_THAT(results[4], are({1, 7, 3, 6}));
}

TEST_P(Scattering, ChecksEachCoordinateByItself) {
    const Value x = input(array_of({0, 0, 0, 0, 0, 0}, {2, 3}));
    const Value along = input(array_of({2, 3, -3, 1}, {2, 2}, i64));
    const Value tuples = input(array_of({0, 3, 1, -1, 0, 1}, {3, 2}, i64));
    const auto results = run({scatter_along_axis(x, along, input(array_of({1, 2, 3, 4}, {2, 2})), 1),
                              scatter_nd(x, tuples, input({1, 2, 3})), scatter(x, input({}, i64), input({1}), 1)});
    EXPECT_THAT(results[0], are({0, 0, 1, 3, 4, 0}));
    EXPECT_THAT(results[1], are({0, 3, 0, 0, 0, 2}));
    EXPECT_THAT(results[2], are({0, 0, 0, 0, 0, 0}));
}

TEST_P(Scattering, WritesARegularBlockWithoutAKernelOfItsOwn) {
    Elements tuples;
    for (const double row : {1, 3}) {
        for (const double column : {2, 3, 4}) tuples.insert(tuples.end(), {1, row, column});
    }
    const Value indices = ops::constant(graph, array_of(tuples, {2, 3, 3}, i64));
    const Value cache = input(random_whole({3, 4, 6, 2}, 0, 9));
    const Value once = scatter_nd(cache, indices, input(random_whole({2, 3, 2}, 10, 20)));
    run({scatter(once, arange(graph, 2) + 1, input(random_whole({3, 2, 6, 2}, 0, 5)), 1, Combine::add) * 2});
    EXPECT_EQ(count_steps(), 1);
}

TEST_P(Scattering, TakesConstantIndicesThatAreNotRegular) {
    const Value x = input(random_whole({7, 2}, 0, 9));
    const Value updates = input(random_whole({4, 2}, 10, 20));
    std::vector<Value> outputs;
    for (const Elements& indices : {Elements{0, 1, 1, 2}, {3, 2, 1, 0}, {0, 2, 4, 6}, {0, 2, 1, 3}, {2, 3, 5, 6}}) {
        outputs.push_back(scatter(x, ops::constant(graph, array_of(indices, {4}, i64)), updates));
    }
    run(outputs);
}

TEST_P(Scattering, SortsManyIndicesOfWhichMostAreEqual) {
    const Value x = input(random_whole({2, 70, 3}, 0, 9));
    const Value spread = input(random_whole({4500}, -80, 2000, i32));
    const Value indices = where(spread > 80, 7, spread);
    const Value updates = input(random_whole({2, 4500, 3}, -9, 9));
    run({scatter(x, indices, updates, 1, Combine::add)});
}

TEST_P(Scattering, LetsTheLastOfManyUpdatesWin) {
    run({scatter(input(random_whole({5000}, 0, 9)), input(random_whole({60}, -5040, 90, i64)) / 100,
                 input(random_whole({60}, 10, 99)))});
}

ON_EVERY_DEVICE(Scattering);

TEST(Scatter, RefusesWhatDoesNotFit) {
    Graph graph;
    const Value x = graph.input("x", f32, {4});
    const Value indices = graph.input("indices", i64, {4});
    EXPECT_ERROR(InvalidArgument, "not integers", scatter(x, x, x));
    EXPECT_ERROR(InvalidArgument, "element types differ", scatter(x, indices, indices));
    EXPECT_ERROR(InvalidArgument, "not defined", scatter(x > 0, indices, x > 0, 0, Combine::add));
}

}  // namespace
}  // namespace ferrule::test
