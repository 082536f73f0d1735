#include "ops/lowering.hpp"

#include <algorithm>

#include "base/codes.hpp"
#include "base/dtype.hpp"
#include "ferrule/ops/arithmetic.hpp"
#include "ferrule/ops/creation.hpp"
#include "ferrule/ops/movement.hpp"

namespace ferrule::ops {

using detail::GraphAccess;

SourceScope::SourceScope(const Graph& graph, std::string_view name)
    : state_(GraphAccess::state(graph)), outermost_(state_->source.empty()) {
    if (outermost_) state_->source = name;
}

SourceScope::~SourceScope() {
    if (outermost_) state_->source.clear();
}

void SourceScope::rethrow(const Error& error) const {
    // The verifier's messages already start with the primitive's name, which is often the operator's too.
    if (!outermost_ || std::string_view(error.what()).starts_with(state_->source + " of ")) throw;
    rethrow_with_context(state_->source);
}

std::vector<ir::ValueId> ids_of(const Graph& graph, const Values& values) {
    std::vector<ir::ValueId> ids;
    for (const Value& value : values) {
        require(GraphAccess::state(value) == GraphAccess::state(graph), "the operands belong to different graphs");
        ids.push_back(GraphAccess::id(value));
    }
    return ids;
}

Values values_of(const Graph& graph, std::span<const ir::ValueId> ids) {
    Values values;
    for (const ir::ValueId id : ids) values.push_back(GraphAccess::value(GraphAccess::state(graph), id));
    return values;
}

Values emit_all(const Graph& graph, ir::Node node, const Values& operands) {
    detail::GraphState& state = *GraphAccess::state(graph);
    node.operands = ids_of(graph, operands);
    if (!state.source.empty()) node.source = state.source;
    return values_of(graph, state.graph.add(std::move(node)));
}

Value emit(ir::Primitive primitive, const Values& operands) {
    return emit_all(operands.at(0).graph(), {.primitive = std::move(primitive)}, operands)[0];
}

Value emit(const Graph& graph, ir::Primitive primitive) {
    return emit_all(graph, {.primitive = std::move(primitive)}, {})[0];
}

Value constant(const Graph& graph, HostArray array) {
    const DType dtype = array.dtype();
    if (!is_storage_type(dtype) || packed_size(dtype, array.size()) < least_compact_bytes) {
        return emit(graph, ir::Constant{std::move(array)});
    }
    if (bit_width(dtype) == 8) return emit(graph, ir::Constant{std::move(array), /*compact=*/true});
    const auto count = static_cast<std::int64_t>(packed_size(dtype, array.size()));
    const Value elements = unpack(constant(graph, {u8, {count}, pack_codes(dtype, array.bytes())}), dtype);
    return reshape(narrow(elements, 0, 0, array.size()), ir::to_extents(array.shape()));
}

const ir::Node& producer(const Value& value) {
    return GraphAccess::state(value)->graph.producer(GraphAccess::id(value));
}

Value composite(std::string_view name, const Values& operands, const std::function<Value(const Values&)>& body) {
    return named(name, operands.at(0), [&] {
        const auto inner = std::make_shared<detail::GraphState>();
        inner->source = name;
        Values inputs;
        for (const Value& operand : operands) {
            const ir::Type type{operand.dtype(), operand.shape()};
            inputs.push_back(GraphAccess::value(inner, inner->graph.add_input(std::to_string(inputs.size()), type)));
        }
        inner->graph.add_output("result", GraphAccess::id(body(inputs)));
        ir::Node node{.primitive = ir::Composite{std::string(name)}, .regions = {ir::Region(inner, &inner->graph)}};
        return emit_all(operands[0].graph(), std::move(node), operands)[0];
    });
}

Literal to_scalar(Number number, DType type) {
    const Literal exact = std::visit([]<class T>(T value) { return Literal::of(dtype_of<T>, value); }, number.get());
    const Literal converted = exact.to(type);
    const bool rounds = is_float(type) || (is_storage_type(type) && !is_sub_byte_integer(type));
    if (!rounds && converted.real() != exact.real()) {
        fail("the number {} is not a value of {}; cast the tensor first", to_string(exact), to_string(type));
    }
    return converted;
}

Number to_number(Literal scalar) {
    if (is_float(scalar.type()) || is_storage_type(scalar.type())) return scalar.real();
    return scalar.type() == u64 ? Number(scalar.bits()) : Number(scalar.integer());
}

const Value& first_value(const Operand& a, const Operand& b) {
    const Value* value = a.value() != nullptr ? a.value() : b.value();
    if (value == nullptr) fail("both operands are numbers, so they have no element type; make one with `full`");
    return *value;
}

Value to_value(const Operand& operand, const Value& like) {
    if (const Value* value = operand.value()) return *value;
    return constant(like.graph(), HostArray(to_scalar(*operand.number(), like.dtype())));
}

Extents broadcast_shapes(const Extents& a, const Extents& b) {
    Extents result = a.size() >= b.size() ? a : b;
    for (std::size_t back = 1; back <= std::min(a.size(), b.size()); ++back) {
        const Extent& x = a[a.size() - back];
        const Extent& y = b[b.size() - back];
        if (x.number() && y.number() && x != y && x != 1 && y != 1) {
            fail("the shapes {} and {} do not broadcast", to_string(a), to_string(b));
        }
        result[result.size() - back] = Extent::broadcast(x, y);
    }
    return result;
}

Value map(std::string_view name, Op op, Values operands) {
    return named(name, operands[0], [&] {
        Extents shape;
        for (const Value& operand : operands) shape = broadcast_shapes(shape, operand.shape());
        for (Value& operand : operands) operand = broadcast_to(operand, shape);
        return emit(ir::Map{op}, operands);
    });
}

Value map(std::string_view name, Op op, const Operand& a, const Operand& b) {
    const Value& like = first_value(a, b);
    return named(name, like, [&] { return map(name, op, {to_value(a, like), to_value(b, like)}); });
}

void require_float(const Value& x) {
    require(is_float(x.dtype()), "it needs floats, not {}{}", to_string(x.dtype()),
            is_storage_type(x.dtype()) ? ", which is a storage type; cast it first" : "");
}

void require_rank(const Value& x, int least) {
    if (x.rank() < least) fail("it needs at least {} axes, but the shape is {}", least, to_string(x.shape()));
}

Value widen(const Value& x) {
    return is_half(x.dtype()) ? cast(x, f32) : x;
}

Value narrow(const Value& x, DType dtype) {
    return x.dtype() == dtype ? x : emit(ir::Cast{dtype, /*rounds=*/false}, {x});
}

Axes sorted_axes(const Axes& axes, std::size_t rank) {
    Axes result;
    for (const int axis : axes) result.push_back(normalize_axis(axis, rank));
    std::ranges::sort(result);
    const auto twice = std::ranges::adjacent_find(result);
    if (twice != result.end()) fail("axis {} is named twice", *twice);
    return result;
}

Axes axes_from(int first, int rank) {
    Axes axes;
    for (int axis = first; axis < rank; ++axis) axes.push_back(axis);
    return axes;
}

Extents part(const Extents& shape, std::size_t first, std::size_t last) {
    const auto extents = std::span(shape).subspan(first, last - first);
    return {extents.begin(), extents.end()};
}

Extents joined(Extents a, const Extents& b) {
    a.insert(a.end(), b.begin(), b.end());
    return a;
}

Value narrow(const Value& x, int axis, const Extent& start, const Extent& count, std::int64_t step) {
    if (start == 0 && step == 1 && count == x.extent(axis)) return x;
    ir::Slice slice{Extents(x.rank(), 0), Shape(x.rank(), 1), x.shape()};
    slice.starts[axis] = start;
    slice.steps[axis] = step;
    slice.shape[axis] = count;
    return emit(std::move(slice), {x});
}

Value along(const Value& vector, int axis, int rank) {
    if (vector.rank() != 1) fail("a vector is needed, but the shape is {}", to_string(vector.shape()));
    Extents shape(rank, 1);
    shape[normalize_axis(axis, rank)] = vector.extent(0);
    return reshape(vector, shape);
}

Value coordinate(const Value& x, int axis) {
    return along(arange(x.graph(), x.extent(axis)), axis, x.rank());
}

Extent is_less(const Extent& a, const Extent& b) {
    return Extent::min(Extent::max(b - a, 0), 1);
}

std::int64_t fixed(const Extent& extent, std::string_view role) {
    if (const auto number = extent.number()) return *number;
    fail<NeedsNumber>("{} must be a fixed number, but is {}", role, to_string(extent));
}

}  // namespace ferrule::ops
