#include "ferrule/ops.hpp"
#include "onnx/table.hpp"
#include "ops/lowering.hpp"

namespace ferrule::onnx {
namespace {

void import_if(Call& c) {
    if (c.known(0)) {
        const bool holds = c.scalar(0).integer() != 0;
        c.ignore(holds ? "else_branch" : "then_branch");
        for (const Value& result : c.run(holds ? "then_branch" : "else_branch", {})) c.give(result);
        return;
    }
    // No operator has a side effect or can fault, so both branches may run.
    const std::vector<Value> first = c.run("then_branch", {});
    const std::vector<Value> second = c.run("else_branch", {});
    require(first.size() == second.size(), "its branches have {} and {} outputs", first.size(), second.size());
    for (std::size_t i = 0; i < first.size(); ++i) {
        if (first[i].shape() != second[i].shape()) {
            fail<Unsupported>(
                "its condition is known only when the model runs, which is not supported for branches of the different "
                "shapes {} and {}",
                to_string(first[i].shape()), to_string(second[i].shape()));
        }
        c.give(where(reshape(c[0], {}), first[i], second[i]));
    }
}

/// A list attribute with a number, by default 0, for each of some inputs or outputs.
Axes for_each(Call& c, std::string_view name, std::size_t count) {
    const Shape numbers = c.integers(name, Shape(count, 0));
    require(numbers.size() == count, "its attribute '{}' needs {} numbers", name, count);
    return to_axes(numbers);
}

void import_scan(Call& c) {
    std::vector<Value> states = c.inputs();
    const std::int64_t count = c.integer("num_scan_inputs");
    require(count > 0 && count <= std::ssize(states), "num_scan_inputs is {}, of {} inputs", count, states.size());
    std::vector<Value> sequences(states.end() - count, states.end());
    states.erase(states.end() - count, states.end());
    require(c.output_count() >= states.size(), "it has fewer outputs than states");
    std::vector<std::vector<Value>> collected(c.output_count() - states.size());

    const Axes axes = for_each(c, "scan_input_axes", sequences.size());
    const Axes backward = for_each(c, "scan_input_directions", sequences.size());
    const std::int64_t steps = ops::unrolled(sequences[0].extent(axes[0]));
    std::vector<std::vector<Value>> slices;
    for (std::size_t i = 0; i < sequences.size(); ++i) {
        slices.push_back(
            split(backward[i] != 0 ? flip(sequences[i], axes[i]) : sequences[i], axes[i], Extents(steps, 1)));
    }
    for (std::int64_t step = 0; step < steps; ++step) {
        std::vector<Value> arguments = states;
        for (std::size_t i = 0; i < slices.size(); ++i) arguments.push_back(squeeze(slices[i][step], {axes[i]}));
        const std::vector<Value> results = c.run("body", arguments);
        require(results.size() == c.output_count(), "its body has {} outputs, not {}", results.size(),
                c.output_count());
        std::copy_n(results.begin(), states.size(), states.begin());
        for (std::size_t i = 0; i < collected.size(); ++i) collected[i].push_back(results[states.size() + i]);
    }

    const Axes output_axes = for_each(c, "scan_output_axes", collected.size());
    const Axes prepended = for_each(c, "scan_output_directions", collected.size());
    for (const Value& state : states) c.give(state);
    for (std::size_t i = 0; i < collected.size(); ++i) {
        const Value stacked = stack(collected[i], output_axes[i]);
        c.give(prepended[i] != 0 ? flip(stacked, output_axes[i]) : stacked);
    }
}

}  // namespace

Rows control_rows() {
    return {
        {"If", import_if},
        {"Scan", import_scan, 9},
    };
}

}  // namespace ferrule::onnx
