#include "graph/infer.hpp"

#include <algorithm>

#include "base/dtype.hpp"
#include "base/error.hpp"
#include "base/shape.hpp"
#include "base/text.hpp"
#include "graph/procedure.hpp"

namespace ferrule::ir {
namespace {

using Operands = std::span<const Type>;

void check(bool condition, const char* rule) {
    if (!condition) throw InvalidArgument(rule);
}

bool may_be_at_least(const Extent& a, const Extent& b) {
    return (a - b).number().value_or(0) >= 0;
}

bool all_positive(const Shape& numbers) {
    return std::ranges::all_of(numbers, [](std::int64_t number) { return number > 0; });
}

const Type& only(Operands operands) {
    check(operands.size() == 1, "it takes one operand");
    return operands[0];
}

void check_axis(int axis, const Type& type) {
    check(axis >= 0 && axis < std::ssize(type.shape), "the axis is out of range");
}

void check_factors(Operands operands) {
    check(operands.size() == 2, "it takes two operands");
    check(operands[0].dtype == operands[1].dtype, "the element types differ");
    check(operands[0].dtype != boolean, "booleans cannot be multiplied");
    check(!is_storage_type(operands[0].dtype), "a storage type has no arithmetic; cast it first");
}

Extent window_count(const Extent& input, const Extent& size, std::int64_t stride, std::int64_t dilation) {
    const Extent span = ((size - 1) * dilation) + 1;
    check(may_be_at_least(input, span), "the window is larger than the padded input");
    return ((input - span) / stride) + 1;
}

/// Kernels multiply steps by the pitch of a padded input, also along an axis that has room for no second step.
void check_reach(const Extents& padded, const Shape& strides, const Shape& dilations) {
    const std::size_t first = padded.size() - strides.size();
    double reach = 1;
    for (std::size_t axis = 0; axis < padded.size(); ++axis) {
        const std::int64_t step = axis < first ? 1 : std::max(strides[axis - first], dilations[axis - first]);
        reach *= static_cast<double>(std::max(padded[axis].number().value_or(1), step));
    }
    require<Unsupported>(reach <= 0x1p56, "its padding, strides and dilations reach across more than 2^56 elements");
}

Type infer(const Input& input, Operands /*none*/) {
    return {input.dtype, input.shape};
}

Type infer(const Argument& argument, Operands /*none*/) {
    return argument.type;
}

Type infer(const Constant& constant, Operands /*none*/) {
    return {constant.array.dtype(), to_extents(constant.array.shape())};
}

Type infer(const ExtentList& list, Operands /*none*/) {
    return {i64, {list.values.size()}};
}

Type infer(const Recurrence& recurrence, Operands /*operands*/) {
    return {f32, to_extents(recurrence.shape)};
}

Type infer(const Iota& iota, Operands /*none*/) {
    return {i64, {iota.count}};
}

Type infer(const Map& map, Operands operands) {
    check(map.op != Op::cast && std::ssize(operands) == arity(map.op), "the number of operands is wrong");
    const DType dtype = operands.back().dtype;
    for (const Type& operand : operands) {
        const bool is_condition = map.op == Op::select && &operand == operands.data();
        check(operand.dtype == (is_condition ? boolean : dtype),
              is_condition ? "the condition is not boolean" : "the element types differ");
        check(may_equal(operand.shape, operands[0].shape), "the shapes differ");
    }
    check(accepts(map.op, dtype), is_storage_type(dtype) ? "a storage type has no arithmetic; cast it first"
                                                         : "it is not defined for this element type");
    return {result_type(map.op, dtype), operands[0].shape};
}

Type infer(const Cast& cast, Operands operands) {
    check(!is_storage_type(only(operands).dtype) && !is_storage_type(cast.dtype), "it is not for storage types");
    return {cast.dtype, operands[0].shape};
}

Type infer(const Reinterpret& reinterpret, Operands operands) {
    const DType from = only(operands).dtype;
    check(from == u8 ? is_storage_type(reinterpret.dtype) : is_storage_type(from) && reinterpret.dtype == u8,
          "it converts only between a storage type and u8");
    return {reinterpret.dtype, operands[0].shape};
}

Type infer(const Reshape& reshape, Operands operands) {
    if (!may_equal(product(reshape.shape), product(only(operands).shape))) {
        fail("the shape {} has another number of elements", to_string(reshape.shape));
    }
    return {operands[0].dtype, reshape.shape};
}

Type infer(const Permute& permute, Operands operands) {
    check(is_permutation(permute.order, only(operands).shape.size()), "the order must name each axis once");
    return {operands[0].dtype, permuted(operands[0].shape, permute.order)};
}

Type infer(const Broadcast& broadcast, Operands operands) {
    const auto fits = [](const Extent& from, const Extent& to) { return may_equal(from, 1) || may_equal(from, to); };
    if (!std::ranges::equal(only(operands).shape, broadcast.shape, fits)) {
        fail("it cannot be broadcast to {}", to_string(broadcast.shape));
    }
    return {operands[0].dtype, broadcast.shape};
}

Type infer(const Slice& slice, Operands operands) {
    const Extents& shape = only(operands).shape;
    check(
        slice.starts.size() == shape.size() && slice.steps.size() == shape.size() && slice.shape.size() == shape.size(),
        "it needs a start, a step and an extent for each axis");
    for (const int axis : all_axes(shape.size())) {
        if (may_equal(slice.shape[axis], 0)) continue;
        for (const Extent& end :
             {slice.starts[axis], slice.starts[axis] + ((slice.shape[axis] - 1) * slice.steps[axis])}) {
            check(may_be_at_least(end, 0) && may_be_at_least(shape[axis] - 1, end), "it reaches outside the tensor");
        }
    }
    return {operands[0].dtype, slice.shape};
}

Type infer(const Pad& pad, Operands operands) {
    Type result = only(operands);
    check(pad.before.size() == result.shape.size() && pad.after.size() == result.shape.size(),
          "it needs two amounts for each axis");
    for (const int axis : all_axes(result.shape.size())) {
        const Extent added = pad.before[axis] + pad.after[axis];
        check(may_be_at_least(pad.before[axis], 0) && may_be_at_least(pad.after[axis], 0), "an amount is negative");
        check(pad.mode == PadMode::constant || result.shape[axis] != 0 || may_equal(added, 0),
              "an empty axis has no elements to repeat");
        result.shape[axis] = result.shape[axis] + added;
    }
    return result;
}

Type infer(const Concat& concat, Operands operands) {
    check(!operands.empty(), "it takes at least one operand");
    Type result = operands[0];
    for (const Type& operand : operands) check_axis(concat.axis, operand);
    for (const Type& operand : operands.subspan(1)) {
        Extents others = operand.shape;
        others[concat.axis] = result.shape[concat.axis];
        check(operand.dtype == result.dtype, "the element types differ");
        check(may_equal(others, result.shape), "the shapes differ along another axis");
        result.shape[concat.axis] = result.shape[concat.axis] + operand.shape[concat.axis];
    }
    return result;
}

Type infer(const Window& window, Operands operands) {
    Type result = only(operands);
    const std::size_t count = window.sizes.size();
    check(count <= result.shape.size() && window.strides.size() == count && window.dilations.size() == count,
          "it needs a size, a stride and a dilation for each spatial axis");
    check(all_positive(window.sizes) && all_positive(window.strides) && all_positive(window.dilations),
          "sizes, strides and dilations must be positive");
    check_reach(result.shape, window.strides, window.dilations);
    const std::size_t first = result.shape.size() - count;
    for (std::size_t i = 0; i < count; ++i) {
        result.shape[first + i] =
            window_count(result.shape[first + i], window.sizes[i], window.strides[i], window.dilations[i]);
        result.shape.emplace_back(window.sizes[i]);
    }
    return result;
}

Type infer(const Gather& gather, Operands operands) {
    check(operands.size() == 2, "it takes data and indices");
    Type result = operands[0];
    const Type& indices = operands[1];
    check_axis(gather.axis, result);
    check(is_integer(indices.dtype), "the indices are not integers");
    check(result.shape[gather.axis] != 0 || may_equal(product(indices.shape), 0), "an empty axis has nothing to take");
    const auto place = result.shape.erase(result.shape.begin() + gather.axis);
    result.shape.insert(place, indices.shape.begin(), indices.shape.end());
    return result;
}

Type infer(const Scatter& scatter, Operands operands) {
    check(operands.size() == 3, "it takes data, indices and updates");
    const Type& data = operands[0];
    check_axis(scatter.axis, data);
    // Every index is out of range on an empty axis, which a gather would refuse.
    Type source = data;
    source.shape[scatter.axis] = 1;
    const Type taken = infer(Gather{scatter.axis}, std::vector{source, operands[1]});
    check(operands[2].dtype == data.dtype, "the element types differ");
    check(may_equal(operands[2].shape, taken.shape), "the updates do not fit the indices");
    check(!scatter.op || (is_reduction(*scatter.op) && accepts(*scatter.op, data.dtype) && data.dtype != boolean),
          "it is not defined for this element type");
    return data;
}

Type infer(const Lookup& lookup, Operands operands) {
    check(lookup.at.size() == only(operands).shape.size(), "it needs a coordinate for each axis");
    return {operands[0].dtype, to_extents(lookup.shape)};
}

Type infer(const Sort& sort, Operands operands) {
    Extents shape = only(operands).shape;
    check_axis(sort.axis, operands[0]);
    check(!is_storage_type(operands[0].dtype), "a storage type has no order; cast it first");
    check(may_be_at_least(shape[sort.axis], sort.count), "the axis has fewer elements than are asked for");
    shape[sort.axis] = sort.count;
    return {i64, std::move(shape)};
}

std::vector<Type> infer_custom(const Custom& custom, Operands operands) {
    const Procedure& procedure = *custom.procedure;
    check(std::ssize(operands) >= procedure.written, "it needs an operand for each tensor that it writes");
    check(std::ranges::all_of(custom.space, [](const Extent& extent) { return may_be_at_least(extent, 0); }),
          "its space has a negative extent");
    std::vector<Type> results;
    for (const StatementId id : procedure.returned) results.push_back({procedure.statements[id].type, custom.space});
    results.insert(results.end(), operands.end() - procedure.written, operands.end());
    return results;
}

Type infer(const Reduce& reduce, Operands operands) {
    Type result = only(operands);
    check(is_reduction(reduce.op) && accepts(reduce.op, result.dtype), "it is not defined for this element type");
    check(std::ranges::adjacent_find(reduce.axes, std::greater_equal()) == reduce.axes.end(),
          "the axes must ascend, with none twice");
    for (const int axis : reduce.axes) {
        check_axis(axis, result);
        result.shape[axis] = 1;
    }
    return result;
}

Type infer(const Scan& scan, Operands operands) {
    check_axis(scan.axis, only(operands));
    check(is_reduction(scan.op) && accepts(scan.op, operands[0].dtype), "it is not defined for this element type");
    return operands[0];
}

Type infer(const Matmul& /*matmul*/, Operands operands) {
    check_factors(operands);
    const std::span<const Extent> left = operands[0].shape;
    const std::span<const Extent> right = operands[1].shape;
    check(left.size() >= 2 && right.size() >= 2, "both operands need at least two axes");
    check(right.size() == 2 || may_equal(left.first(left.size() - 2), right.first(right.size() - 2)),
          "the batch extents differ");
    check(may_equal(left.back(), right[right.size() - 2]), "the inner extents differ");
    Type result = operands[0];
    result.shape.back() = right.back();
    return result;
}

Type infer(const Conv& conv, Operands operands) {
    check_factors(operands);
    const Extents& input = operands[0].shape;
    const Extents& weights = operands[1].shape;
    const std::size_t count = conv.strides.size();
    check(count > 0 && input.size() == count + 2 && weights.size() == count + 2 && conv.dilations.size() == count &&
              conv.pad_before.size() == count && conv.pad_after.size() == count,
          "the input, weights, strides, dilations and padding disagree on the number of spatial axes");
    check(all_positive(conv.strides) && all_positive(conv.dilations) && conv.groups > 0,
          "strides, dilations and groups must be positive");
    check(may_equal(input[1], weights[1] * conv.groups), "the weights are for another number of input channels");
    check(weights[0].number().value_or(0) % conv.groups == 0, "the groups do not divide the output channels");
    Type result{operands[0].dtype, {input[0], weights[0]}};
    Extents padded = input;
    for (std::size_t i = 0; i < count; ++i) {
        check(may_be_at_least(conv.pad_before[i], 0), "the padding is negative");
        check(may_be_at_least(weights[i + 2], 1), "the window is empty");
        padded[i + 2] = input[i + 2] + conv.pad_before[i] + conv.pad_after[i];
        result.shape.push_back(window_count(padded[i + 2], weights[i + 2], conv.strides[i], conv.dilations[i]));
    }
    check_reach(padded, conv.strides, conv.dilations);
    return result;
}

Type infer(const FilterGradient& filter, Operands operands) {
    check_factors(operands);
    const Extents& input = operands[0].shape;
    const Extents& gradient = operands[1].shape;
    check(input.size() == filter.window.size() + 2 && gradient.size() == input.size(),
          "the input, gradient and window disagree on the number of spatial axes");
    check(filter.conv.groups > 0 && may_equal(input[0], gradient[0]), "the batch extents differ");
    Type weights{operands[0].dtype, {gradient[1], input[1] / filter.conv.groups}};
    weights.shape.insert(weights.shape.end(), filter.window.begin(), filter.window.end());
    check(filter.window.empty() || may_equal(infer(filter.conv, std::vector{operands[0], weights}).shape, gradient),
          "the gradient does not have the shape of the convolution's result");
    return weights;
}

void check_extents(const Type& type) {
    if (!std::ranges::all_of(type.shape, [](const Extent& extent) { return may_be_at_least(extent, 0); })) {
        fail("the shape {} has a negative extent", to_string(type.shape));
    }
    if (const std::optional<Shape> shape = fixed_shape(type.shape)) element_count(*shape);
}

}  // namespace

bool may_equal(const Extent& a, const Extent& b) {
    return !a.number() || !b.number() || a == b;
}

bool may_equal(std::span<const Extent> a, std::span<const Extent> b) {
    return std::ranges::equal(a, b, [](const Extent& x, const Extent& y) { return may_equal(x, y); });
}

std::vector<Type> infer_types(const Graph& graph, const Node& node) {
    std::vector<Type> operands;
    for (const ValueId operand : node.operands) {
        check(operand < graph.value_count(), "an operand is not in this graph");
        operands.push_back(graph.type(operand));
    }
    const auto infer_all = [&]<class P>(const P& primitive) {
        if constexpr (std::is_same_v<P, Composite> || std::is_same_v<P, Loop> || std::derived_from<P, Decision>) {
            return infer_control(node, operands);
        } else if constexpr (std::is_same_v<P, Custom>) {
            return infer_custom(primitive, operands);
        } else {
            return std::vector{infer(primitive, operands)};
        }
    };
    try {
        std::vector<Type> results = std::visit(infer_all, node.primitive);
        std::ranges::for_each(results, check_extents);
        return results;
    } catch (const Error&) {
        const std::string list = join(operands, " and ", [](const Type& type) { return to_string(type); });
        rethrow_with_context(fmt::format("{}{}{}", name_of(node.primitive), list.empty() ? "" : " of ", list));
    }
}

}  // namespace ferrule::ir
