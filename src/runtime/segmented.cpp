#include "runtime/segmented.hpp"

#include "base/error.hpp"
#include "base/limits.hpp"
#include "ferrule/cancellation.hpp"
#include "graph/specialize.hpp"
#include "ops/graph_access.hpp"
#include "reference/oracle.hpp"

namespace ferrule::runtime {
namespace {

/// For each deferred node.
constexpr std::size_t max_built_graphs = 16;

HostArray read(const Tensor& tensor) {
    return {tensor.dtype(), tensor.shape(), tensor.to_bytes()};
}

bool holds(const Tensor& condition) {
    return read(condition).at(0).integer() != 0;
}

std::vector<Extents> shapes_of(std::span<const Tensor> tensors) {
    std::vector<Extents> shapes;
    for (const Tensor& tensor : tensors) shapes.push_back(ir::to_extents(tensor.shape()));
    return shapes;
}

Graph as_public(ir::Graph graph) {
    Graph result;
    detail::GraphAccess::state(result)->graph = std::move(graph);
    return result;
}

}  // namespace

SegmentedGraph::Tensors SegmentedGraph::Frame::get(std::span<const ir::ValueId> values) const {
    Tensors found;
    for (const ir::ValueId value : values) found.push_back(tensors.at(value));
    return found;
}

void SegmentedGraph::Frame::set(std::span<const ir::ValueId> values, const Tensors& results) {
    for (std::size_t i = 0; i < values.size(); ++i) tensors.emplace(values[i], results.at(i));
}

SegmentedGraph::SegmentedGraph(ir::Graph graph, SegmentContext context)
    : graph_(std::move(graph)), context_(std::move(context)), rounds_(compiler::divide_into_rounds(graph_)) {
    for (compiler::Round& round : rounds_) {
        segments_.push_back(round.segment ? std::make_shared<ProgramState>(as_public(std::move(round.segment->graph)),
                                                                           context_.device, context_.options,
                                                                           context_.weights, context_.arena)
                                          : nullptr);
        for (const ir::Node& node : round.decisions) {
            if (node.is<ir::Deferred>())
                built_.emplace(&node, std::make_unique<Recent<Facts, Pointer>>(max_built_graphs));
            for (const ir::Region& region : node.regions) {
                regions_.emplace(region.get(), std::make_shared<SegmentedGraph>(*region, context_));
            }
        }
    }
}

std::vector<Tensor> SegmentedGraph::run(std::span<const Tensor> inputs, ir::Substitution names,
                                        const SegmentObserver& observer) const {
    ir::bind_inputs(graph_, shapes_of(inputs), names);
    Frame frame{{}, std::move(names), observer};
    for (std::size_t i = 0; i < inputs.size(); ++i) frame.tensors.emplace(graph_.inputs()[i].value, inputs[i]);

    for (std::size_t round = 0; round < rounds_.size(); ++round) {
        run_segment(round, frame);
        // All downloads start before the first is waited for.
        for (const ir::Node& node : rounds_[round].decisions) {
            for (const Tensor& tensor : frame.get(std::span(node.operands).first(compiler::deciding_operands(node)))) {
                tensor.prefetch_to_host();
            }
        }
        for (const ir::Node& node : rounds_[round].decisions) {
            frame.set(node.results, decide(node, frame.get(node.operands), frame));
        }
        for (const ir::ValueId value : rounds_[round].finished) frame.tensors.erase(value);
    }
    Tensors outputs;
    for (const ir::NamedValue& output : graph_.outputs()) outputs.push_back(frame.tensors.at(output.value));
    return outputs;
}

void SegmentedGraph::run_segment(std::size_t round, Frame& frame) const {
    const std::optional<compiler::Segment>& segment = rounds_[round].segment;
    if (!segment) return;
    Tensors inputs;
    for (const std::string& name : segment->names) {
        inputs.push_back(Tensor::zeros(u8, compiler::carrier_shape(frame.names(Extent(name)).evaluate({}))));
    }
    for (Tensor& tensor : frame.get(segment->inputs)) inputs.push_back(std::move(tensor));
    if (frame.observer) frame.observer(segments_[round], inputs);
    std::vector<Output> outputs(segment->outputs.size());
    segments_[round]->call(inputs, outputs);
    for (std::size_t i = 0; i < outputs.size(); ++i)
        frame.tensors.emplace(segment->outputs[i], outputs[i].tensor.value());
}

SegmentedGraph::Tensors SegmentedGraph::decide(const ir::Node& node, const Tensors& operands, Frame& frame) const {
    if (node.is<ir::Measure>()) {
        ir::bind_measured(*node.decision(), read(operands[0]), frame.names);
        return operands;
    }
    Tensors results;
    if (node.is<ir::If>()) {
        const SegmentedGraph& branch = *regions_.at(node.regions[holds(operands[0]) ? 0 : 1].get());
        results = branch.run(std::span(operands).subspan(1), frame.names, frame.observer);
    } else {
        results = node.is<ir::While>() ? run_while(node, operands, frame) : run_deferred(node, operands, frame);
    }
    ir::bind_results(*node.decision(), shapes_of(results), frame.names);
    return results;
}

SegmentedGraph::Tensors SegmentedGraph::run_while(const ir::Node& node, const Tensors& operands,
                                                  const Frame& frame) const {
    const ir::While& loop = *node.as<ir::While>();
    const SegmentedGraph& body = *regions_.at(node.regions[0].get());
    Tensors arguments(operands.begin() + 1, operands.end());
    std::vector<Tensors> elements(loop.results.size() - loop.carried);
    ir::Substitution names = frame.names;
    // Without a step, the elements' open extents are 0.
    for (const std::string& name : loop.names) names.bind(name, 0);
    std::int64_t steps = 0;
    for (Tensor condition = operands[0]; holds(condition);) {
        Cancellation::check();
        require<Unsupported>(++steps <= limits::loop_steps, "node '{}' is past the limit of {} steps", node.source,
                             limits::loop_steps);
        ir::bind_results(loop, shapes_of(std::span(arguments).first(loop.carried)), names);
        const Tensors outputs = body.run(arguments, names, frame.observer);
        condition = outputs[0];
        std::copy_n(outputs.begin() + 1, loop.carried, arguments.begin());
        for (std::size_t i = 0; i < elements.size(); ++i) elements[i].push_back(outputs[1 + loop.carried + i]);
    }
    arguments.erase(arguments.begin() + static_cast<std::ptrdiff_t>(loop.carried), arguments.end());
    try {
        for (const Tensors& list : elements) arguments.push_back(stack(list, names(loop.results[arguments.size()])));
    } catch (const Error&) {
        rethrow_with_context(fmt::format("node '{}'", node.source));
    }
    return arguments;
}

/// `type` is that of the result, for when there is no element.
Tensor SegmentedGraph::stack(const Tensors& elements, const ir::Type& type) const {
    if (elements.empty()) return Tensor::zeros(type.dtype, ir::fixed_shape(type.shape).value());
    const Shape& each = elements[0].shape();
    Shape shape = each;
    shape.insert(shape.begin(), std::ssize(elements));
    Tensor result = Tensor::zeros(type.dtype, shape, DeviceState::handle(context_.device));
    for (std::int64_t i = 0; i < shape[0]; ++i) {
        if (elements[i].shape() != each) {
            fail("its steps give the shapes {} and {}, which cannot be stacked", to_string(each),
                 to_string(elements[i].shape()));
        }
        result.slice(0, i, i + 1).reshape(each).copy_from(elements[i]);
    }
    return result;
}

SegmentedGraph::Tensors SegmentedGraph::run_deferred(const ir::Node& node, const Tensors& operands,
                                                     const Frame& frame) const {
    const ir::Deferred& deferred = *node.as<ir::Deferred>();
    Facts facts;
    for (const Tensor& operand : operands) {
        facts.shapes.push_back(operand.shape());
        if (facts.values.size() < deferred.deciding) facts.values.push_back(operand.to_bytes());
    }
    const auto build = [&] {
        std::vector<HostArray> values;
        for (std::size_t i = 0; i < deferred.deciding; ++i)
            values.emplace_back(operands[i].dtype(), facts.shapes[i], facts.values[i]);
        const auto shapes = std::span(facts.shapes).subspan(deferred.deciding);
        ir::Graph graph = ir::specialize(*(*deferred.build)(values, shapes), shapes, reference::constant_oracle());
        return std::pair<Facts, Pointer>(facts, std::make_shared<SegmentedGraph>(std::move(graph), context_));
    };
    const Pointer graph = built_.at(&node)->find_or_make([&](const Facts& other) { return other == facts; }, build);
    return graph->run(std::span(operands).subspan(deferred.deciding), {}, frame.observer);
}

}  // namespace ferrule::runtime
