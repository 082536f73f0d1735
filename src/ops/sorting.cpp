#include "ferrule/ops/sorting.hpp"

#include "ferrule/ops/indexing.hpp"
#include "ops/lowering.hpp"

namespace ferrule {

using namespace ops;

Value argsort(const Value& x, int axis, const SortOptions& options) {
    return named("argsort", x, [&] {
        return emit(ir::Sort{normalize_axis(axis, x.rank()), options.descending, x.extent(axis)}, {x});
    });
}

Value sort(const Value& x, int axis, const SortOptions& options) {
    return named("sort", x, [&] { return take_along_axis(x, argsort(x, axis, options), axis); });
}

TopKResult top_k(const Value& x, const Extent& k, int axis, const TopKOptions& options) {
    return named("top_k", x, [&] {
        const Value indices = emit(ir::Sort{normalize_axis(axis, x.rank()), !options.smallest, k}, {x});
        return TopKResult{take_along_axis(x, indices, axis), indices};
    });
}

}  // namespace ferrule
