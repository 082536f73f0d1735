#include "compiler/lowering/storage.hpp"

#include <algorithm>
#include <ranges>

#include "base/dtype.hpp"
#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/shape.hpp"
#include "compiler/lowering/demand.hpp"
#include "compiler/lowering/masks.hpp"

namespace ferrule::compiler {

using Role = TensorInfo::Role;

/// A tensor up to this size costs no more time in f32 than in a half type.
constexpr std::int64_t small_tensor_size = 65536;

namespace {

/// The strides that the user has chosen for an input or output, or else `usual`.
Shape strides_of(const ir::Graph& graph, const ir::NamedValue& port, Role role, Shape usual, const Target& target) {
    const auto chosen = target.strides.find(port.name);
    if (chosen == target.strides.end()) return usual;
    const Shape& strides = chosen->second;
    const Shape shape = graph.shape(port.value);
    const std::string claim =
        fmt::format("{} '{}' of shape {} cannot have the strides {}", role == Role::input ? "input" : "output",
                    port.name, to_string(shape), to_string(strides));
    require(
        strides.size() == shape.size() && std::ranges::all_of(strides, [](std::int64_t stride) { return stride >= 0; }),
        "{}", claim);
    Axes order = all_axes(shape.size());
    std::ranges::sort(order, {}, [&](int axis) { return strides[axis]; });
    std::int64_t reach = 1;
    for (const int axis : order) {
        if (shape[axis] <= 1) continue;
        require(role == Role::input || strides[axis] >= reach, "{}: its elements would overlap", claim);
        require(strides[axis] <= (limits::elements - reach) / (shape[axis] - 1),
                "{}: it would reach across more than {} elements", claim, limits::elements);
        reach += (shape[axis] - 1) * strides[axis];
    }
    return strides;
}

/// The values that are a contraction's results, moved about, masked or added up. They lose no more by being narrowed
/// than if the contraction's store hook had made them.
std::vector<bool> find_sums_of_products(const ir::Graph& graph, const Fusion& fusion) {
    std::vector<bool> found(graph.value_count());
    for (const ir::Node& node : graph.nodes()) {
        const auto* map = node.as<ir::Map>();
        const bool selects = map != nullptr && map->op == Op::select;
        const std::span terms = std::span(node.operands).subspan(selects ? 1 : 0);
        const auto is_found = [&](ir::ValueId term) { return found[term]; };
        const auto is_harmless = [&](ir::ValueId term) { return found[term] || (selects && fusion.is_constant[term]); };
        const bool passes_on = (selects || (map != nullptr && map->op == Op::add) || is_view(graph, node)) &&
                               std::ranges::any_of(terms, is_found) && std::ranges::all_of(terms, is_harmless);
        found[node.results[0]] = passes_on || node.is<ir::Conv, ir::Matmul>();
    }
    return found;
}

std::vector<ir::ValueId> output_values(const ir::Graph& graph, std::span<const std::size_t> positions) {
    std::vector<ir::ValueId> values;
    for (const std::size_t position : positions) values.push_back(graph.outputs()[position].value);
    return values;
}

/// The narrowest type that a precision allows for f32 or a half.
DType least_type(DType stated, Precision precision) {
    switch (precision) {
    case Precision::graph: return stated;
    case Precision::f16: return f16;
    case Precision::bf16: return bf16;
    default: return f32;
    }
}

bool keeps_f32(const ir::Node& node, const Target& target) {
    return std::ranges::count(target.options.f32_nodes, node.source) > 0;
}

/// The results of the nodes that the user keeps in f32, and all that their kernels read for them.
std::vector<bool> find_kept_in_f32(const ir::Graph& graph, const Fusion& fusion, const Target& target) {
    std::vector<bool> kept(graph.value_count());
    for (const ir::Node& node : graph.nodes() | std::views::reverse) {
        const ir::ValueId result = node.results[0];
        if (!keeps_f32(node, target) && (!kept[result] || fusion.is_member[result])) continue;
        for (const ir::ValueId value : node.results) kept[value] = true;
        for (const ir::ValueId value : node.operands) kept[value] = true;
    }
    return kept;
}

}  // namespace

Place add_place(Tensors& tensors, TensorInfo tensor, DType type, const Shape& shape, Shape strides,
                std::int64_t offset) {
    std::int64_t end = offset + 1;
    for (const int axis : all_axes(shape.size())) end += (shape[axis] - 1) * strides[axis];
    tensor.bytes = element_count(shape) == 0 ? 0 : end * size_of(type);
    tensors.push_back(std::move(tensor));
    return {tensors.size() - 1, type, std::move(strides), offset};
}

std::vector<Place> place_ports(const ir::Graph& graph, std::span<const InputLayout> inputs, const Target& target,
                               Tensors& tensors) {
    std::vector<Place> places;
    const auto add = [&](const ir::NamedValue& port, Role role, const Shape& usual, std::int64_t offset) {
        const ir::Type& type = graph.type(port.value);
        places.push_back(add_place(tensors, {.role = role, .binding = places.size()}, type.dtype,
                                   graph.shape(port.value), strides_of(graph, port, role, usual, target), offset));
        places.back().packed = target.packs_ports && !ir::fixed_shape(type.shape);
    };
    for (const InputLayout& layout : inputs)
        add(graph.inputs()[places.size()], Role::input, layout.strides, layout.offset);
    for (const ir::NamedValue& output : graph.outputs())
        add(output, Role::output, dense_strides(graph.shape(output.value)), 0);
    return places;
}

Storage::Storage(const ir::Graph& graph, const Fusion& fusion, const std::vector<Axes>& layouts, const Target& target,
                 Tensors& tensors, std::span<const std::size_t> continued)
    : graph_(graph),
      fusion_(fusion),
      layouts_(layouts),
      target_(target),
      tensors_(tensors),
      before_contraction_(find_values_before_contractions(graph, output_values(graph, continued))),
      sums_of_products_(find_sums_of_products(graph, fusion)),
      kept_in_f32_(find_kept_in_f32(graph, fusion, target)),
      masked_(narrowed(f32) == f16 ? find_masked_values(graph) : std::vector<bool>(graph.value_count())) {}

const Place& Storage::place(ir::ValueId value) {
    if (const auto known = places_.find(value); known != places_.end()) return known->second;
    const Shape shape = graph_.shape(value);
    if (const auto* constant = graph_.producer(value).as<ir::Constant>()) {
        const TensorInfo tensor{.role = Role::constant, .contents = constant->array, .compact = constant->compact};
        return places_[value] = add_place(tensors_, tensor, graph_.type(value).dtype, shape, dense_strides(shape));
    }
    const Group& group = fusion_.groups[fusion_.anchors[value].value().group];
    return places_[value] = add_place(tensors_, {.role = group.constant ? Role::constant : Role::temporary},
                                      stored_type(value, shape, fusion_.feeds_contraction[value]), shape,
                                      dense_strides(shape, layouts_[value]));
}

Place Storage::keep(ir::ValueId output, const Shape& whole, bool feeds_contraction) {
    const Axes& order = layouts_[graph_.producer(output).operands[0]];
    return add_place(tensors_, {}, stored_type(output, whole, feeds_contraction), whole, dense_strides(whole, order));
}

/// Only what contractions write or read is narrowed. Statistics, indices and the like keep their precision. So does all
/// that follows the last contraction, such as a weight's gradient and its update.
DType Storage::stored_type(ir::ValueId member, const Shape& shape, bool feeds_contraction) const {
    const DType stated = graph_.type(member).dtype;
    const Group& group = fusion_.groups[fusion_.anchors[member].value().group];
    const bool borders_contraction = feeds_contraction || graph_.producer(group.leader).is<ir::Conv, ir::Matmul>();
    const bool is_large = element_count(shape) > small_tensor_size;
    const bool is_narrowed = borders_contraction || (is_large && (is_half(stated) || sums_of_products_[member]));
    const bool is_final = !is_half(stated) && !feeds_contraction && !before_contraction_[member];
    const bool is_kept = is_final || kept_in_f32_[member] || keeps_f32(graph_.producer(group.leader), target_);
    return is_narrowed && !is_kept ? narrowed(stated) : (is_half(stated) ? f32 : stated);
}

DType Storage::operand_type(const ir::Node& contraction, DType stated) const {
    return is_half(narrowed(stated)) && keeps_f32(contraction, target_) ? f32 : narrowed(stated);
}

bool Storage::allows_tf32(const ir::Node& contraction) const {
    return target_.options.precision == Precision::tf32 && !keeps_f32(contraction, target_);
}

bool Storage::allows_bf16(const ir::Node& contraction, DType stated) const {
    return least_type(stated, target_.options.precision) == bf16 && !keeps_f32(contraction, target_);
}

DType Storage::narrowed(DType stated) const {
    if (arithmetic_type(stated) != f32) return stated;
    const DType wanted = least_type(stated, target_.options.precision);
    return std::ranges::count(target_.backend.traits().fast_halves, wanted) > 0 ? wanted : f32;
}

}  // namespace ferrule::compiler
