#include <cmath>

#include "ferrule/onnx.hpp"
#include "onnx/model_writer.hpp"
#include "onnx/tensor_proto.hpp"
#include "support/errors.hpp"
#include "support/evaluation.hpp"

namespace ferrule::test {
namespace {

class Importer : public ModelFiles {
protected:
    static std::vector<double> run(const Graph& graph, const std::vector<double>& elements, const Shape& shape) {
        return reference::to_lanes<double>(evaluate(graph, {array_of(elements, shape)})[0]);
    }
};

TEST_F(Importer, GivesEachOpenExtentAName) {
    const Graph graph = load(model(input("x", {"n", "3", "", "0", "-1", "None", "None"}) + output("x")));
    EXPECT_EQ(to_string(graph.inputs()[0].shape), "[n, 3, x[2], x[3], x[4], x[5], x[6]]");
}

TEST_F(Importer, TakesWeightsListedAsInputsAndNodesInAnyOrder) {
    const Graph graph = load(model(input("w", {"1"}) + input("x", {"2"}) + initializer("w", array_of({10}, {1})) +
                                   node("Neg", {"a"}, {"y"}) + node("Add", {"x", "w"}, {"a"}) + output("y")));
    EXPECT_THAT(run(graph, {1, 2}, {2}), are({-11, -12}));
}

TEST_F(Importer, WorksOutShapeArithmetic) {
    const Graph graph = load(
        model(input("x", {"n", "w"}) + integers("one", {1}) + integers("two", {2}) + integers("open", {-1}) +
              node("Shape", {"x"}, {"s"}) + node("Gather", {"s", "one"}, {"w"}) + node("Div", {"w", "two"}, {"half"}) +
              node("Equal", {"half", "open"}, {"is_open"}) + node("Where", {"is_open", "one", "half"}, {"kept"}) +
              node("Size", {"x"}, {"size"}) + node("Div", {"size", "w"}, {"n"}) +
              node("Concat", {"n", "two", "kept"}, {"target"}, attribute("axis", 0)) +
              node("Reshape", {"x", "target"}, {"y"}) + output("y")));
    EXPECT_EQ(graph.outputs()[0].shape, (Extents{"n", 2, Extent("w") / 2}));
}

TEST_F(Importer, FollowsShapesThroughFloatsAndNegativeNumbers) {
    // x[trunc(n * -0.7):]
    const Graph graph =
        load(model(input("x", {"n"}) + initializer("scale", array_of({-0.7}, {})) + node("Shape", {"x"}, {"n"}) +
                   node("Cast", {"n"}, {"real"}, attribute("to", 1)) + node("Mul", {"real", "scale"}, {"scaled"}) +
                   node("Cast", {"scaled"}, {"start"}, attribute("to", 7)) + node("Slice", {"x", "start", "n"}, {"y"}) +
                   output("y")));
    EXPECT_THAT(run(graph, {1, 2, 3, 4}, {4}), are({3, 4}));
    EXPECT_THAT(run(graph, {1}, {1}), are({1}));
}

TEST_F(Importer, FollowsEachVersion) {
    const Message softmax =
        input("x", {"1", "2", "2"}) + node("Softmax", {"x"}, {"y"}, attribute("axis", 1)) + output("y");
    EXPECT_THAT(run(load(model(softmax, 11)), {0, 0, 0, 0}, {1, 2, 2}), are({0.25, 0.25, 0.25, 0.25}));
    EXPECT_THAT(run(load(model(softmax, 13)), {0, 0, 0, 0}, {1, 2, 2}), are({0.5, 0.5, 0.5, 0.5}));

    const Message ports = input("x", {"2", "2"}) + output("y");
    const Message by_attribute = node("ReduceSum", {"x"}, {"y"}, attribute("axes", Shape{0}));
    const Message by_input = integers("axes", {0}) + node("ReduceSum", {"x", "axes"}, {"y"});
    EXPECT_THAT(run(load(model(ports + by_attribute, 11)), {1, 2, 3, 4}, {2, 2}), are({4, 6}));
    EXPECT_THAT(run(load(model(ports + by_input, 13)), {1, 2, 3, 4}, {2, 2}), are({4, 6}));
    EXPECT_ERROR(Unsupported, "'axes' is not supported in opset 13", load(model(ports + by_attribute, 13)));
}

TEST_F(Importer, InlinesFunctionsWithTheirAttributes) {
    const Message reference = field(5, field(1, "axis") + field(20, 2) + field(21, "along"));
    const Message body = field(4, "Concat") + field(1, "a") + field(1, "a") + field(2, "b") + reference;
    const Message function = field(1, "Twice") + field(10, "local") + field(4, "a") + field(5, "b") + field(7, body);
    const Message call = node("Twice", {"x"}, {"y"}, field(7, "local") + attribute("along", 1));
    const Graph graph = load(model(input("x", {"2", "1"}) + call + output("y")) + field(25, function));
    EXPECT_THAT(run(graph, {1, 2}, {2, 1}), are({1, 1, 2, 2}));
}

TEST_F(Importer, ChoosesABranchInTheRun) {
    const Message first = initializer("w", array_of({10}, {})) + node("Add", {"x", "w"}, {"z"}) + output("z");
    const Message branches = graph_attribute("then_branch", first) + graph_attribute("else_branch", output("x"));
    const Graph graph = load(model(input("x", {}) + node("Cast", {"x"}, {"c"}, attribute("to", 9)) +
                                   node("If", {"c"}, {"y"}, branches) + output("y")));
    EXPECT_THAT(run(graph, {1}, {}), are({11}));
    EXPECT_THAT(run(graph, {0}, {}), are({0}));
}

TEST_F(Importer, ReadsEveryEncodingOfElements) {
    const auto read = [&](const Message& tensor) {
        return reference::to_lanes<double>(onnx::read_tensor_proto(write("t.pb", field(1, 2) + tensor)));
    };
    const std::string one{"\0\0\x80\x3f", 4};
    EXPECT_THAT(read(field(2, 1) + field(4, one + one)), are({1, 1}));
    // '%' is the key of one float that is not packed.
    EXPECT_THAT(read(field(2, 1) + "%" + one + "%" + one), are({1, 1}));
    EXPECT_THAT(read(field(2, 3) + field(5, -5) + field(5, 7)), are({-5, 7}));
    EXPECT_THAT(read(field(2, 7) + field(7, "\x05\x06")), are({5, 6}));
    EXPECT_THAT(read(field(2, 10) + field(5, 0x3C00) + field(5, 0xC000)), are({1, -2}));
    EXPECT_ERROR(FileError, "t.pb", read(field(2, 7) + field(7, 5)));
}

}  // namespace
}  // namespace ferrule::test
