#include "compiler/sorting.hpp"

#include "base/dtype.hpp"
#include "ferrule/ops.hpp"
#include "ops/lowering.hpp"

namespace ferrule::compiler {

/// Counts the elements that come before each one, and then finds the element that has each count.
Value sorted_positions(const Value& rows, bool descending, std::int64_t count) {
    const Value keys = cast(rows, rows.dtype() == boolean ? i32 : arithmetic_type(rows.dtype()));
    const auto precedes = [&](const Value& first, const Value& second) {
        const Value& a = descending ? second : first;
        const Value& b = descending ? first : second;
        return is_float(keys.dtype()) ? ~((b <= a) | isnan(a)) : a < b;
    };
    const Value positions = arange(keys.graph(), keys.extent(1), i32);
    const Value own = expand_dims(positions, {1});
    const Value key = expand_dims(keys, {2});
    const Value other = expand_dims(keys, {1});
    const Value ranks = sum(cast(where(positions < own, ~precedes(key, other), precedes(other, key)), i32), 2);
    return cast(sum(where(expand_dims(ranks, {1}) == ops::narrow(own, 0, 0, count), positions, 0), 2), i64);
}

}  // namespace ferrule::compiler
