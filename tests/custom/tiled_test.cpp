#include "custom/harness.hpp"
#include "ferrule/cpu.hpp"
#include "support/allocations.hpp"
#include "support/errors.hpp"

namespace ferrule::test {
namespace {

using TiledKernels = GraphOnDevice;

TEST_P(TiledKernels, MultiplyMatricesAsAPlainLoopDoes) {
    constexpr int side = 8;
    const HostArray first = random_whole({19, 21}, -5, 5);
    const HostArray second = random_whole({21, 10}, -4, 4);
    const Value a = input(first, Extents{"m", "k"});
    const Value b = input(second, Extents{"k", "n"});
    const Value c = parallel_for_each({"m", "n"}, Tile{side, side}, [&](const TiledIndex& t) {
        const TileArray left(f32, {side, side});
        const TileArray right(f32, {side, side});
        Variable total = 0.0F;
        loop_over((a.extent(1) + side - 1) / side, [&](const Scalar& step) {
            left[t.local] = a[{t.global[0], (step * side) + t.local[1]}];
            right[t.local] = b[{(step * side) + t.local[0], t.global[1]}];
            barrier();
            total += sum_over(side, [&](const Scalar& k) { return left[{t.local[0], k}] * right[{k, t.local[1]}]; });
            barrier();
        });
        return total;
    });
    Elements wanted(190, 1);
    for (int i = 0; i < 190; ++i) {
        for (int k = 0; k < 21; ++k)
            wanted[i] += first.at((i / 10 * 21) + k).real() * second.at((k * 10) + (i % 10)).real();
    }
    EXPECT_THAT(run({c + 1})[0], are(wanted));
}

TEST_P(TiledKernels, SumEachTileInATree) {
    const HostArray terms = random_whole({150}, 0, 9, i32);
    const Value x = input(terms);
    const Writable totals(full(graph, i32, {3}, -1));
    parallel_for_each({150}, Tile{64}, [&](const TiledIndex& t) {
        const TileArray sums(i32, {64});
        sums[t.local] = x[t.origin[0] + t.local[0]];
        Variable reach = 32;
        loop_while([&] { return reach > 0; },
                   [&] {
                       barrier();
                       if_then(t.local[0] < reach, [&] { sums[t.local] += sums[t.local[0] + reach]; });
                       reach /= 2;
                   });
        if_then(t.local[0] == 0, [&] { totals[t.tile] = sums[0]; });
    });
    Elements wanted(3);
    for (int i = 0; i < 150; ++i) wanted[i / 64] += terms.at(i).real();
    EXPECT_THAT(run({totals.value()})[0], are(wanted));
}

TEST_P(TiledKernels, FindTheirMemoryZeroAndHarmlessOutOfRange) {
    const Value swaps = input({1, 0, 1}, boolean);
    const Value places = input({3, 2, 1, 0, 0, 99, -1, 2, 1, 4, 3, 0}, i32);
    const auto results = run(parallel_for_each({12}, Tile{4}, [&](const TiledIndex& t) {
        const TileArray numbers(i64, {4});
        const TileArray marks(boolean, {4});
        numbers[places[t.global]] = t.global[0] + 1;
        if_then(swaps[t.tile], [&] {
            marks[t.local[0] + 1] = true;
            barrier();
            const Scalar other = numbers[3 - t.local[0]];
            barrier();
            numbers[t.local] = other;
        });
        barrier();
        return std::vector<Scalar>{numbers[t.local], marks[t.local], numbers[t.local[0] + 3]};
    }));
    EXPECT_THAT(results[0], are({1, 2, 3, 4, 5, 0, 8, 0, 11, 0, 9, 12}));
    EXPECT_THAT(results[1], are({0, 1, 1, 1, 0, 0, 0, 0, 0, 1, 1, 1}));
    EXPECT_THAT(results[2], are({4, 0, 0, 0, 0, 0, 0, 0, 12, 0, 0, 0}));
}

TEST_P(TiledKernels, NameTheLimitOfADevice) {
    if (GetParam().id == "cpu") GTEST_SKIP() << "the CPU takes any tile";
    graph.output("y", parallel_for_each(graph, {8}, Tile{8}, [](const TiledIndex& t) -> Scalar {
                     return TileArray(f32, {65536})[t.local];
                 }));
    EXPECT_ERROR(Unsupported, "262144 bytes of tile memory", compile(graph, device()));
}

ON_EVERY_DEVICE(TiledKernels);

TEST(TiledKernelsOnTheCpu, AllocateNothingInARun) {
    Graph graph;
    const Value x = graph.input("x", f32, {4});
    const Writable reversed(full_like(x, 0));
    parallel_for_each({4}, Tile{2}, [&](const TiledIndex& t) {
        const TileArray pair(f32, {2});
        pair[t.local] = x[t.global];
        barrier();
        if_then(x[t.global] > 1, [&] { reversed[t.global] = pair[1 - t.local[0]]; });
    });
    graph.output("y", reversed.value());
    const Plan plan = compile(graph, cpu::open_real_time()).plan();
    std::vector<float> in{1, 2, 3, 4};
    in.resize(plan.requirements().inputs[0].bytes / sizeof(float));
    std::vector<float> out(plan.requirements().outputs[0].bytes / sizeof(float));
    Bindings bindings = plan.bind({{cpu::range(in)}, {cpu::range(out)}});
    EXPECT_EQ(count_allocations([&] { cpu::run(bindings); }), 0);
    out.resize(4);
    EXPECT_THAT(out, testing::ElementsAre(0, 1, 4, 3));
}

}  // namespace
}  // namespace ferrule::test
