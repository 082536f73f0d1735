#include <future>
#include <set>
#include <thread>

#include "ferrule/statistics.hpp"
#include "runtime/traffic.hpp"

namespace ferrule::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

using Events = TrafficTest;

TEST_P(Events, ACallReturnsBeforeItsWorkEnds) {
    Graph graph;
    const Value x = graph.input("x", f32, {"n"});
    graph.output("y", sum(cos(expand_dims(x, {0}) * expand_dims(x, {1})), {1}));
    // The work grows until it is slower than this thread, on any device.
    for (std::int64_t size = 1 << 11; size <= 1 << 18; size *= 2) {
        const Program program = compile(graph, device());
        const Tensor y = program(Tensor::zeros(f32, {size}))[0];
        program(Tensor::zeros(f32, {size}));
        const Event last = program(y.clone())[0].ready();
        const bool pending = !last.done() && !last.wait_for(10us);
        EXPECT_TRUE(last.wait_for(std::chrono::hours(1)));
        EXPECT_TRUE(y.ready().done());
        EXPECT_EQ(y.read<float>()[size - 1], size);
        if (pending) return;
    }
    FAIL() << "no call returned early";
}

TEST_P(Events, CallbacksRunInOrderOnOneOtherThreadAndMayReadResults) {
    std::vector<float> seen;
    std::set<std::thread::id> threads;
    Tensor y = counting({2});
    for (int round = 0; round < 3; ++round) {
        y = twice(y);
        y.prefetch_to_host().then([&, y] {
            seen.push_back(y.read<float>()[1]);
            threads.insert(std::this_thread::get_id());
            device().synchronize();
        });
    }
    device().synchronize();
    EXPECT_THAT(seen, ElementsAre(2, 4, 8));
    EXPECT_THAT(threads, ElementsAre(testing::Ne(std::this_thread::get_id())));
}

TEST_P(Events, ACallbackMovesAResultToAnotherDevice) {
    const Device other = open_uncached(GetParam().id);
    const Tensor x = counting({30'000});
    const Tensor y = doubler(device())(x)[0];
    y.prefetch_to_host().then([y, other] { y.prefetch(other); });
    device().synchronize();
    const std::uint64_t uploaded = other.statistics().bytes_uploaded;
    EXPECT_EQ(uploaded, 120'000);
    EXPECT_TRUE(doubler(other)(y)[0].to_doubles() == times(4, x));
    EXPECT_EQ(other.statistics().bytes_uploaded, uploaded);
}

TEST_P(Events, WhatACallbackThrowsComesOutOfSynchronizeOnce) {
    twice(counting({2})).ready().then([] { throw std::logic_error("mine"); });
    EXPECT_ERROR(std::logic_error, "mine", device().synchronize());
    EXPECT_NO_THROW(device().synchronize());
}

TEST_P(Events, ACallbackMayHoldTheLastHandleOfItsDevice) {
    std::promise<void> alone;
    const auto result = std::make_shared<std::promise<float>>();
    {
        auto y = std::make_shared<std::optional<Tensor>>(doubler(open_uncached(GetParam().id))(counting({2}))[0]);
        y->value().ready().then([y, result, go = alone.get_future().share()] {
            go.wait();
            const float value = y->value().read<float>()[1];
            y->reset();
            result->set_value(value);
        });
    }
    alone.set_value();
    EXPECT_EQ(result->get_future().get(), 2);
}

ON_EVERY_DEVICE(Events);

TEST(EventOfNoDevice, HasHappenedAndCallsBackAtOnce) {
    const Event event = counting({2}).ready();
    bool called = false;
    event.then([&] { called = true; });
    EXPECT_TRUE(event.done() && called);
}

}  // namespace
}  // namespace ferrule::test
