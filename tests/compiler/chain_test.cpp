// Layers that the CPU runs as one step, because what lies between them would not stay in the cache.

#include "ferrule/ops.hpp"
#include "ferrule/program.hpp"
#include "operators/cases.hpp"
#include "support/evaluation.hpp"
#include "support/guarded_run.hpp"
#include "support/seeded.hpp"

namespace ferrule::test {
namespace {

using testing::ElementsAre;
using testing::StartsWith;

class CpuChains : public testing::Test {
protected:
    Value dense(const Value& x, std::int64_t outputs) {
        return linear(x, s_.weights({outputs, x.extent(-1).number().value()}), s_.constant({outputs}, {-1, 1}));
    }
    Value pointwise(const Value& x, std::int64_t outputs) {
        return conv(x, s_.weights({outputs, x.extent(1).number().value(), 1, 1}));
    }

    /// Checks the result, and gives each step's variant.
    std::vector<std::string> check(const Value& output) {
        s_.output(output);
        EXPECT_TRUE(agree(run_guarded(s_.graph(), device_, options_, s_.inputs())[0],
                          evaluate(s_.graph(), s_.inputs())[0], Precision::f32));
        std::vector<std::string> variants;
        for (const StepInfo& step : compile(s_.graph(), device_, options_).plan().steps())
            variants.push_back(step.variant);
        return variants;
    }

    Sample s_{f32, "chain"};
    Device device_ = Device::open("cpu", {.threads = 2, .cache_folder = std::nullopt});
    CompileOptions options_{.reproducible = true, .preferred_providers = {"ferrule"}};
};

TEST_F(CpuChains, TakeAnyWidthsAndActivations) {
    const Value x = s_.input({7001, 5});
    const Value gated = tanh(dense(relu(dense(x, 80)), 3)) * slice(x, 1, {0, 3});
    EXPECT_THAT(check(dense(leaky_relu(dense(gated, 17), 0.1), 2)), ElementsAre(StartsWith("chain")));
}

TEST_F(CpuChains, TakeResidualsAndLayersDeeperThanAChunk) {
    const Value x = s_.input({900, 16});
    EXPECT_THAT(check(dense(dense(gelu(dense(x, 600)), 16) + x, 16) + x), ElementsAre(StartsWith("chain")));
}

TEST_F(CpuChains, StartWithAnyConvolution) {
    const Value y = conv(s_.input({2, 3, 121, 91}), s_.weights({100, 3, 3, 3}), {.strides = {2}, .padding = 1});
    EXPECT_THAT(check(depth_to_space(pointwise(sigmoid(pointwise(relu(y), 7)), 4), 2)),
                ElementsAre(StartsWith("chain")));
}

TEST_F(CpuChains, LeaveLayersThatFitTheCache) {
    EXPECT_THAT(check(dense(relu(dense(s_.input({100, 8}), 64)), 16)),
                ElementsAre(StartsWith("direct"), StartsWith("direct")));
}

TEST_F(CpuChains, FollowChangingShapes) {
    const Value x = s_.open_input({1, 2, "height", "width"}, {1, 2, 37, 53});
    s_.output(pointwise(relu(conv(x, s_.weights({40, 2, 3, 3}), {.padding = 1})), 3));
    const Shape maximum{1, 2, 100, 200};
    const Plan whole = compile(s_.graph(), device_, options_).plan_up_to({{s_.graph().inputs()[0].name, maximum}});
    EXPECT_THAT(whole.steps().back().variant, StartsWith("chain"));
    GuardedBoundedPlan plan(s_.graph(), device_, options_, {maximum}, Ports::in_room);
    EXPECT_TRUE(agree(plan.run(s_.inputs())[0], evaluate(s_.graph(), s_.inputs())[0], Precision::f32));
}

}  // namespace
}  // namespace ferrule::test
