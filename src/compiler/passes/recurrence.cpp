#include "compiler/passes/recurrence.hpp"

#include <algorithm>

#include "base/dtype.hpp"
#include "base/shape.hpp"
#include "compiler/lowering/emitter.hpp"
#include "compiler/passes/rewrite.hpp"
#include "graph/copy.hpp"
#include "kernel/splice.hpp"

// No cell is known by name. A loop's body is turned into one kernel, with its matrix product as one more input, and the
// loads of that kernel show whether each unit reads only its own sums and states.

namespace ferrule::compiler {
namespace {

using ir::Node;
using ir::ValueId;
using kernel::Builder;
using kernel::Coordinates;
using kernel::Id;
using kernel::Index;
using kernel::Kernel;

/// The position among the body's inputs of the one that a value is, apart from its shape and its precision.
std::optional<std::size_t> input_behind(const ir::Graph& body, ValueId value) {
    while (body.producer(value).is<ir::Reshape, ir::Cast>() && is_float(body.type(value).dtype))
        value = body.producer(value).operands[0];
    const auto input = std::ranges::find(body.inputs(), value, &ir::NamedValue::value);
    return input == body.inputs().end() ? std::nullopt : std::optional(input - body.inputs().begin());
}

/// The body's one matrix product, if all else in it works element by element.
const Node* only_product(const ir::Graph& body) {
    const auto is_simple = [&](const Node& node) {
        const auto* constant = node.as<ir::Constant>();
        const ir::Type& type = body.type(node.results[0]);
        return !is_storage_type(type.dtype) && element_count(ir::fixed_shape(type.shape).value_or(Shape{0})) > 0 &&
               (constant != nullptr ? constant->array.size() == 1
                                    : node.is<ir::Input, ir::Map, ir::Cast, ir::Reshape, ir::Permute, ir::Broadcast,
                                              ir::Slice, ir::Matmul>());
    };
    const auto is_product = [](const Node& node) { return node.is<ir::Matmul>(); };
    const bool fits = std::ssize(body.nodes()) <= 256 && std::ranges::all_of(body.nodes(), is_simple) &&
                      std::ranges::count_if(body.nodes(), is_product) == 1;
    return fits ? &*std::ranges::find_if(body.nodes(), is_product) : nullptr;
}

/// Works out a loop's problem. Its hooks read operand `i` of the loop, dense, from slot `i`, and store to the next
/// slot.
class Matcher {
public:
    Matcher(const Node& node, const Target& target)
        : loop_(*node.as<ir::Loop>()), body_(*node.regions[0]), target_(target), product_(only_product(body_)) {}

    std::optional<kernel::Recurrence> match() && {
        if (product_ == nullptr || !measure()) return std::nullopt;
        const std::optional<Kernel> step = step_kernel();
        if (!step || !write_cell(*step)) return std::nullopt;
        Builder weights({problem_.gates * problem_.units, problem_.units});
        weights.result(load(weights, weights_, (weights.axis(1) * problem_.gates * problem_.units) + weights.axis(0)));
        problem_.weights = std::move(weights).finish();
        Builder start({1, problem_.batch, problem_.units});
        for (std::size_t i = 0; i < loop_.carried; ++i) start.result(load(start, swapped(i), point_of(start)));
        problem_.start = std::move(start).finish();
        return std::move(problem_);
    }

private:
    std::int64_t plane() const { return problem_.batch * problem_.units; }
    Index point_of(const Builder& builder) const { return (builder.axis(1) * problem_.units) + builder.axis(2); }
    int sums_slot() const { return static_cast<int>(body_.inputs().size()); }
    /// Between the loop's order of states and the problem's, in which the multiplied one is first.
    std::size_t swapped(std::size_t state) const { return state == 0 ? fed_back_ : (state == fed_back_ ? 0 : state); }

    Id load(Builder& builder, std::size_t operand, const Index& index) const {
        return builder.load(static_cast<int>(operand), body_.type(body_.inputs()[operand].value).dtype, index);
    }

    bool measure() {
        const std::optional<std::size_t> left = input_behind(body_, product_->operands[0]);
        const std::optional<std::size_t> right = input_behind(body_, product_->operands[1]);
        const Shape matrix = body_.shape(product_->operands[1]);
        if (!left || !right || *left >= loop_.carried || *right < loop_.carried + loop_.sequences ||
            matrix.size() != 2 || matrix[1] % matrix[0] != 0) {
            return false;
        }
        fed_back_ = *left;
        weights_ = *right;
        problem_ = {.steps = loop_.count.evaluate({}),
                    .batch = element_count(body_.shape(product_->operands[0])) / matrix[0],
                    .units = matrix[0],
                    .gates = static_cast<int>(matrix[1] / matrix[0]),
                    .states = static_cast<int>(loop_.carried),
                    .packed_slot = sums_slot() + 1};
        const auto is_plane = [&](const ir::NamedValue& output) {
            return element_count(body_.shape(output.value)) == plane() &&
                   arithmetic_type(body_.type(output.value).dtype) == f32 &&
                   body_.producer(output.value).is<ir::Map, ir::Cast, ir::Reshape>();
        };
        return problem_.steps > 1 && arithmetic_type(body_.type(product_->results[0]).dtype) == f32 &&
               std::ranges::all_of(body_.outputs(), is_plane);
    }

    /// The body's outputs over (batch, unit). Its input `i` is in slot `i`, and the sums in the next.
    std::optional<Kernel> step_kernel() {
        std::vector<ValueId> inputs;
        std::vector<ValueId> outputs;
        for (const ir::NamedValue& input : body_.inputs()) inputs.push_back(input.value);
        for (const ir::NamedValue& output : body_.outputs()) outputs.push_back(output.value);
        inputs.push_back(product_->results[0]);
        const ir::Graph rest = extract(body_, inputs, outputs, [](ValueId /*value*/) { return true; });

        std::vector<InputLayout> layouts;
        for (const ValueId input : inputs) layouts.push_back({body_.shape(input), dense_strides(body_.shape(input))});
        Fusion all_inlined;
        all_inlined.is_member.resize(rest.value_count());
        const std::vector<Axes> unstored;
        Tensors tensors;
        Storage storage(rest, all_inlined, unstored, target_, tensors);
        const std::vector<Place> ports = place_ports(rest, layouts, target_, tensors);
        for (std::size_t i = 0; i < layouts.size(); ++i) storage.assign(rest.inputs()[i].value, ports[i]);
        problem_.weight_type = storage.operand_type(*product_, body_.type(product_->results[0]).dtype);
        TaskContext task{rest, all_inlined, storage};
        for (TensorId tensor = 0; tensor < inputs.size(); ++tensor) task.slots.push_back(tensor);
        Emitter emitter(task, {problem_.batch, problem_.units});
        const Index point = kernel::flatten(emitter.builder().axes(), {problem_.batch, problem_.units});
        for (const ir::NamedValue& output : rest.outputs())
            emitter.builder().result(emitter.fetch(output.value, kernel::unflatten(point, rest.shape(output.value))));
        return std::move(emitter).finish();
    }

    /// What stands for one of the step's loads in the cell, or nothing if it reads another unit's value.
    std::optional<Id> replace(Builder& cell, const kernel::Instruction& source, const Index& position) const {
        const Index index = source.index.substitute(Coordinates{cell.axis(1), cell.axis(2)});
        const auto slot = static_cast<std::size_t>(source.slot);
        if (source.slot == sums_slot()) {
            const Index gate = index - (cell.axis(1) * problem_.gates * problem_.units) - cell.axis(2);
            if (!gate.is_constant() || gate.constant() % problem_.units != 0) return std::nullopt;
            return cell.argument(static_cast<int>(gate.constant() / problem_.units), f32);
        }
        if (slot < loop_.carried) {
            if (index != point_of(cell)) return std::nullopt;
            return cell.argument(problem_.gates + static_cast<int>(swapped(slot)), f32);
        }
        const bool is_sequence = slot < loop_.carried + loop_.sequences;
        return load(cell, slot,
                    index + (position * (is_sequence ? element_count(body_.shape(body_.inputs()[slot].value)) : 0)));
    }

    /// The result holds a plane for each last state, and then for each stacked output a plane for each step.
    bool write_cell(const Kernel& step) {
        Builder cell({problem_.steps, problem_.batch, problem_.units});
        const Index position = loop_.reverse ? Index(problem_.steps - 1) - cell.axis(0) : cell.axis(0);
        kernel::Splice splice(cell, step, Coordinates{cell.axis(1), cell.axis(2)});
        for (Id id = 0; id < std::ssize(step.code); ++id) {
            if (step.code[id].kind != kernel::Instruction::Kind::load) continue;
            const std::optional<Id> value = replace(cell, step.code[id], position);
            if (!value) return false;
            splice.bind(id, *value);
        }
        for (std::size_t i = 0; i < loop_.carried; ++i) cell.result(splice.value(step.results[swapped(i)]));
        for (int i = 0; i < std::ssize(step.results); ++i) {
            const bool is_state = i < problem_.states;
            const Index place =
                is_state ? Index(i) : position + problem_.states + ((i - problem_.states) * problem_.steps);
            cell.store(sums_slot(), f32, (place * plane()) + point_of(cell), splice.value(step.results[i]),
                       is_state ? kernel::Guard::less(problem_.steps - 2, cell.axis(0)) : kernel::Guard{});
        }
        problem_.cell = std::move(cell).finish();
        return true;
    }

    const ir::Loop& loop_;
    const ir::Graph& body_;
    const Target& target_;
    const Node* product_;
    /// The operands that the product multiplies.
    std::size_t fed_back_ = 0;
    std::size_t weights_ = 0;
    kernel::Recurrence problem_;
};

/// Adds the recurrence, and gives the parts of its result that stand for the loop's.
std::vector<ValueId> add_recurrence(ir::Graph& result, const ir::Graph& graph, const Node& loop,
                                    const kernel::Recurrence& problem) {
    const std::int64_t planes = problem.states + ((std::ssize(loop.results) - problem.states) * problem.steps);
    const ValueId whole = result.add(
        ir::Recurrence{std::make_shared<const kernel::Recurrence>(problem), {planes, problem.batch, problem.units}},
        loop.operands, loop.source);
    std::vector<ValueId> parts;
    std::int64_t first = 0;
    for (const ValueId value : loop.results) {
        const std::int64_t count = std::ssize(parts) < problem.states ? 1 : problem.steps;
        ValueId part = result.add(ir::Slice{{first, 0, 0}, {1, 1, 1}, {count, problem.batch, problem.units}}, {whole},
                                  loop.source);
        part = result.add(ir::Reshape{graph.type(value).shape}, {part}, loop.source);
        parts.push_back(result.add(ir::Cast{graph.type(value).dtype, false}, {part}, loop.source));
        first += count;
    }
    return parts;
}

}  // namespace

ir::Graph find_recurrences(const ir::Graph& graph, const Target& target) {
    if (std::ranges::none_of(graph.nodes(), &Node::is<ir::Loop>)) return graph;
    const std::vector<bool> constant = find_constants(graph);
    return rewrite(graph, [&](ir::Graph& result, const Node& node) {
        const std::optional<kernel::Recurrence> problem =
            node.is<ir::Loop>() && !constant[node.results[0]] ? Matcher(node, target).match() : std::nullopt;
        const auto takes = [&](device::Provider& provider) { return !provider.propose_recurrence(*problem).empty(); };
        return problem && is_taken(target, takes) ? add_recurrence(result, graph, node, *problem) : result.add(node);
    });
}

}  // namespace ferrule::compiler
