#include "ferrule/ops/creation.hpp"

#include "ferrule/ops/arithmetic.hpp"
#include "ferrule/ops/logic.hpp"
#include "ferrule/ops/movement.hpp"
#include "ops/lowering.hpp"

namespace ferrule {

using namespace ops;

Value full(const Graph& graph, DType dtype, const Extents& shape, Number fill) {
    return named("full", graph,
                 [&] { return broadcast_to(constant(graph, HostArray(to_scalar(fill, dtype))), shape); });
}

Value full_like(const Value& x, Number fill) {
    return full(x.graph(), x.dtype(), x.shape(), fill);
}

Value arange(const Graph& graph, const Extent& count, DType dtype) {
    return named("arange", graph, [&] { return cast(emit(graph, ir::Iota{count}), dtype); });
}

Value eye(const Graph& graph, DType dtype, const Extent& rows, const Extent& columns, std::int64_t diagonal) {
    return named("eye", graph,
                 [&] { return cast(arange(graph, columns) - along(arange(graph, rows), 0, 2) == diagonal, dtype); });
}

Value extent_value(const Graph& graph, const Extent& extent, DType dtype) {
    return named("extent_value", graph, [&] {
        if (const auto number = extent.number()) return constant(graph, HostArray(Literal::of(dtype, *number)));
        return cast(reshape(emit(graph, ir::ExtentList{{extent}}), {}), dtype);
    });
}

Value shape_of(const Value& x) {
    return named("shape_of", x, [&] { return emit(x.graph(), ir::ExtentList{x.shape()}); });
}

}  // namespace ferrule
