// Attention as one step, and the like graphs that must not become one.

#include <limits>
#include <random>

#include "base/shape.hpp"
#include "ferrule/ops.hpp"
#include "ferrule/program.hpp"
#include "support/devices.hpp"
#include "support/evaluation.hpp"
#include "support/guarded_run.hpp"
#include "support/seeded.hpp"

namespace ferrule::test {
namespace {

/// CUDA has such a step only for halves.
class AttentionSteps : public DeviceTest {
protected:
    static bool is_cpu() { return GetParam().id == "cpu"; }
    static Precision precision() { return is_cpu() ? Precision::f32 : Precision::f16; }
    static CompileOptions options() { return {.precision = precision(), .reproducible = true}; }

    void SetUp() override {
        DeviceTest::SetUp();
        if (!IsSkipped()) device_ = Device::open(GetParam().id, {.threads = 3, .cache_folder = std::nullopt});
    }

    HostArray random(const Shape& shape) {
        std::vector<double> elements(element_count(shape));
        for (double& element : elements) element = (static_cast<double>(engine_() % 2001) / 500) - 2;
        return array_of(elements, shape);
    }

    Value input(const Shape& shape) {
        inputs_.push_back(random(shape));
        return graph_.input(std::to_string(inputs_.size()), f32, Extents(shape.begin(), shape.end()));
    }

    /// Checks the results, and gives the plan's number of steps that do attention.
    std::ptrdiff_t check(const std::vector<Value>& outputs) {
        for (const Value& output : outputs) graph_.output(fmt::format("y{}", graph_.outputs().size()), output);
        const std::vector<HostArray> wanted = evaluate(graph_, inputs_);
        const std::vector<HostArray> found = run_guarded(graph_, device_.value(), options(), inputs_);
        for (std::size_t i = 0; i < wanted.size(); ++i) EXPECT_TRUE(agree(found[i], wanted[i], precision()));
        return std::ranges::count_if(plan().steps(),
                                     [](const StepInfo& step) { return step.summary.starts_with("attention"); });
    }

    Plan plan() const { return compile(graph_, device_.value(), options()).plan(); }

    std::optional<Device> device_;
    Graph graph_;

private:
    std::vector<HostArray> inputs_;
    std::minstd_rand engine_;
};

TEST_P(AttentionSteps, StoreNoScores) {
    EXPECT_EQ(check({attention(input({2, 3, 101, 20}), input({2, 3, 77, 20}), input({2, 3, 77, 9}))}), 1);
    EXPECT_EQ(plan().temporary_bytes(), 0);
}

TEST_P(AttentionSteps, TakeRowsThatAreLongerThanAStripOrAChunk) {
    EXPECT_EQ(check({attention(input({2, 27, 4}), input({2, 2500, 4}), input({2, 2500, 16})),
                     attention(input({2, 30, 530}), input({2, 16, 530}), input({2, 16, 70}))}),
              is_cpu() ? 2 : 1);
}

// A GPU takes this many keys in several chunks, of which the first may all be hidden.
TEST_P(AttentionSteps, TakeManyKeysOfWhichSomeOrAllAreHidden) {
    const Value queries = input({2, 40, 24});
    const Value keys = input({2, 1111, 24});
    const Value values = input({2, 1111, 40});
    const Value sees = arange(graph_, 1111, f32) > (floor(input({40, 1}) * 4) * 125) + 600;
    const auto shares = [&](double scale) {
        return softmax(where(sees, matmul(queries * scale, transpose(keys)), -std::numeric_limits<double>::infinity()));
    };
    const Value cleared = shares(0.2);
    EXPECT_EQ(check({attention(queries, keys, values, {.mask = sees}), matmul(shares(0.3), values),
                     matmul(where(isnan(cleared), 0, cleared), values)}),
              3);
}

TEST_P(AttentionSteps, ScaleAVastMaskThatHidesTheFirstKeys) {
    const Value scores = matmul(input({2, 40, 8}), input({2, 8, 1111}));
    const Value mask = where(arange(graph_, 1111, f32) < 600, (input({40, 1}) - 3) * 1e30, 0);
    EXPECT_EQ(check({matmul(softmax((scores + mask) * 0.0884), input({2, 1111, 8}))}), 1);
}

TEST_P(AttentionSteps, TakeOneQueryAndOneHead) {
    EXPECT_EQ(check({attention(input({8, 1, 16}), input({8, 130, 16}), input({8, 130, 16})),
                     attention(input({1, 5, 2}), input({1, 2, 2}), input({1, 2, 1}))}),
              2);
}

TEST_P(AttentionSteps, TakeMasksAndSharedHeads) {
    const Value queries = input({2, 4, 50, 8});
    const Value keys = input({2, 2, 64, 8});
    const Value values = input({2, 2, 64, 32});
    // About half of the queries may look nowhere.
    const Value mask = (input({2, 1, 50, 64}) > 0) & (input({50, 1}) > 0);
    EXPECT_EQ(check({attention(queries, keys, values, {.mask = mask}),
                     attention(queries * 2, keys, values, {.mask = input({4, 1, 64}), .softcap = 3}),
                     attention(queries * 3, keys, values, {.causal = true, .past = 14})}),
              3);
}

TEST_P(AttentionSteps, ReadAndWriteHeadsWhereTheyLie) {
    const Value x = input({2, 33, 3, 5, 16});
    const auto part = [&](int i) { return transpose(squeeze(slice(x, 2, {i, i + 1}), {2}), 1, 2); };
    const Value mixed = transpose(attention(part(0), part(1), part(2)), 1, 2);
    EXPECT_EQ(check({reshape(mixed, {2, 33, 80}) + input({80})}), 1);
}

TEST_P(AttentionSteps, FollowChangingShapes) {
    const Value queries = graph_.input("q", f32, {"batch", 2, "queries", 6});
    const Value keys = graph_.input("k", f32, {"batch", 2, "keys", 6});
    const Value past = slice(keys, 2, {1});
    graph_.output("y", attention(queries, keys, keys * 2, {.causal = true}));
    graph_.output("z", attention(queries, past, past));
    const std::vector<Shape> maxima{{3, 2, 60, 6}, {3, 2, 1100, 6}};
    const Program program = compile(graph_, device_.value(), options());
    EXPECT_LT(program.plan_up_to({{"q", maxima[0]}, {"k", maxima[1]}}).temporary_bytes(), 60 * 1100);
    for (const Ports ports : {Ports::in_room, Ports::packed}) {
        GuardedBoundedPlan plan(graph_, device_.value(), options(), maxima, ports);
        for (const Shape& call : {Shape{1, 60, 1100}, {3, 5, 1}, {2, 31, 17}, {1, 2, 367}, {1, 2, 368}, {1, 9, 900}}) {
            const std::vector inputs{random({call[0], 2, call[1], 6}), random({call[0], 2, call[2], 6})};
            const std::vector<HostArray> wanted = evaluate(graph_, inputs);
            const std::vector<HostArray> found = plan.run(inputs);
            for (const int i : {0, 1}) EXPECT_TRUE(agree(found[i], wanted[i], precision())) << to_string(call);
        }
    }
}

TEST_P(AttentionSteps, TakeOtherWorkOnRows) {
    const Value scores = square(matmul(input({3, 40, 6}), input({3, 6, 45})));
    EXPECT_EQ(check({matmul(scores / sum(scores, -1, {.keep_dims = true}), input({3, 45, 7}))}), 1);
}

TEST_P(AttentionSteps, TakeOtherWorkOnLongRows) {
    const Value scores = matmul(input({2, 20, 6}), input({2, 6, 1100}));
    EXPECT_EQ(check({matmul(square(softmax(scores * 0.5)) * 10, input({2, 1100, 7}))}), 1);
}

TEST_P(AttentionSteps, LeaveWhatOthersReadOrWhatIsNotReadInPlace) {
    const auto scores = [&] { return matmul(input({2, 12, 6}), input({2, 6, 12})); };
    const auto mix = [&](const Value& shares) { return matmul(shares, input({2, 12, 5})); };
    const Value kept_scores = scores();
    const Value kept_shares = softmax(scores());
    const Value twice = softmax(scores());
    EXPECT_EQ(check({mix(softmax(kept_scores)), kept_scores, mix(kept_shares), kept_shares, matmul(twice, twice),
                     mix(softmax(scores(), -2)), mix(transpose(softmax(scores()))), mix(flip(softmax(scores()), 2)),
                     mix(softmax(flip(scores(), 0)))}),
              0);
}

std::vector<DeviceInfo> devices_with_attention() {
    std::vector<DeviceInfo> devices = listed_devices();
    std::erase_if(devices, [](const DeviceInfo& info) { return info.id.starts_with("vulkan"); });
    return devices;
}

INSTANTIATE_TEST_SUITE_P(Devices, AttentionSteps, testing::ValuesIn(devices_with_attention()), DeviceTest::name_of);

}  // namespace
}  // namespace ferrule::test
