#include "base/parallel.hpp"

#include <atomic>
#include <future>
#include <latch>
#include <stdexcept>

#include <gmock/gmock.h>

namespace ferrule::test {
namespace {

// CUDA's driver and compiler keep some memory for each thread that has ever called them.
TEST(ThreadPools, KeepTheirThreads) {
    ThreadPool pool(3);
    const std::thread::id caller = std::this_thread::get_id();
    std::atomic<int> helpers = 0;
    for (int round = 0; round < 5; ++round) {
        std::latch all_running(3);
        pool.run(3, [&](std::size_t /*index*/) {
            thread_local bool is_new = true;
            if (std::this_thread::get_id() != caller && std::exchange(is_new, false)) ++helpers;
            all_running.arrive_and_wait();
        });
    }
    EXPECT_EQ(helpers, 2);
}

TEST(ThreadPools, RunEachJobOnceForSeveralCallers) {
    ThreadPool pool(4);
    const auto call = [&] {
        std::vector<int> runs(1000);
        pool.run(runs.size(), [&](std::size_t index) { ++runs[index]; });
        return runs;
    };
    std::future<std::vector<int>> other = std::async(std::launch::async, call);
    EXPECT_THAT(call(), testing::Each(1));
    EXPECT_THAT(other.get(), testing::Each(1));
}

TEST(ThreadPools, StopAtAFailureAndStayUsable) {
    ThreadPool pool(3);
    std::atomic<int> started = 0;
    const auto fail = [&](std::size_t /*index*/) {
        ++started;
        throw std::runtime_error("failed");
    };
    EXPECT_THROW(pool.run(100, fail), std::runtime_error);
    EXPECT_LE(started.exchange(0), 3);
    pool.run(100, [&](std::size_t /*index*/) { ++started; });
    EXPECT_EQ(started, 100);
}

}  // namespace
}  // namespace ferrule::test
