#include "compiler/compile.hpp"
#include "ferrule/error.hpp"
#include "ferrule/ops.hpp"
#include "ferrule/program.hpp"
#include "interop/application.hpp"
#include "ops/graph_access.hpp"
#include "runtime/device_state.hpp"
#include "support/devices.hpp"
#include "support/evaluation.hpp"

namespace ferrule::test {
namespace {

/// The three passes of a convolution on tensors that repeat one block along an axis. Away from the ends the result and
/// the input's gradient then repeat too, and the filter's gradient grows evenly, so a few blocks tell what many must
/// give.
struct RepeatedBlocks {
    Shape block;
    int axis;

    /// For the result and then the input's gradient: the first, second and last blocks, and how far any other is from
    /// the second. Last comes the filter's gradient.
    std::vector<std::vector<double>> run(std::int64_t count, const Device& device,
                                         const CompileOptions& options) const {
        const CompileOptions plain{.reproducible = true};
        std::vector<Tensor> tensors = compile(repeater(count), device, plain)({noise(block, 1), noise(block, 2)});
        tensors = compile(passes(count), device, options)(tensors);
        std::vector<std::vector<double>> results;
        const Program inspect = compile(inspector(count), device, plain);
        for (const Tensor& whole : {tensors[0], tensors[1]}) {
            for (const Tensor& part : inspect(whole)) results.push_back(part.to_doubles());
        }
        results.push_back(tensors[2].to_doubles());
        return results;
    }

    Extents shape(std::int64_t count) const {
        Extents extents = ir::to_extents(block);
        extents[axis] = extents[axis] * count;
        return extents;
    }

    Graph repeater(std::int64_t count) const {
        Graph graph;
        Extents counts(4, 1);
        counts[axis] = count;
        for (const std::string name : {"x", "dy"})
            graph.output("all " + name, tile(cast(graph.input(name, f32, shape(1)), f16), counts));
        return graph;
    }

    /// The filter's gradient is of a scaled `dy`, to stay within f16.
    Graph passes(std::int64_t count) const {
        Graph graph;
        const Value x = graph.input("x", f16, shape(count));
        const Value dy = graph.input("dy", f16, shape(count));
        const Value weights = cast(graph.constant(noise({block[1], block[1], 3, 3}, 3, 0.15F)), f16);
        graph.output("y", conv(x, weights, {.padding = 1}));
        graph.output("dx", conv_input_gradient(dy, weights, x.shape(), {.padding = 1}));
        graph.output("dw", conv_filter_gradient(dy * (1.0 / 256), x, {3, 3}, {.padding = 1}));
        return graph;
    }

    Graph inspector(std::int64_t count) const {
        Graph graph;
        const Value blocks = reshape(graph.input("whole", f16, shape(count)), {axis == 0 ? 1 : block[1], count, -1});
        const Value second = slice(blocks, 1, {1, 2});
        graph.output("first", slice(blocks, 1, {0, 1}));
        graph.output("second", second);
        graph.output("last", slice(blocks, 1, {count - 1}));
        graph.output("spread", max(abs(slice(blocks, 1, {1, count - 1}) - second)));
        return graph;
    }
};

class LargeConvolutions : public DeviceTest {
protected:
    void expect_right(const RepeatedBlocks& blocks, std::int64_t count, std::uint64_t budget) {
        SCOPED_TRACE(testing::Message() << "along axis " << blocks.axis << " in " << budget << " bytes");
        const Device host = open_uncached("cpu");
        auto wanted = blocks.run(3, host, {.reproducible = true});
        const std::vector<double> next = blocks.run(4, host, {.reproducible = true}).back();
        const auto found = blocks.run(count, device(), {.reproducible = true, .memory_budget = budget});
        for (std::size_t i = 0; i + 1 < wanted.size(); ++i)
            EXPECT_THAT(found[i], are(wanted[i], 4e-3)) << "in part " << i;
        double largest = 0;
        for (std::size_t i = 0; i < next.size(); ++i) {
            wanted.back()[i] += (next[i] - wanted.back()[i]) * static_cast<double>(count - 3);
            largest = std::max(largest, std::abs(wanted.back()[i]));
        }
        EXPECT_THAT(found.back(), are(wanted.back(), 1e-2 * largest));
    }
};

TEST_P(LargeConvolutions, AreRightInTiles) {
    expect_right({{1, 16, 4, 24}, 2}, 40, 60'000);
}

TEST_P(LargeConvolutions, AreRightOnMoreThanTwoToThe31Elements) {
    if (!device().id().starts_with("cuda"))
        GTEST_SKIP() << "it takes 30 GB of a GPU's memory, in buffers of over 4 GiB";
    try {
        expect_right({{1, 16, 64, 256}, 0}, 8200, 0);
        expect_right({{1, 16, 4, 4096}, 2}, 8200, 0);
    } catch (const OutOfMemory& error) {
        GTEST_SKIP() << error.what();
    }
    expect_right({{1, 16, 64, 256}, 0}, 8200, std::uint64_t{256} << 20U);
}

TEST_P(LargeConvolutions, AreSplitAtTheLimitOfALibrary) {
    const Graph graph = convolutions(2, 16, 30, 20);
    const CompileOptions options{.reproducible = true};
    compiler::Target target = runtime::DeviceState::of(device())->target(options, true);
    target.most_elements = 16 * 20 * 20;
    const std::vector<compiler::InputLayout> inputs{{{1, 3, 30, 20}, {1800, 600, 20, 1}}};
    compiler::WeightCache weights;
    const device::Plan plan = compile_plan(detail::GraphAccess::state(graph)->graph, inputs, target, weights);
    EXPECT_THAT(plan.descriptions.back().summary, testing::EndsWith("(tile 2 of 2)"));
}

ON_EVERY_DEVICE(LargeConvolutions);

}  // namespace
}  // namespace ferrule::test
