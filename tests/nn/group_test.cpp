#include "nn/group.hpp"

#include <barrier>
#include <cstdlib>
#include <thread>

#include "base/system.hpp"
#include "runtime/programs.hpp"

namespace ferrule::test {
namespace {

/// Where threads that stand for ranks meet.
struct Meeting {
    explicit Meeting(int size) : barrier(size), offers(size) {}

    std::barrier<> barrier;
    std::vector<std::vector<double>> offers;
};

class ThreadRanks final : public nn::Ranks {
public:
    ThreadRanks(Meeting& meeting, int rank) : meeting_(meeting), rank_(rank) {}

    int rank() const override { return rank_; }
    int size() const override { return static_cast<int>(meeting_.offers.size()); }
    void sum(std::span<float> numbers) const override { add_up(numbers); }
    void sum(std::span<double> numbers) const override { add_up(numbers); }

private:
    template <class T>
    void add_up(std::span<T> numbers) const {
        meeting_.offers[rank_].assign(numbers.begin(), numbers.end());
        meeting_.barrier.arrive_and_wait();
        std::ranges::fill(numbers, 0);
        for (const std::vector<double>& offer : meeting_.offers) {
            for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] += static_cast<T>(offer[i]);
        }
        meeting_.barrier.arrive_and_wait();
    }

    Meeting& meeting_;
    int rank_;
};

class Groups : public DeviceTest {
protected:
    Groups() { setenv("NCCL_SOCKET_IFNAME", "lo", 1); }
};

TEST_P(Groups, OneRankSumsThroughNcclWithoutTheHost) {
    if (!GetParam().id.starts_with("cuda")) GTEST_SKIP() << "NCCL serves CUDA alone";
    try {
        load_symbol(own_folder(), "ferrule-nccl", "ferrule_collective_module");
    } catch (const DeviceError& error) {
        GTEST_SKIP() << error.what();
    }
    Meeting meeting(1);
    const nn::Group group = nn::group_of(std::make_shared<ThreadRanks>(meeting, 0));
    const Program twice = doubler(device());
    const Tensor x = counting({100'000});
    const Tensor sums = twice(x)[0];
    group.sum(sums, device());
    const Tensor result = twice(sums)[0];
    EXPECT_EQ(device().statistics().bytes_downloaded, 0);
    EXPECT_TRUE(result.to_doubles() == times(4, x));
}

// NCCL refuses these ranks, so on CUDA both must agree to go through the host.
TEST_P(Groups, RanksThatShareADeviceSum) {
    Meeting meeting(2);
    const auto run = [&](int rank) {
        const Device own = open_uncached(GetParam().id);
        const nn::Group group = nn::group_of(std::make_shared<ThreadRanks>(meeting, rank));
        const Tensor x = counting({5});
        const Tensor sums = rank == 0 ? x.clone(own) : doubler(own)(x)[0];
        group.sum(sums, own);
        EXPECT_EQ(sums.to_doubles(), times(3, x));
    };
    const std::jthread other(run, 1);
    run(0);
}

ON_EVERY_DEVICE(Groups);

}  // namespace
}  // namespace ferrule::test
