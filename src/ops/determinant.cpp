#include "ferrule/ops/arithmetic.hpp"
#include "ferrule/ops/creation.hpp"
#include "ferrule/ops/indexing.hpp"
#include "ferrule/ops/logic.hpp"
#include "ferrule/ops/matmul.hpp"
#include "ferrule/ops/movement.hpp"
#include "ferrule/ops/reduction.hpp"
#include "ops/lowering.hpp"
#include "ops/unrolled.hpp"

namespace ferrule {

using namespace ops;

Value determinant(const Value& x) {
    return float_formula("determinant", x, [&](Value rest) {
        require_rank(rest, 2);
        const int rows = rest.rank() - 2;
        const int columns = rows + 1;
        const std::int64_t size = fixed(rest.extent(rows), "the size of a matrix");
        if (rest.extent(columns) != size) fail("the matrices of {} are not square", to_string(rest.shape()));
        const Extents batch = part(rest.shape(), 0, rows);
        Value result = full(rest.graph(), rest.dtype(), joined(batch, {1, 1}), 1);
        for (std::int64_t left = size == 0 ? 0 : unrolled(size); left > 0; --left) {
            const Value chosen = argmax(abs(narrow(rest, columns, 0, 1)), rows, {.keep_dims = true});
            const Value pivot_row = take_along_axis(rest, broadcast_to(chosen, joined(batch, {1, left})), rows);
            const Value pivot = narrow(pivot_row, columns, 0, 1);
            result = result * where(chosen == 0, pivot, -pivot);
            // The first row takes the place of the pivot's.
            const Value swapped = where(coordinate(rest, rows) == chosen, narrow(rest, rows, 0, 1), rest);
            const Value others = narrow(swapped, rows, 1, left - 1);
            const Value factors = narrow(others, columns, 0, 1) / where(pivot == 0, 1, pivot);
            rest = narrow(others - (factors * pivot_row), columns, 1, left - 1);
        }
        return reshape(result, batch);
    });
}

}  // namespace ferrule
