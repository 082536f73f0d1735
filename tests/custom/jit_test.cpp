#include <atomic>
#include <functional>
#include <thread>

#include "custom/harness.hpp"
#include "support/errors.hpp"

namespace ferrule::test {
namespace {

using Jitting = DeviceTest;

TEST_P(Jitting, TracesOnceForEachTypeAndShape) {
    int traces = 0;
    const auto distance = jit(device(), [&](const Value& a, const Value& b) {
        ++traces;
        return abs(a - b);
    });
    const Tensor one = Tensor::from<float>({1});
    EXPECT_THAT(distance(Tensor::from<float>({-1, 4}), one).to_doubles(), are({2, 3}));
    EXPECT_THAT(distance(Tensor::from<float>({7, 1}), one).to_doubles(), are({6, 0}));
    EXPECT_EQ(traces, 1);
    EXPECT_THAT(distance(one, one).to_doubles(), are({0}));
    EXPECT_THAT(distance(Tensor::from<int>({2}), Tensor::from<int>({5})).to_doubles(), are({3}));
    EXPECT_EQ(traces, 3);
    EXPECT_ERROR(InvalidArgument, "element types differ", distance(one, Tensor::from<int>({5})));
    EXPECT_THAT(distance(one, one).to_doubles(), are({0}));
}

TEST_P(Jitting, ServesManyThreadsAndSeveralResults) {
    std::atomic<int> traces = 0;
    const auto extremes = jit(device(), [&](const Value& x) {
        ++traces;
        return std::vector{min(x), max(x)};
    });
    std::vector<std::jthread> threads;
    for (const float number : {1.0F, 2.0F, 3.0F, 4.0F}) {
        threads.emplace_back([&extremes, number] {
            const std::vector<Tensor> results = extremes(Tensor::from<float>({number, -number}));
            EXPECT_THAT(results[0].to_doubles(), are({-number}));
            EXPECT_THAT(results[1].to_doubles(), are({number}));
        });
    }
    threads.clear();
    EXPECT_EQ(traces, 1);
}

ON_EVERY_DEVICE(Jitting);

TEST(Jit, AFunctionMayCallItselfOnOtherTensorsWhileItIsTraced) {
    std::function<Tensor(const Tensor&)> itself;
    itself = jit(open_uncached("cpu"), [&](const Value& x) {
        return x.rank() == 0 ? x * 2 : x + x.graph().constant(itself(Tensor::from<float>({5}, {})));
    });
    EXPECT_THAT(itself(Tensor::from<float>({1, 2})).to_doubles(), are({11, 12}));
}

TEST(Jit, KeepsOnlyTheProgramsThatWereUsedLast) {
    int traces = 0;
    const auto negate = jit(open_uncached("cpu"), [&](const Value& x) {
        ++traces;
        return -x;
    });
    for (std::int64_t length = 1; length <= 33; ++length) negate(Tensor::zeros(f32, {length}));
    negate(Tensor::zeros(f32, {2}));
    EXPECT_EQ(traces, 33);
    negate(Tensor::zeros(f32, {1}));
    EXPECT_EQ(traces, 34);
}

}  // namespace
}  // namespace ferrule::test
