#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "base/shape.hpp"
#include "ferrule/ops/operand.hpp"
#include "ops/graph_access.hpp"

// What the public operators are written with.

namespace ferrule::ops {

/// Gives its name to the nodes that are added while it lives, unless an outer scope has given one.
class SourceScope {
public:
    SourceScope(const Graph& graph, std::string_view name);
    SourceScope(const SourceScope&) = delete;
    SourceScope& operator=(const SourceScope&) = delete;
    ~SourceScope();

    /// Inside a `catch`: throws `error` again, with the name if this is the outermost scope.
    [[noreturn]] void rethrow(const Error& error) const;

private:
    std::shared_ptr<detail::GraphState> state_;
    bool outermost_;
};

/// Runs the body of a public operator, so that its nodes and errors carry the name that the user called.
template <class Body>
auto named(std::string_view name, const Graph& graph, Body body) {
    const SourceScope scope(graph, name);
    try {
        return body();
    } catch (const Error& error) {
        scope.rethrow(error);
    }
}

template <class Body>
auto named(std::string_view name, const Value& operand, Body body) {
    return named(name, operand.graph(), body);
}

using Values = std::vector<Value>;

/// Throws InvalidArgument if a value is of another graph.
std::vector<ir::ValueId> ids_of(const Graph& graph, const Values& values);
Values values_of(const Graph& graph, std::span<const ir::ValueId> ids);

/// Adds a node with any number of results. It keeps its own source only outside every `SourceScope`.
Values emit_all(const Graph& graph, ir::Node node, const Values& operands);
/// The same for a primitive with one result and no region.
Value emit(ir::Primitive primitive, const Values& operands);
Value emit(const Graph& graph, ir::Primitive primitive);
/// From this size on, a constant of a storage type stays as small on the device as it is in a file.
inline constexpr std::size_t least_compact_bytes = 32768;
Value constant(const Graph& graph, HostArray array);
const ir::Node& producer(const Value& value);

/// Adds an `ir::Composite` whose region `body` builds from stand-ins for the operands.
Value composite(std::string_view name, const Values& operands, const std::function<Value(const Values&)>& body);

/// Throws InvalidArgument if `type` is no float and cannot hold the number.
Literal to_scalar(Number number, DType type);
Number to_number(Literal scalar);

/// The first value among the operands. Throws InvalidArgument if there is none.
const Value& first_value(const Operand& a, const Operand& b);
/// A value as it is, or a number as a constant with the type and graph of `like`.
Value to_value(const Operand& operand, const Value& like);

/// The shape that two shapes broadcast to.
Extents broadcast_shapes(const Extents& a, const Extents& b);
/// `op` on operands that are broadcast to one shape.
Value map(std::string_view name, Op op, Values operands);
Value map(std::string_view name, Op op, const Operand& a, const Operand& b);

void require_float(const Value& x);
void require_rank(const Value& x, int least);
/// A half as f32, so that a formula of several steps rounds once. Any other type stays.
Value widen(const Value& x);

/// Undoes `widen` at the end of such a formula.
Value narrow(const Value& x, DType dtype);

/// Defines an operator on floats as a formula on the widened operand.
template <class Formula>
Value float_formula(std::string_view name, const Value& x, Formula formula) {
    return named(name, x, [&] {
        require_float(x);
        return narrow(formula(widen(x)), x.dtype());
    });
}

/// The axes in [0, rank) and ascending. Throws InvalidArgument if one is out of range or repeated.
Axes sorted_axes(const Axes& axes, std::size_t rank);
/// `first`, `first + 1`, ..., `rank - 1`.
Axes axes_from(int first, int rank);
/// The extents in [first, last).
Extents part(const Extents& shape, std::size_t first, std::size_t last);
Extents joined(Extents a, const Extents& b);

/// `count` elements from `start` on, `step` apart, all of which must exist. The axis is in [0, rank).
Value narrow(const Value& x, int axis, const Extent& start, const Extent& count, std::int64_t step = 1);
/// A vector as a tensor of some rank that varies only along `axis`.
Value along(const Value& vector, int axis, int rank);
/// Each element's i64 coordinate along one axis, in a shape that broadcasts to that of `x`.
Value coordinate(const Value& x, int axis);

/// 1 if `a < b`, else 0.
Extent is_less(const Extent& a, const Extent& b);
/// An operator needs the number of an extent that has only a name so far.
class NeedsNumber : public Unsupported {
public:
    using Unsupported::Unsupported;
};

/// The number of an extent that `role` needs at once. Throws NeedsNumber if it depends on a name.
std::int64_t fixed(const Extent& extent, std::string_view role);

}  // namespace ferrule::ops
