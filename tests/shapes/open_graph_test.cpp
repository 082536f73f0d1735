#include "shapes/open_graph.hpp"

#include <random>

#include "operators/cases.hpp"
#include "support/devices.hpp"
#include "support/evaluation.hpp"
#include "support/guarded_run.hpp"
#include "support/seeded.hpp"

namespace ferrule::test {
namespace {

/// False if the shape was rightly refused.
bool check(GuardedBoundedPlan& plan, const Graph& graph, const Shape& shape, double tolerance) {
    SCOPED_TRACE("shape " + to_string(shape));
    Sample sample(f32, to_string(shape));
    sample.input(shape);
    std::vector<HostArray> wanted;
    try {
        wanted = evaluate(graph, sample.inputs());
    } catch (const InvalidArgument&) {
        EXPECT_THROW(plan.run(sample.inputs()), InvalidArgument);
        return false;
    }
    try {
        const std::vector<HostArray> found = plan.run(sample.inputs());
        for (std::size_t i = 0; i < wanted.size(); ++i)
            EXPECT_TRUE(agree(found[i], wanted[i], tolerance)) << "output " << i;
    } catch (const InvalidArgument& error) {
        EXPECT_THAT(error.what(), testing::HasSubstr("mirrored more than once"));
        return false;
    }
    return true;
}

/// Ferrule's own has most turns, since it alone takes every bounded problem.
std::string provider_for(std::uint64_t seed, const DeviceInfo& device) {
    const std::size_t turn = seed % 7;
    if (turn < device.providers.size() && device.providers[turn].usable) return device.providers[turn].name;
    return turn == 6 ? "generated" : "ferrule";
}

/// Gives how many shapes were compared.
int check(std::uint64_t seed, const Device& device, const DeviceInfo& info) {
    const auto [graph, maximum] = random_open_graph(seed);
    SCOPED_TRACE(to_string(maximum) + " of\n" + to_string(graph));
    const bool narrows = seed % 3 == 0 && device.id() != "cpu";
    const CompileOptions options{.precision = narrows ? Precision::f16 : Precision::graph,
                                 .reproducible = true,
                                 .preferred_providers = {provider_for(seed, info)}};
    std::optional<GuardedBoundedPlan> plan;
    try {
        plan.emplace(graph, device, options, std::vector<Shape>{maximum},
                     seed % 2 == 0 ? Ports::packed : Ports::in_room);
    } catch (const Error& error) {
        EXPECT_THAT(error.what(), testing::HasSubstr("mirrored more than once"));
        return 0;
    }
    std::mt19937_64 random(seed);
    int compared = 0;
    for (int call = 0; call < 5; ++call) {
        Shape shape = maximum;
        for (std::size_t axis = 0; axis < shape.size() && call > 0; ++axis) {
            if (graph.inputs()[0].shape[axis].name()) shape[axis] -= static_cast<std::int64_t>(random() % shape[axis]);
        }
        compared += check(*plan, graph, shape, narrows ? 2e-2 : 1e-4) ? 1 : 0;
    }
    return compared;
}

using OpenGraphs = DeviceTest;

TEST_P(OpenGraphs, BoundedPlansMatchReference) {
    const std::vector<std::uint64_t> all = seeds(device().id() == "cpu" ? 150 : 16);
    std::uint64_t compared = 0;
    for (const std::uint64_t seed : all) {
        SCOPED_TRACE("seed " + std::to_string(seed));
        EXPECT_NO_THROW(compared += check(seed, device(), GetParam()));
    }
    EXPECT_GE(compared, all.size() < 10 ? 1 : 3 * all.size());
}

ON_EVERY_DEVICE(OpenGraphs);

}  // namespace
}  // namespace ferrule::test
