#include <limits>

#include "custom/harness.hpp"

namespace ferrule::test {
namespace {

using Kernels = GraphOnDevice;

/// The same value by way of a variable, which makes its kernel a structured one.
Scalar through_variable(const Scalar& x) {
    return Variable(x);
}

TEST_P(Kernels, FilterAsAPlainLoopDoesInOneKernel) {
    const HostArray signal = random_whole({363}, -9, 9);
    const HostArray weights = random_whole({64}, -3, 3);
    const Value x = input(signal);
    const Value taps = input(weights);
    const Extent n = x.extent(0) - 63;
    const Value doubled = x * 2;
    const Value y = parallel_for_each({n}, [&](const Index& i) {
        return sum_over(taps.extent(0), [&](const Scalar& k) { return taps[k] * doubled[i[0] + k]; });
    });
    Elements wanted(300, 1);
    for (int i = 0; i < 300; ++i) {
        for (int k = 0; k < 64; ++k) wanted[i] += weights.at(k).real() * 2 * signal.at(i + k).real();
    }
    EXPECT_THAT(run({y + 1})[0], are(wanted));
    EXPECT_EQ(count_steps(), 1);
}

TEST_P(Kernels, BecomeContractionsWhereTheyAreLargeSumsOfProducts) {
    const Value x = input(random_whole({2100, 2}, -9, 9));
    const Value taps = input(random_whole({128}, -3, 3));
    const Value a = input(random_whole({2, 40, 90}, -4, 4));
    const Value filtered = parallel_for_each({1030, 2}, [&](const Index& i) {
        return sum_over(128, [&](const Scalar& k) { return taps[k] * x[{(i[0] * 2) - (k * 3) + 50, i[1]}]; });
    });
    const Value products = parallel_for_each({39, 2, 41}, [&](const Index& i) {
        return sum_over(90, [&](const Scalar& k) { return a[{i[1], i[2], k}] * abs(a[{i[1], i[0] + 1, 89 - k}]); });
    });
    run({filtered, products});
    for (const StepInfo& step : compile(graph, device(), {.reproducible = true}).plan().steps()) {
        EXPECT_THAT(step.summary, testing::Not(testing::HasSubstr("reduce")));
    }
}

TEST_P(Kernels, JoinTheStoreHookOfAProduct) {
    const Value product = matmul(input(random_whole({5, 8}, -3, 3)), input(random_whole({8, 8}, -2, 2)));
    run({product * 2 + parallel_for_each({5, 8}, [&](const Index& i) { return product[i] + cast(i[0] - i[1], f32); })});
    const std::vector<StepInfo> steps = compile(graph, device(), {.reproducible = true}).plan().steps();
    EXPECT_THAT(steps.back().sources, testing::IsSupersetOf({"matmul", "parallel_for_each"}));
}

TEST_P(Kernels, LoadZeroOutOfRange) {
    constexpr auto highest = std::numeric_limits<std::int64_t>::max();
    const Value x = input(array_of({1, 2, 3, 4, 5, 6}, {2, 3}));
    const Value places = input({-1, 0, 2, 3, 9e18, -9e18}, i64);
    const Value nothing = input({});
    std::vector<Value> outputs;
    for (const auto wrap : {+[](const Scalar& value) { return value; }, through_variable}) {
        const std::vector<Value> results = parallel_for_each({6}, [&](const Index& i) {
            return std::vector{wrap(x[{1, places[i]}]), x[{1, i[0] - 1}], x[{cast(places[i], u64), 1}],
                               nothing[i] + x[{0, i[0] + highest}]};
        });
        outputs.insert(outputs.end(), results.begin(), results.end());
    }
    const auto results = run(outputs);
    for (const std::size_t first : {0, 4}) {
        EXPECT_THAT(results[first], are({0, 4, 6, 0, 0, 0}));
        EXPECT_THAT(results[first + 1], are({0, 4, 5, 6, 0, 0}));
        EXPECT_THAT(results[first + 2], are({0, 2, 0, 0, 0, 0}));
        EXPECT_THAT(results[first + 3], are({0, 0, 0, 0, 0, 0}));
    }
}

TEST_P(Kernels, ComputeAsTheOperatorsDo) {
    const Value bytes = input(random_whole({4, 7}, 100, 255, u8));
    const Value halves = input(random_whole({7, 4}, -8, 8, f16));
    std::vector<Value> outputs;
    for (const auto wrap : {+[](const Scalar& value) { return value; }, through_variable}) {
        const std::vector<Value> results = parallel_for_each({4, 7}, [&](const Index& i) {
            const Scalar turned = halves[{i[1], i[0]}];
            const Scalar mixed = ((i[1] - 3) / 2) + ((i[1] - 3) % 2) + (i[0] / 3) + (i[0] * i[1]) + (i[1] << 2);
            return std::vector{wrap(bytes[i] + bytes[i]) / 3, where(i[0] < i[1] && i[1] != 5, abs(turned), 0.5),
                               !(turned > 0) || i[0] == 2, mixed, max_over(3, [&](const Scalar& k) {
                                   return min_over(2, [&](const Scalar& j) { return halves[{i[1] + k, j}]; });
                               })};
        });
        outputs.insert(outputs.end(), results.begin(), results.end());
    }
    run(outputs);
}

TEST_P(Kernels, CompareAnIndexWithAConstant) {
    const auto results = run(parallel_for_each(graph, {4}, [&](const Index& i) {
        const Variable limit = 2;
        return std::vector{limit <= i[0], i[0] < limit, abs(i[0] - 2), (i[0] - 2) >> 64};
    }));
    EXPECT_THAT(results[0], are({0, 0, 1, 1}));
    EXPECT_THAT(results[1], are({1, 1, 0, 0}));
    EXPECT_THAT(results[2], are({2, 1, 0, 1}));
    EXPECT_THAT(results[3], are({-1, -1, 0, 0}));
}

TEST_P(Kernels, LoopForAsLongAsEachPointNeeds) {
    const Value steps = parallel_for_each(graph, {3, 401}, [&](const Index& i) {
        Variable n = (i[0] * 401) + i[1] + 1;
        Variable count = 0;
        loop_while([&] { return n != 1; },
                   [&] {
                       if_then_else(n % 2 == 0, [&] { n /= 2; }, [&] { n = (n * 3) + 1; });
                       count += 1;
                   });
        return count;
    });
    Elements wanted(1203);
    for (int start = 1; start <= 1203; ++start) {
        for (int n = start; n != 1; n = n % 2 == 0 ? n / 2 : (3 * n) + 1) ++wanted[start - 1];
    }
    EXPECT_THAT(run({steps})[0], are(wanted));
}

TEST_P(Kernels, KeepAValueWhileItsVariableChanges) {
    const Value counts = input({0, 1, 2, 10, -3}, i32);
    const auto results = run(parallel_for_each({5}, [&](const Index& i) {
        Variable a = 0;
        Variable b = 1;
        const Scalar first = b;
        loop_over(counts[i], [&](const Scalar& /*k*/) {
            const Scalar old = a;
            a = b;
            b += old;
        });
        return std::vector<Scalar>{a, first, sum_over(counts[i], [](const Scalar& k) { return cast(k, f32); })};
    }));
    EXPECT_THAT(results[0], are({0, 1, 1, 55, 0}));
    EXPECT_THAT(results[1], are({1, 1, 1, 1, 1}));
    EXPECT_THAT(results[2], are({0, 0, 1, 45, 0}));
}

TEST_P(Kernels, StoreWhereTheyLikeAndNowhereOutOfRange) {
    const Value places = input({4, -1, 0, 5, 1e12, 2}, i64);
    const Value x = input({1, 2, 3, 4, 5, -6});
    const Writable out(input({10, 20, 30, 40, 50}) + 1);
    const Writable flags(full(graph, boolean, {2, 3}, false));
    const Writable unused(full(graph, f32, {3}, 0));
    parallel_for_each({6}, [&](const Index& i) {
        if_then(x[i] > 0, [&] { out[places[i]] = x[i]; });
        flags[{1, i[0] - 1}] = x[i] > 2;
        unused[i] = 1;
    });
    const Value before = out.value();
    parallel_for_each({}, [&](const Index& /*none*/) { out[1] = before[0] + before[1]; });
    const auto results = run({before * 2, out.value(), flags.value()});
    EXPECT_THAT(results[0], are({6, 42, 62, 82, 2}));
    EXPECT_THAT(results[1], are({3, 24, 31, 41, 1}));
    EXPECT_THAT(results[2], are({0, 0, 0, 0, 1, 1}));
}

TEST_P(Kernels, TakeTheirNeighboursIntoLoadsAndStores) {
    const Value x = transpose(abs(input(random_whole({9, 5}, -9, 9))));
    const Value y = parallel_for_each(x.shape(), [&](const Index& i) {
        Variable total = 0.0F;
        loop_over(i[1], [&](const Scalar& k) { total += x[{i[0], k}]; });
        return total;
    });
    run({transpose(maximum(y - x, 3)), y});
    EXPECT_EQ(count_steps(), 1);
}

TEST_P(Kernels, RunOverNothing) {
    const Value x = input(array_of({}, {0}), Extents{"n"});
    const Writable out(input({1, 2}));
    const Value y = parallel_for_each({x.extent(0)}, [&](const Index& i) {
        out[i] = 5;
        return x[i];
    });
    const Value none = parallel_for_each({2}, [&](const Index& /*i*/) {
        return sum_over(x.extent(0), [&](const Scalar& k) { return x[k]; }) + x.extent(0);
    });
    const auto results = run({y, out.value(), none});
    EXPECT_THAT(results[0], are({}));
    EXPECT_THAT(results[1], are({1, 2}));
    EXPECT_THAT(results[2], are({0, 0}));
}

TEST_P(Kernels, AreTracedOnceForEveryShape) {
    const Value x = graph.input("x", f32, {"n"});
    graph.output("y",
                 parallel_for_each({"n"}, [&](const Index& i) { return x[x.extent(0) - 1 - i[0]] * x.extent(0); }));
    const Program program = compile(graph, device());
    EXPECT_THAT(program(Tensor::from<float>({1, 2, 3}))[0].to_doubles(), are({9, 6, 3}));
    EXPECT_THAT(program(Tensor::from<float>({4, 5}))[0].to_doubles(), are({10, 8}));
}

TEST_P(Kernels, NeverStoreTheTermsOfALargeSum) {
    const Value x = graph.input("x", f32, {4096});
    graph.output("y", parallel_for_each({4096}, [&](const Index& i) {
                     return sum_over(4096, [&](const Scalar& k) {
                         const Scalar near = exp(x[i] - x[k]);
                         const Scalar far = exp(x[i] * x[k]);
                         return (near + far) / ((near * far) + 1);
                     });
                 }));
    EXPECT_EQ(compile(graph, device()).plan().temporary_bytes(), 0);
}

ON_EVERY_DEVICE(Kernels);

}  // namespace
}  // namespace ferrule::test
