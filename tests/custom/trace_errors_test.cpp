#include <optional>
#include <type_traits>

#include "ferrule/ferrule.hpp"
#include "support/errors.hpp"

namespace ferrule::test {
namespace {

static_assert(!std::is_constructible_v<bool, Scalar>, "C++'s `if` cannot wait for a kernel to run");
static_assert(!std::is_constructible_v<bool, Variable>);
static_assert(!std::is_assignable_v<Scalar, Scalar>, "`value[i] = x` would store nothing");
static_assert(!std::is_convertible_v<TileArray::Cell&, Scalar>, "a cell that is kept would load too late");

class Tracing : public testing::Test {
protected:
    void trace(const std::function<void(const Index&)>& body) {
        parallel_for_each({8}, [&](const Index& i) {
            body(i);
            return x[i];
        });
    }

    void trace_tiled(const std::function<void(const TiledIndex&)>& body) {
        parallel_for_each({8}, Tile{4}, [&](const TiledIndex& t) {
            body(t);
            return x[t.global];
        });
    }

    Graph graph;
    Value x = graph.input("x", f32, {8});
};

TEST_F(Tracing, RefusesABarrierThatSomePointsCouldMiss) {
    const auto refused = [&](const std::function<void(const TiledIndex&)>& body) {
        EXPECT_ERROR(InvalidArgument, "can differ between the points of a tile", trace_tiled(body));
    };
    refused([&](const TiledIndex& t) { if_then(t.local[0] < 2, barrier); });
    refused([&](const TiledIndex& t) { if_then_else(x[t.global] > 0, [] {}, barrier); });
    refused([&](const TiledIndex& t) { loop_over(t.local[0], [](const Scalar& /*k*/) { barrier(); }); });
    refused([&](const TiledIndex& /*t*/) { if_then(TileArray(boolean, {1})[0], barrier); });
    refused([&](const TiledIndex& t) {
        Variable goes_on = true;
        loop_while([&]() -> Scalar { return goes_on; },
                   [&] {
                       barrier();
                       if_then(t.local[0] == 0, [&] { goes_on = false; });
                   });
    });
    EXPECT_NO_THROW(trace_tiled([&](const TiledIndex& t) { if_then(x[t.origin] > 0, barrier); }));
}

TEST_F(Tracing, RefusesAScalarOutsideItsScope) {
    std::optional<Scalar> kept;
    EXPECT_ERROR(InvalidArgument, "outside the condition or loop", trace([&](const Index& i) {
                     if_then(i[0] > 0, [&] { kept = x[i]; });
                     abs(kept.value());
                 }));
    EXPECT_ERROR(InvalidArgument, "used in another", trace([&](const Index& /*i*/) { abs(kept.value()); }));
    EXPECT_ERROR(InvalidArgument, "only inside the lambda", x[0]);
}

TEST_F(Tracing, NamesTypesThatDoNotFit) {
    const auto refused = [&](const std::string& text, const std::function<void(const Index&)>& body) {
        EXPECT_ERROR(InvalidArgument, text, trace(body));
    };
    refused("operator + of scalars of f32 and i64", [&](const Index& i) { x[i] + i[0]; });
    refused("sqrt is not defined for scalars of i64", [&](const Index& i) { sqrt(i[0]); });
    refused("0.5 is not a value of i64", [&](const Index& i) { i[0] * 0.5; });
    refused("a coordinate must be an integer, but is f32", [&](const Index& i) { x[x[i]]; });
    refused("2 coordinates does not fit 1 axes", [&](const Index& i) { x[{i[0], 0}]; });
    refused("a condition must be", [&](const Index& i) { if_then(x[i], [] {}); });
    refused("this variable must be i64, but the scalar is f32", [&](const Index& i) { Variable(0) = x[i]; });
    refused("needs the tiled form", [&](const Index& /*i*/) { barrier(); });
    refused("different graphs", [&](const Index& i) {
        x[i];
        Graph().input("other", f32, {8})[i];
    });
}

TEST_F(Tracing, RefusesAKernelThatCannotRun) {
    const auto position = [](const TiledIndex& t) { return t.global[0]; };
    EXPECT_ERROR(InvalidArgument, "needs its graph", parallel_for_each({8}, Tile{4}, position));
    EXPECT_ERROR(InvalidArgument, "does not fit the space", parallel_for_each(graph, {8}, Tile{4, 4}, position));
    EXPECT_ERROR(InvalidArgument, "1 to 1024 points", parallel_for_each(graph, {8, 8}, Tile{64, 64}, position));
    EXPECT_ERROR(InvalidArgument, "must return a scalar", parallel_for_each({8}, [&](const Index& i) { x[i]; }));
}

}  // namespace
}  // namespace ferrule::test
