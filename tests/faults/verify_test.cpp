#include "ferrule/verify.hpp"

#include <limits>

#include "ferrule/ops.hpp"
#include "ops/lowering.hpp"
#include "support/devices.hpp"
#include "support/errors.hpp"

namespace ferrule::test {
namespace {

class Verifying : public DeviceTest {
protected:
    /// The second layer's results are past the range of f16, and the third brings them back.
    Verifying() {
        Value x = graph.input("x", f32, {1, 8, 6, 6});
        for (const auto& [name, weight] :
             {std::pair("calm", 0.1F), {"loud", 3000.0F}, {"soft", 1e-4F}, {"last", 0.01F}}) {
            const ops::SourceScope source(graph, name);
            x = conv(x, graph.constant(Tensor::from(std::vector(576, weight), {8, 8, 3, 3})), {.padding = 1});
        }
        graph.output("y", x);
    }

    std::optional<Departure> departure(const CompileOptions& options) {
        return find_departure(graph, {Tensor::from(std::vector(288, 1.0F), {1, 8, 6, 6})}, device(), options);
    }

    Graph graph;
};

TEST_P(Verifying, NamesTheNodeThatF16SpoilsAndKeepingItInF32MendsIt) {
    if (GetParam().id == "cpu") GTEST_SKIP() << "the CPU keeps f32";
    const Departure found = departure({.precision = Precision::f16, .reproducible = true}).value();
    EXPECT_EQ(found.node, "soft");
    EXPECT_GT(found.error, 1);
    EXPECT_FALSE(departure({.precision = Precision::f16, .reproducible = true, .f32_nodes = {found.node}}));
}

TEST_P(Verifying, FindsNothingWhereAVastConstantMasksAWholeRow) {
    Graph masked;
    const Value x = masked.input("x", f32, {2, 8, 8});
    const Value hidden = masked.input("hidden", f32, {2, 1, 8});
    const Value scores = matmul(x, transpose(x)) + (hidden * std::numeric_limits<float>::lowest());
    masked.output("y", matmul(softmax(scores), x));
    std::vector<float> flags(16, 1);
    flags[3] = 0;
    const std::vector inputs{Tensor::from(std::vector(128, 0.5F), {2, 8, 8}), Tensor::from(flags, {2, 1, 8})};
    EXPECT_FALSE(find_departure(masked, inputs, device(), {.precision = Precision::f16, .reproducible = true}));
}

TEST_P(Verifying, FindsNothingInF32) {
    EXPECT_FALSE(departure({.reproducible = true}));
}

TEST_P(Verifying, RefusesANodeThatTheGraphLacks) {
    EXPECT_ERROR(InvalidArgument, "no node 'sfot'", departure({.f32_nodes = {"sfot"}}));
}

ON_EVERY_DEVICE(Verifying);

}  // namespace
}  // namespace ferrule::test
