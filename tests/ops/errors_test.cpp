#include "support/errors.hpp"

#include "ferrule/ops.hpp"
#include "graph/specialize.hpp"
#include "ops/lowering.hpp"

namespace ferrule {
namespace {

class OperatorErrors : public testing::Test {
protected:
    Graph graph;
    Value x = graph.input("x", f32, {2, 3});
    Value bytes = graph.input("bytes", u8, {2, 3});
    Value image = graph.input("image", f32, {1, 4, 5, 5});
};

TEST_F(OperatorErrors, TypesNeverConvertByThemselves) {
    EXPECT_ERROR(InvalidArgument, "add of f32 [2, 3] and u8 [2, 3]: the element types differ", x + bytes);
    EXPECT_ERROR(InvalidArgument, "mul: the number 0.5 is not a value of u8", bytes * 0.5);
    EXPECT_ERROR(InvalidArgument, "the number 256", bytes + 256);
    EXPECT_ERROR(InvalidArgument, "the number -1", bytes > -1);
    EXPECT_ERROR(InvalidArgument, "mean: it needs floats, not u8", mean(bytes));
    EXPECT_ERROR(InvalidArgument, "both operands are numbers", where(x > 0, 1, 0));
    EXPECT_EQ((bytes * 2.0).dtype(), u8);
}

TEST_F(OperatorErrors, NameTheOperatorThatWasCalled) {
    EXPECT_ERROR(InvalidArgument, "sub: the shapes [2, 3] and [3, 2] do not broadcast", x - transpose(x));
    EXPECT_ERROR(InvalidArgument, "softmax: axis 2 is out of range", softmax(x, 2));
    EXPECT_ERROR(InvalidArgument, "sum: axis 1 is named twice", sum(x, {1, -1}));
    EXPECT_ERROR(InvalidArgument, "squeeze: axis 0 has the extent 2", squeeze(x, {0}));
    EXPECT_ERROR(InvalidArgument, "reshape: only one extent may be -1", reshape(x, {-1, -1}));
    EXPECT_ERROR(InvalidArgument, "another number of elements", reshape(x, {4, -1}));
    EXPECT_ERROR(InvalidArgument, "slice: the step is 0", slice(x, 0, {.step = 0}));
    EXPECT_ERROR(InvalidArgument, "split: the parts [1, 1] do not add up to 3", split(x, 1, {1, 1}));
    EXPECT_ERROR(InvalidArgument, "concat: there is nothing", concat({}, 0));
    EXPECT_ERROR(InvalidArgument, "argmax: axis 0 is empty", argmax(slice(x, 0, {0, 0}), 0));
    EXPECT_ERROR(InvalidArgument, "einsum: 'ijk' does not fit", einsum("ijk->i", {x}));
    EXPECT_ERROR(InvalidArgument, "einsum: the result 'k'", einsum("ij->k", {x}));
}

TEST_F(OperatorErrors, LayersCheckTheirOptions) {
    const Value weights = graph.input("w", f32, {6, 4, 3, 3});
    EXPECT_ERROR(InvalidArgument, "conv: there are 3 strides for 2", conv(image, weights, {.strides = {1, 1, 1}}));
    EXPECT_ERROR(InvalidArgument, "must be positive", conv_transpose(image, weights, {.strides = {0}}));
    EXPECT_ERROR(InvalidArgument, "another number of input channels", conv(image, weights, {.groups = 2}));
    EXPECT_ERROR(InvalidArgument, "a vector is needed", conv(image, weights, {.bias = x}));
    EXPECT_ERROR(InvalidArgument, "larger than the padded input", max_pool(image, {.window = {6, 6}}));
    EXPECT_ERROR(InvalidArgument, "group_norm: 4 channels cannot form 3 groups", group_norm(image, 3));
    EXPECT_ERROR(InvalidArgument, "rescale: the scale -2", rescale(image, {-2}));
    EXPECT_ERROR(InvalidArgument, "depth_to_space", depth_to_space(image, 3));
}

TEST_F(OperatorErrors, SurplusGatesAndHeadsAreRefused) {
    const auto ones = [&](const Extents& shape) { return full(graph, f32, shape, 1); };
    const Value steps = ones({5, 1, 2});
    EXPECT_ERROR(InvalidArgument, "gru: the input weights [8, 2] are not for 3 gates of 2 units",
                 gru(steps, {ones({8, 2}), ones({6, 2})}));
    EXPECT_ERROR(InvalidArgument, "the hidden biases [12]",
                 gru(steps, {.input = ones({6, 2}), .hidden = ones({6, 2}), .hidden_bias = ones({12})}));
    EXPECT_ERROR(InvalidArgument, "the peepholes [8]",
                 lstm(steps, {ones({8, 2}), ones({8, 2})}, {}, {.peepholes = ones({8})}));
    EXPECT_ERROR(InvalidArgument, "attention: 1 heads of queries cannot share 2",
                 attention(ones({1, 3, 4}), ones({2, 3, 4}), ones({2, 3, 4})));
}

TEST_F(OperatorErrors, GraphsCheckTheirPorts) {
    Graph other;
    EXPECT_ERROR(InvalidArgument, "different graphs", x + other.input("x", f32, {2, 3}));
    EXPECT_ERROR(InvalidArgument, "another graph", other.output("y", x));
    EXPECT_ERROR(InvalidArgument, "already has an input named 'x'", graph.input("x", f32, {}));
    EXPECT_ERROR(InvalidArgument, "input 'z' has the extent -1", graph.input("z", f32, {-1}));
    EXPECT_ERROR(InvalidArgument, "neither a name", graph.input("z", f32, {Extent("n") * 2}));
}

TEST_F(OperatorErrors, LeaveTheGraphUsable) {
    EXPECT_ERROR(InvalidArgument, "softmax", softmax(x, 9));
    EXPECT_EQ(ops::producer(sigmoid(x)).source, "sigmoid");
}

TEST_F(OperatorErrors, NamedExtentsAreCheckedWithTheirNumbers) {
    Graph open;
    open.output("y", split(open.input("x", f32, {"n"}), 0, {1, 2})[0]);
    const auto with = [&](const Shape& shape) {
        return ir::specialize(detail::GraphAccess::state(open)->graph, std::span(&shape, 1));
    };
    EXPECT_EQ(with({3}).outputs().size(), 1);
    EXPECT_ERROR(InvalidArgument, "node 'split'", with({4}));
}

}  // namespace
}  // namespace ferrule
