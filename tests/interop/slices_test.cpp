#include <chrono>
#include <ctime>

#include "ferrule/ops.hpp"
#include "interop/application.hpp"
#include "support/errors.hpp"

namespace ferrule::test {
namespace {

using Milliseconds = std::chrono::duration<double, std::milli>;

class Slices : public ApplicationTest {
protected:
    bool is_software() const {
        return GetParam() == "cpu" || app->device().info().detail.find("in software") != std::string::npos;
    }

    /// Expects each way of slicing to write what the whole does, into an output that has been wiped.
    void expect_same_bits(const Plan& plan, const std::vector<std::vector<Slice>>& ways) {
        const Requirements needs = plan.requirements();
        Resources resources = app->allocate_all(needs);
        app->put(resources.inputs[0], needs.inputs[0], noise(needs.inputs[0].shape, 7));
        Bindings bindings = app->bind(plan, resources);
        app->run(bindings);
        const std::vector<std::byte> whole = app->read(resources.outputs[0]);
        for (const std::vector<Slice>& slices : ways) {
            const Memory output = app->allocate(needs.outputs[0].bytes);
            bindings.rebind({{"y", output}});
            bindings.rebind_temporary(app->allocate(needs.temporary.bytes));
            for (const Slice& slice : slices) app->run(bindings, slice);
            EXPECT_TRUE(app->read(output) == whole) << slices.size() << " slices";
        }
    }

    /// The least time of several runs of each slice. Where the host's cores do the work, it is their time on this
    /// process, which other processes do not lengthen.
    std::vector<double> measure(Bindings& bindings, const std::vector<Slice>& slices) {
        const bool on_host = is_software();
        const auto now = [&] {
            return on_host ? 1e3 * static_cast<double>(std::clock()) / CLOCKS_PER_SEC
                           : Milliseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
        };
        std::vector<double> least(slices.size(), std::numeric_limits<double>::infinity());
        for (int round = 0; round < 7; ++round) {
            for (std::size_t i = 0; i < slices.size(); ++i) {
                const double start = now();
                app->run(bindings, slices[i]);
                app->wait();
                least[i] = std::min(least[i], now() - start);
            }
        }
        return least;
    }
};

TEST_P(Slices, OfConvolutionsGiveTheBitsOfTheWhole) {
    for (const Precision precision : {Precision::f32, Precision::f16}) {
        const std::int64_t side = is_software() ? 24 : 400;
        const Plan plan = compile(convolutions(2, 16, side, side + 5), app->device(), {precision, true}).plan();
        expect_same_bits(plan, {plan.slices(4), plan.slices(23)});
    }
}

TEST_P(Slices, OfStepsWithSeveralKernelsGiveTheBitsOfTheWhole) {
    Graph graph;
    const Value sums = cumsum(graph.input("x", f32, {70000}), 0);
    graph.output("y", sums - mean(sums));
    const Plan plan = compile(graph, app->device()).plan();
    expect_same_bits(plan, {plan.slices(1), plan.slices(4), plan.slices(50)});
}

TEST_P(Slices, AreFourOfWhichNoneTakesOver35Percent) {
    restart_unchecked();
    // Few and large steps, which only a cut inside a kernel can balance.
    const Graph graph =
        is_software() ? convolutions(1, 3, GetParam() == "cpu" ? 512 : 256, 256) : convolutions(3, 96, 2160, 3840);
    const Plan plan = compile(graph, app->device(), {Precision::f16, true}).plan();
    Bindings bindings = app->bind(plan, app->allocate_all(plan.requirements()));
    std::vector<Slice> slices = plan.slices(4);
    ASSERT_EQ(slices.size(), 4);
    slices.emplace_back();
    const std::vector<double> times = measure(bindings, slices);
    for (int i = 0; i < 4; ++i) EXPECT_LT(times[i], 0.35 * times.back()) << "slice " << i;
}

TEST_P(Slices, KeepToABudget) {
    const std::int64_t side = GetParam() == "vulkan" ? 48 : 192;
    const Plan plan = compile(convolutions(2, 8, side, side), app->device(), {.reproducible = true}).plan();
    const double budget = plan.slices(1)[0].milliseconds / 3;
    const std::vector<Slice> slices = plan.slices(Milliseconds(budget));
    double position = 0;
    for (const Slice& slice : slices) {
        EXPECT_EQ(std::exchange(position, slice.end), slice.begin);
        EXPECT_LT(slice.begin, slice.end);
        // Only a slice of the least part of one step may be over.
        if (std::min<double>(slice.end, 2) - slice.begin > 0.5) {
            EXPECT_LE(slice.milliseconds, budget * (1 + 1e-9));
        }
    }
    EXPECT_EQ(position, Slice{}.end);
    EXPECT_ERROR(InvalidArgument, "not 0", plan.slices(0));
    EXPECT_ERROR(InvalidArgument, "cannot take 0 ms", plan.slices(Milliseconds(0)));
}

IN_EVERY_APPLICATION(Slices);

}  // namespace
}  // namespace ferrule::test
