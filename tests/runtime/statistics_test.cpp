#include "ferrule/statistics.hpp"

#include <fstream>
#include <set>

#include "runtime/traffic.hpp"
#include "support/temporary_folder.hpp"

namespace ferrule::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

using Counters = TrafficTest;

TEST_P(Counters, MemoryIsCountedNowAndAtItsPeak) {
    {
        const Tensor a = Tensor::zeros(f32, {1000}, device());
        const Tensor b = Tensor::zeros(u8, {24}, device());
        EXPECT_EQ(device().statistics().memory_bytes, 4024);
    }
    const Tensor c = Tensor::zeros(u8, {8}, device());
    device().synchronize();
    EXPECT_EQ(device().statistics().memory_bytes, 8);
    EXPECT_EQ(device().statistics().peak_memory_bytes, 4024);
    EXPECT_EQ(device().statistics().allocations, 3);
}

TEST_P(Counters, TimeIsCountedUnderEachLabelAroundACall) {
    const Tensor x = counting({50'000});
    twice(x);
    {
        const Label frame("frame");
        twice(x);
        const Label inner("filter");
        twice(twice(x));
        std::async(std::launch::async, [&] { twice(x); }).get();
    }
    twice(x);
    device().synchronize();
    const auto labels = device().statistics().labels;
    ASSERT_THAT(labels, ElementsAre(testing::Key("frame"), testing::Key("frame/filter")));
    EXPECT_EQ(labels.at("frame").launches, 3);
    EXPECT_EQ(labels.at("frame/filter").launches, 2);
    EXPECT_GT(labels.at("frame/filter").milliseconds, 0);
    EXPECT_GT(labels.at("frame").milliseconds, labels.at("frame/filter").milliseconds);
}

TEST_P(Counters, ATraceHoldsTransfersAndCallsInTheirOrder) {
    twice(counting({50'000}));
    EXPECT_ERROR(InvalidArgument, "no trace has been started", device().stop_trace());
    device().start_trace();
    {
        const Label label("say \"twice\"");
        twice(counting({50'000})).read<float>();
    }
    Trace trace = device().stop_trace();
    const TemporaryFolder folder;
    save_trace(folder.path() / "trace.json", trace);
    std::string text;
    std::getline(std::ifstream(folder.path() / "trace.json"), text);
    EXPECT_THAT(text, testing::HasSubstr(R"("name":"say \"twice\"","ph":"X")"));

    std::erase_if(trace, [](const TraceSpan& span) { return span.track == "host"; });
    std::ranges::sort(trace, {}, &TraceSpan::start_microseconds);
    std::string order;
    for (const TraceSpan& span : trace)
        order += span.track + (span.details.empty() ? "" : span.details.at("bytes")) + " ";
    EXPECT_EQ(order, GetParam().id == "cpu" ? "work " : "uploads200000 work downloads200000 ");
}

ON_EVERY_DEVICE(Counters);

}  // namespace
}  // namespace ferrule::test
