#include <limits>
#include <ranges>

#include "ferrule/matrix.hpp"
#include "ferrule/ops/arithmetic.hpp"
#include "ferrule/ops/creation.hpp"
#include "ferrule/ops/logic.hpp"
#include "ferrule/ops/movement.hpp"
#include "ops/keep.hpp"
#include "ops/lowering.hpp"
#include "ops/unrolled.hpp"

// Every step works on the first row and column, and then moves the matrices by one place. So all steps have the same
// shapes, and share their kernels.

namespace ferrule {
namespace {

using namespace ops;

/// What rounding may leave of a column of length 1 that the earlier ones span.
double dependent_length(DType dtype) {
    return 16 * (dtype == f32 ? double{std::numeric_limits<float>::epsilon()} : std::numeric_limits<double>::epsilon());
}

Value first_along(const Value& x, int axis) {
    return narrow(x, x.rank() + axis, 0, 1);
}

/// Both sides of some equations.
struct Equations {
    Value a;
    Value b;
};

/// Reflects the first column onto the first row. Gives that row of R and of Qᵀb, and leaves the others in `rest`.
Equations reflect_first_column(Equations& rest) {
    const Value column = first_along(rest.a, -1);
    const Value head = first_along(column, -2);
    const Value length = norm(column, -2, keep);
    const Value normal =
        where(coordinate(column, column.rank() - 2) == 0, head + where(head < 0, -length, length), column);
    const Value weight = where(length > dependent_length(column.dtype()), 1 / (length * (length + abs(head))),
                               std::numeric_limits<double>::quiet_NaN());
    const auto reflected = [&](const Value& x) { return x - (normal * (sum(normal * x, -2, keep) * weight)); };
    const Value a = reflected(rest.a);
    const Value b = reflected(rest.b);
    rest = {pad(a, {-1, -1}, {1, 1}), pad(b, {-1, 0}, {1, 0})};
    return {first_along(a, -2), first_along(b, -2)};
}

/// Puts one more unknown on top of those after it. The row of R starts at its diagonal.
Value substitute_back(const Equations& row, const Value& later) {
    const Value known = sum(transpose(pad(row.a, {-1}, {1})) * later, -2, keep);
    const Value next = (row.b - known) / first_along(row.a, -1);
    return where(coordinate(later, later.rank() - 2) == 0, next, pad(later, {1, 0}, {-1, 0}));
}

Value solve_by_reflections(const Value& a, const Value& b) {
    const std::int64_t unknowns = fixed(a.extent(-1), "the number of unknowns");
    Value x = full(a.graph(), a.dtype(), joined(part(b.shape(), 0, b.rank() - 2), {unknowns, b.extent(-1)}), 0);
    if (unknowns == 0) return x;
    // In two steps, so that no square overflows.
    const Value peaks = max(abs(a), -2, keep);
    const Value lengths = peaks * norm(a / peaks, -2, keep);
    Equations rest{a / lengths, b};
    std::vector<Equations> triangle;
    for (std::int64_t left = unrolled(unknowns); left > 0; --left) triangle.push_back(reflect_first_column(rest));
    for (const Equations& row : triangle | std::views::reverse) x = substitute_back(row, x);
    return x / transpose(lengths);
}

/// Checks a system, and gives `method` two matrices with the same batch axes.
template <class Method>
Value solve_system(std::string_view name, const Value& a, const Value& b, Method method) {
    return named(name, a, [&] {
        require_rank(a, 2);
        require_rank(b, 1);
        require(a.dtype() == f32 || a.dtype() == f64, "the matrix is of {}, not f32 or f64", to_string(a.dtype()));
        const Value sides = b.rank() == 1 ? expand_dims(b, {1}) : b;
        const Extent rows = a.extent(-2);
        if (rows.number() && sides.extent(-2).number() && rows != sides.extent(-2))
            fail("{} and {} differ in their number of rows", to_string(a.shape()), to_string(b.shape()));
        const Extents own_batch = part(sides.shape(), 0, sides.rank() - 2);
        const Extents batch = broadcast_shapes(part(a.shape(), 0, a.rank() - 2), own_batch);
        const Extents matrix{rows, sides.extent(-1)};
        const Value x = method(broadcast_to(a, joined(batch, {rows, a.extent(-1)})),
                               broadcast_to(reshape(sides, joined(own_batch, matrix)), joined(batch, matrix)));
        return b.rank() == 1 ? squeeze(x, {-1}) : x;
    });
}

}  // namespace

Value least_squares(const Value& a, const Value& b) {
    return solve_system("least_squares", a, b, [](const Value& matrix, const Value& sides) {
        const std::optional<std::int64_t> spare_rows = (matrix.extent(-2) - matrix.extent(-1)).number();
        if (spare_rows.value_or(0) < 0) fail("{} has fewer rows than columns", to_string(matrix.shape()));
        return solve_by_reflections(matrix, sides);
    });
}

Value solve(const Value& a, const Value& b) {
    return solve_system("solve", a, b, [](const Value& matrix, const Value& sides) {
        if (matrix.extent(-2) != matrix.extent(-1))
            fail("{} is not square; `least_squares` takes more rows than columns", to_string(matrix.shape()));
        const Value peaks = max(abs(matrix), -1, keep);
        return solve_by_reflections(matrix / peaks, sides / peaks);
    });
}

}  // namespace ferrule
