#include "onnx/host_values.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "ferrule/ops/creation.hpp"
#include "graph/names.hpp"
#include "ops/regions.hpp"
#include "reference/evaluate.hpp"
#include "reference/lanes.hpp"

namespace ferrule::onnx {
namespace {

using detail::GraphAccess;

/// Shapes are short. The limit keeps a model from making the importer compute large tensors.
constexpr std::int64_t most_elements = 1 << 16;
/// Each name is an input of the plans that use it.
constexpr std::int64_t most_names = 64;

/// The shape of a value that could be worked out, as far as its own node tells.
std::optional<Shape> workable_shape(const ir::Graph& graph, ir::ValueId id) {
    std::optional<Shape> shape = ir::fixed_shape(graph.type(id).shape);
    const ir::Node& node = graph.producer(id);
    if (!shape || node.is<ir::Constant>() || element_count(*shape) == 0) return shape;
    if (element_count(*shape) > most_elements ||
        node.is<ir::Input, ir::Argument, ir::Composite, ir::Loop, ir::Conv>() || node.decision() != nullptr)
        return std::nullopt;
    const auto* slice = node.as<ir::Slice>();
    const auto* pad = node.as<ir::Pad>();
    const bool moves =
        (slice != nullptr && !ir::fixed_shape(slice->starts)) || (pad != nullptr && !ir::fixed_shape(pad->before));
    return moves ? std::nullopt : shape;
}

/// Moves symbols by letting the evaluator move their positions.
Symbols rearrange(const ir::Graph& graph, const ir::Node& node, const std::vector<Symbols>& operands,
                  const std::optional<HostArray>& indices) {
    Symbols pool;
    std::vector<HostArray> arrays;
    for (std::size_t i = 0; i < operands.size(); ++i) {
        std::vector<std::int64_t> positions(operands[i].size());
        std::iota(positions.begin(), positions.end(), std::ssize(pool));
        arrays.push_back(HostArray::copy_of(positions, graph.shape(node.operands[i])));
        pool.insert(pool.end(), operands[i].begin(), operands[i].end());
    }
    if (indices) arrays[1] = *indices;
    Symbols result;
    for (const std::int64_t position : reference::to_lanes<std::int64_t>(reference::evaluate(graph, node, arrays))) {
        result.push_back(pool[position]);
    }
    return result;
}

std::optional<Symbols> calculate(const ir::Graph& graph, const ir::Node& node, const std::vector<Symbols>& operands) {
    const DType dtype = graph.type(node.results[0]).dtype;
    if (const auto* reduce = node.as<ir::Reduce>()) {
        if (element_count(graph.shape(node.results[0])) != 1) return std::nullopt;
        std::optional<Symbol> total = operands[0].at(0);
        for (const Symbol& symbol : std::span(operands[0]).subspan(1)) {
            if (total) total = combine(reduce->op, {*total, symbol}, dtype);
        }
        return total ? std::optional(Symbols{*total}) : std::nullopt;
    }
    if (!node.is<ir::Map, ir::Cast>()) return std::nullopt;
    Symbols result;
    for (std::size_t i = 0; i < operands[0].size(); ++i) {
        Symbols elements;
        for (const Symbols& operand : operands) elements.push_back(operand[i]);
        const auto symbol = combine(node.is<ir::Cast>() ? Op::cast : node.as<ir::Map>()->op, elements, dtype);
        if (!symbol) return std::nullopt;
        result.push_back(*symbol);
    }
    return result;
}

}  // namespace

Value HostValues::shape_of(const Value& x) {
    Value shape = ferrule::shape_of(x);
    Symbols symbols;
    for (const Extent& extent : x.shape()) symbols.push_back({{extent}, true});
    known_[GraphAccess::id(shape)] = from_symbols(std::move(symbols), {i64, shape.shape()});
    return shape;
}

std::optional<HostArray> HostValues::array(const Value& value) {
    return find(value).array;
}

std::optional<Extents> HostValues::extents(const Value& value) {
    const Known& known = find(value);
    const std::optional<Symbols> symbols = known.array ? to_symbols(*known.array) : known.symbols;
    if (!symbols || is_float(value.dtype())) return std::nullopt;
    Extents extents;
    for (const Symbol& symbol : *symbols) extents.push_back(symbol.value.numerator);
    return extents;
}

std::optional<Extents> HostValues::measure(const Value& value) {
    if (std::optional<Extents> known = extents(value)) return known;
    const std::optional<Shape> shape = ir::fixed_shape(value.shape());
    if (!shape || element_count(*shape) > most_names) return std::nullopt;
    const ir::ValueId id = GraphAccess::id(value);
    // A shape is usually joined from known extents and one or two others. Only those need names.
    if (const ir::Node node = ops::producer(value); node.is<ir::Concat, ir::Reshape>()) {
        for (const ir::ValueId operand : node.operands) measure(GraphAccess::value(GraphAccess::state(value), operand));
        known_.erase(id);
        if (std::optional<Extents> joined = extents(value)) return joined;
    }
    Symbols symbols;
    for (const Extent& extent : ops::measure(value)) symbols.push_back({{extent}});
    known_[id] = {.symbols = std::move(symbols)};
    measured_.push_back(value);
    return extents(value);
}

std::vector<bool> HostValues::unchecked(const Value& value) {
    const Known& known = find(value);
    if (!known.symbols) return std::vector<bool>(known.array.value().size());
    std::vector<bool> flags;
    for (const Symbol& symbol : *known.symbols)
        flags.push_back(!symbol.is_natural && ir::depends_on_data(symbol.value.numerator));
    return flags;
}

HostValues::Known HostValues::from_symbols(Symbols symbols, const ir::Type& type) {
    std::vector<std::byte> bytes(symbols.size() * size_of(type.dtype));
    for (std::size_t i = 0; i < symbols.size(); ++i) {
        const std::optional<Literal> scalar = to_scalar(symbols[i], type.dtype);
        if (!scalar) return {.symbols = std::move(symbols)};
        scalar->store(&bytes[i * size_of(type.dtype)]);
    }
    return {.array = HostArray(type.dtype, ir::fixed_shape(type.shape).value(), std::move(bytes))};
}

const HostValues::Known& HostValues::find(const Value& value) {
    // No recursion, because the chain behind a value may be as long as the model.
    const ir::Graph& graph = GraphAccess::state(value)->graph;
    std::set<ir::ValueId> needed;
    for (std::vector pending{GraphAccess::id(value)}; !pending.empty();) {
        const ir::ValueId id = pending.back();
        pending.pop_back();
        if (known_.contains(id) || !needed.insert(id).second || !workable_shape(graph, id)) continue;
        std::ranges::copy(graph.producer(id).operands, std::back_inserter(pending));
    }
    for (const ir::ValueId id : needed) known_.emplace(id, work_out(graph, id));
    return known_.at(GraphAccess::id(value));
}

HostValues::Known HostValues::work_out(const ir::Graph& graph, ir::ValueId id) const {
    const std::optional<Shape> shape = workable_shape(graph, id);
    const ir::Node& node = graph.producer(id);
    if (!shape) return {};
    if (element_count(*shape) == 0) return from_symbols({}, graph.type(id));
    if (const auto* list = node.as<ir::ExtentList>()) {
        Symbols symbols;
        for (const Extent& extent : list->values) symbols.push_back({{extent}});
        return from_symbols(std::move(symbols), graph.type(id));
    }

    std::vector<HostArray> arrays;
    for (const ir::ValueId operand : node.operands) {
        if (const auto& array = known_.at(operand).array) arrays.push_back(*array);
    }
    if (arrays.size() == node.operands.size()) return {.array = reference::evaluate(graph, node, arrays)};

    std::vector<Symbols> operands;
    for (const ir::ValueId operand : node.operands) {
        const Known& known = known_.at(operand);
        std::optional<Symbols> symbols =
            known.array && known.array->size() <= most_elements ? to_symbols(*known.array) : known.symbols;
        if (!symbols) return {};
        operands.push_back(std::move(*symbols));
    }
    const auto indices = node.is<ir::Gather>() ? known_.at(node.operands[1]).array : std::nullopt;
    const bool moves = indices || node.is<ir::Reshape, ir::Permute, ir::Broadcast, ir::Slice, ir::Concat>();
    std::optional<Symbols> result =
        moves ? rearrange(graph, node, operands, indices) : calculate(graph, node, operands);
    return result ? from_symbols(std::move(*result), graph.type(id)) : Known{};
}

}  // namespace ferrule::onnx
