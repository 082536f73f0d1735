#include "common.hpp"

namespace ferrule::python {
namespace {

/// The carried values, and those to stack.
using Step = std::pair<Values, Values>;

LoopResult from_step(Step step) {
    return {std::move(step.first), std::move(step.second)};
}

Step to_step(LoopResult result) {
    return {std::move(result.carried), std::move(result.stacked)};
}

}  // namespace

void define_control(nb::module_& module) {
    module.def("call", call, "callee"_a, "arguments"_a, "Adds the nodes of another graph, and gives its outputs.");
    module.def(
        "loop",
        [](const Extent& count, const Values& initial, const std::function<Step(Values, Values)>& body,
           const Values& sequences, bool reverse) {
            const auto step = [&](const Values& carried, const Values& elements) {
                return from_step(body(carried, elements));
            };
            return to_step(loop(count, initial, step, {sequences, reverse}));
        },
        "count"_a, "initial"_a, "body"_a, nb::kw_only(), "sequences"_a = nb::tuple(), "reverse"_a = false,
        "Runs body(carried, elements of the sequences) `count` times. It and the loop give (carried, stacked).");
    module.def(
        "while_loop",
        [](const Values& initial, const std::function<Value(Values)>& condition,
           const std::function<Step(Values)>& body) {
            return to_step(
                while_loop(initial, condition, [&](const Values& carried) { return from_step(body(carried)); }));
        },
        "initial"_a, "condition"_a, "body"_a,
        "Runs body(carried) while condition(carried) holds. It and the loop give (carried, stacked).");
    module.def("if_else", if_else, "condition"_a, "if_true"_a, "if_false"_a,
               "Runs one of two branches, by one boolean.");
    module.def(
        "gradients", [](const Value& y, const Values& xs) { return gradients(y, xs); }, "y"_a, "xs"_a,
        "The gradient of a float with one element with respect to each of `xs`, as values of the same graph.");
    module.def("stop_gradient", stop_gradient, "x"_a, "x, but a constant as far as gradients go.");
}

}  // namespace ferrule::python
