#include "graph/specialize.hpp"
#include "support/errors.hpp"

namespace ferrule::ir {
namespace {

class Verifier : public testing::Test {
protected:
    ValueId input(Extents shape, DType dtype = f32) {
        return graph.add_input(std::to_string(graph.inputs().size()), {dtype, std::move(shape)});
    }

    Graph graph;
};

TEST_F(Verifier, RefusesOperandsThatDoNotFit) {
    const ValueId x = input({2, 3});
    const ValueId y = input({3, 2});
    const ValueId whole = input({2, 3}, i32);
    EXPECT_ERROR(InvalidArgument, "the shapes differ", graph.add(Map{Op::add}, {x, y}));
    EXPECT_ERROR(InvalidArgument, "the element types differ", graph.add(Map{Op::add}, {x, whole}));
    EXPECT_ERROR(InvalidArgument, "number of operands", graph.add(Map{Op::add}, {x}));
    EXPECT_ERROR(InvalidArgument, "not defined", graph.add(Map{Op::exp}, {whole}));
    EXPECT_ERROR(InvalidArgument, "not boolean", graph.add(Map{Op::select}, {x, x, x}));
    EXPECT_ERROR(InvalidArgument, "not in this graph", graph.add(Cast{f16}, {99}));
    EXPECT_ERROR(InvalidArgument, "inner extents", graph.add(Matmul{}, {x, x}));
    EXPECT_ERROR(InvalidArgument, "another axis", graph.add(Concat{0}, {x, y}));
    EXPECT_ERROR(InvalidArgument, "not integers", graph.add(Gather{0}, {x, y}));
    EXPECT_EQ(graph.nodes().size(), 3);
}

TEST_F(Verifier, RefusesAttributesThatDoNotFit) {
    const ValueId x = input({2, 3});
    EXPECT_ERROR(InvalidArgument, "number of elements", graph.add(Reshape{{4}}, {x}));
    EXPECT_ERROR(InvalidArgument, "each axis once", graph.add(Permute{{0, 0}}, {x}));
    EXPECT_ERROR(InvalidArgument, "cannot be broadcast", graph.add(Broadcast{{4, 3}}, {x}));
    EXPECT_ERROR(InvalidArgument, "outside", graph.add(Slice{{0, 1}, {1, -1}, {2, 3}}, {x}));
    EXPECT_ERROR(InvalidArgument, "negative", graph.add(Pad{{0, -1}, {0, 0}}, {x}));
    EXPECT_ERROR(InvalidArgument, "larger than", graph.add(Window{{2}, {1}, {3}}, {x}));
    EXPECT_ERROR(InvalidArgument, "ascend", graph.add(Reduce{Op::add, {1, 0}}, {x}));
    EXPECT_ERROR(InvalidArgument, "out of range", graph.add(Scan{Op::add, 2}, {x}));
}

TEST_F(Verifier, InfersNamedExtents) {
    const ValueId x = input({"n", 4, "w"});
    const ValueId y = graph.add(Conv{{2}, {1}, {1}, {1}, 2}, {x, input({6, 2, 3})});
    EXPECT_EQ(graph.type(y).shape, (Extents{"n", 6, ((Extent("w") - 1) / 2) + 1}));
}

TEST_F(Verifier, ChecksNamedExtentsWhenTheyGetNumbers) {
    const ValueId x = input({"n", "n"});
    graph.add_output("y", graph.add(Reshape{{16}}, {x}, "flat"));
    const auto with = [&](const Shape& shape) { return specialize(graph, std::span(&shape, 1)); };
    EXPECT_EQ(with({4, 4}).nodes().size(), 2);
    EXPECT_ERROR(InvalidArgument, "node 'flat'", with({3, 3}));
    EXPECT_ERROR(InvalidArgument, "n = 2", with({2, 8}));
}

}  // namespace
}  // namespace ferrule::ir
