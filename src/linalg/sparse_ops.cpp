#include <functional>

#include "ferrule/kernel.hpp"
#include "ferrule/matrix.hpp"
#include "ferrule/ops/arithmetic.hpp"
#include "ferrule/ops/creation.hpp"
#include "ferrule/ops/indexing.hpp"
#include "ferrule/ops/logic.hpp"
#include "ferrule/ops/sorting.hpp"
#include "ferrule/sparse.hpp"
#include "ops/lowering.hpp"
#include "ops/trace.hpp"

// How many entries a result has depends on the data, but its arrays are as long as its operands', so plans stay static.
// The entries past the last row's end are called spare.

namespace ferrule {
namespace {

using namespace ops;

/// Row starts are data, so they are held to the entries that there are: a wild one would keep a loop going for years.
Scalar row_start(const SparseValue& a, const Scalar& row) {
    return minimum(maximum(a.row_starts()[row], 0), Scalar(a.values().extent(0)));
}

/// Runs `body(row, entry)` for all entries but the spare ones. Neighbouring points take neighbouring entries.
void for_each_entry(const SparseValue& a, const std::function<void(const Scalar&, const Scalar&)>& body) {
    constexpr int points_in_a_row = 16;
    parallel_for_each({a.shape()[0], points_in_a_row}, [&](const Index& i) {
        const Scalar end = row_start(a, i[0] + 1);
        Variable entry = row_start(a, i[0]) + i[1];
        loop_while([&] { return entry < end; },
                   [&] {
                       body(i[0], entry);
                       entry += points_in_a_row;
                   });
    });
}

/// The row of each entry, as i32. That of a spare one is the number of rows.
Value rows_of_entries(const SparseValue& a) {
    const Writable rows(broadcast_to(extent_value(a.values().graph(), a.shape()[0], i32), a.values().shape()));
    for_each_entry(a, [&](const Scalar& row, const Scalar& entry) { rows[entry] = cast(row, i32); });
    return rows.value();
}

Value is_in_use(const SparseValue& a) {
    return arange(a.values().graph(), a.values().extent(0)) < narrow(a.row_starts(), 0, a.shape()[0], 1);
}

/// For each bound, how many of the sorted keys are below it, as i64.
Value keys_below(const Value& keys, const Value& bounds) {
    return parallel_for_each(bounds.shape(), [&](const Index& i) -> Scalar {
        const Scalar bound = bounds[i];
        Variable low = 0;
        Variable high = Scalar(keys.extent(0));
        loop_while([&] { return low < high; },
                   [&] {
                       const Scalar middle = (low + high) >> 1;
                       const Scalar is_below = keys[middle] < bound;
                       low = where(is_below, middle + 1, low);
                       high = where(is_below, high, middle);
                   });
        return low;
    });
}

Value in_order(const Value& entries, const Value& order) {
    return parallel_for_each(order.shape(), [&](const Index& i) { return entries[order[i]]; });
}

/// The matrix without the entries that are not `kept`.
SparseValue compacted(const SparseValue& a, const Value& kept) {
    const Value places = cumsum(pad(cast(kept, i64), {1}, {0}), 0);
    const Writable columns(full_like(a.columns(), 0));
    const Writable values(full_like(a.values(), 0));
    parallel_for_each(kept.shape(), [&](const Index& i) {
        if_then(kept[i], [&] {
            columns[places[i]] = a.columns()[i];
            values[places[i]] = a.values()[i];
        });
    });
    return {a.shape(), in_order(places, a.row_starts()), columns.value(), values.value()};
}

/// The sum of `term(entry)` over a row, in blocks, so that a long row keeps its precision.
Scalar row_total(const SparseValue& a, const Scalar& row, const std::function<Scalar(const Scalar&)>& term) {
    constexpr int block = 256;
    const Scalar zero = cast(Scalar(0), a.dtype());
    const Scalar end = row_start(a, row + 1);
    Variable start = row_start(a, row);
    Variable total = zero;
    loop_while([&] { return start < end; },
               [&] {
                   Variable subtotal = zero;
                   loop_over(start, minimum(start + block, end), [&](const Scalar& entry) { subtotal += term(entry); });
                   total += subtotal;
                   start += block;
               });
    return total;
}

SparseValue with_values(const SparseValue& a, const Value& values) {
    return {a.shape(), a.row_starts(), a.columns(), values};
}

/// Each entry's place in row-major order. That of a spare one is past the matrix's end.
Value places_of_entries(const SparseValue& a) {
    const Value width = extent_value(a.values().graph(), a.shape()[1]);
    return (cast(rows_of_entries(a), i64) * width) + where(is_in_use(a), cast(a.columns(), i64), 0);
}

/// Gives `x`, but refuses two extents that differ: at once if that is known, and otherwise when the plan is compiled,
/// by way of a sum of zeros that needs them to be equal.
Value requiring_equal(const Value& x, const Extent& a, const Extent& b, std::string_view what) {
    if ((a - b).number().value_or(0) != 0) fail("{} are {} and {}", what, to_string(a), to_string(b));
    if (a == b) return x;
    return x + sum(reshape(full(x.graph(), x.dtype(), {a}, 0), {b}));
}

}  // namespace

SparseValue::SparseValue(Extents shape, const Value& row_starts, Value columns, Value values)
    : shape_(std::move(shape)), row_starts_(row_starts), columns_(std::move(columns)), values_(std::move(values)) {
    require(shape_.size() == 2, "a sparse matrix has two extents, not the shape {}", to_string(shape_));
    require(row_starts.dtype() == i64 && columns_.dtype() == i32 && row_starts.rank() == 1 && values_.rank() == 1 &&
                columns_.shape() == values_.shape(),
            "a sparse matrix needs a vector of i64 row starts, a vector of values, and as many i32 columns");
    row_starts_ = reshape(row_starts, {shape_[0] + 1});
}

SparseValue::operator Value() const {
    return to_dense(*this);
}

SparseValue::operator Operand() const {
    return to_dense(*this);
}

SparseValue sparse_input(Graph& graph, const std::string& name, DType dtype, const Extents& shape) {
    require(shape.size() == 2, "the sparse input '{}' has the shape {}, not two extents", name, to_string(shape));
    graph.input(name + ".shape", dtype, joined(shape, {0}));
    const Extent starts = shape[0].number() ? shape[0] + 1 : Extent(name + ".starts");
    const Extent entries(name + ".entries");
    const Value row_starts = graph.input(name + ".row_starts", i64, {starts});
    const Value columns = graph.input(name + ".columns", i32, {entries});
    return {shape, row_starts, columns, graph.input(name + ".values", dtype, {entries})};
}

void sparse_output(Graph& graph, const std::string& name, const SparseValue& a) {
    graph.output(name + ".shape", full(graph, a.dtype(), joined(a.shape(), {0}), 0));
    graph.output(name + ".row_starts", a.row_starts());
    graph.output(name + ".columns", a.columns());
    graph.output(name + ".values", a.values());
}

Value to_dense(const SparseValue& a) {
    return named("to_dense", a.values(), [&] {
        const Writable dense(full(a.values().graph(), a.dtype(), a.shape(), 0));
        for_each_entry(a, [&](const Scalar& row, const Scalar& entry) {
            ops::Trace::current().procedure().makes_dense = true;
            dense[{row, a.columns()[entry]}] = a.values()[entry];
        });
        return dense.value();
    });
}

SparseValue slice(const SparseValue& a, int axis, const Range& range) {
    return named("slice", a.values(), [&] {
        require(range.step > 0, "the step along a sparse matrix must be positive, not {}", range.step);
        const int chosen = normalize_axis(axis, 2);
        const Graph graph = a.values().graph();
        const Value lines = slice(arange(graph, a.shape()[chosen]), 0, range);
        const Value first = narrow(pad(lines, {0}, {1}), 0, 0, 1);
        const Value offsets = cast(chosen == 0 ? rows_of_entries(a) : a.columns(), i64) - first;
        const Value places = offsets / range.step;
        const Value kept = is_in_use(a) & (offsets >= 0) & (places * range.step == offsets) &
                           (places < extent_value(graph, lines.extent(0)));
        if (chosen == 1)
            return compacted({{a.shape()[0], lines.extent(0)}, a.row_starts(), cast(places, i32), a.values()}, kept);
        const Value borders = concat({lines, reshape(extent_value(graph, a.shape()[0]), {1})}, 0);
        return compacted({{lines.extent(0), a.shape()[1]}, in_order(a.row_starts(), borders), a.columns(), a.values()},
                         kept);
    });
}

SparseValue transpose(const SparseValue& a) {
    return named("transpose", a.values(), [&]() -> SparseValue {
        const Graph graph = a.values().graph();
        const Extent width = a.shape()[1];
        const Value keys = where(is_in_use(a), a.columns(), extent_value(graph, width, i32));
        const Value order = argsort(keys);
        return {{width, a.shape()[0]},
                keys_below(in_order(keys, order), arange(graph, width + 1, i32)),
                in_order(rows_of_entries(a), order),
                in_order(a.values(), order)};
    });
}

SparseValue scale(const SparseValue& a, const Operand& factor) {
    return named("scale", a.values(), [&] {
        if (factor.value() == nullptr || factor.value()->rank() == 0) return with_values(a, a.values() * factor);
        const Value factors = broadcast_to(*factor.value(), a.shape());
        const Writable scaled(full_like(a.values(), 0));
        for_each_entry(a, [&](const Scalar& row, const Scalar& entry) {
            scaled[entry] = a.values()[entry] * factors[{row, a.columns()[entry]}];
        });
        return with_values(a, scaled.value());
    });
}

SparseValue operator*(const SparseValue& a, Number factor) {
    return scale(a, factor);
}

SparseValue operator*(Number factor, const SparseValue& a) {
    return scale(a, factor);
}

SparseValue operator+(const SparseValue& a, const SparseValue& b) {
    return named("add", a.values(), [&] {
        const Graph graph = a.values().graph();
        const Extents& shape = a.shape();
        const Value all_places = concat({places_of_entries(a), places_of_entries(b)}, 0);
        const Value order = argsort(all_places);
        const Value places = in_order(all_places, order);
        const Value values = in_order(concat({a.values(), b.values()}, 0), order);
        // A place comes up at most twice, and its first entry takes the sum.
        const Extent count = places.extent(0);
        const Value is_repeat = places == narrow(pad(places, {1}, {0}, {.fill = -1}), 0, 0, count);
        const Value sums = values + narrow(pad(where(is_repeat, values, 0), {0}, {1}), 0, 1, count);
        const Value width = requiring_equal(extent_value(graph, shape[1]), shape[1], b.shape()[1], "the widths");
        const Value rows = requiring_equal(arange(graph, shape[0] + 1), shape[0], b.shape()[0], "the heights");
        return compacted({shape, keys_below(places, rows * width), cast(fmod(places, width), i32), sums}, ~is_repeat);
    });
}

SparseValue operator-(const SparseValue& a, const SparseValue& b) {
    return named("subtract", a.values(), [&] { return a + with_values(b, -b.values()); });
}

Value sum(const SparseValue& a, const AxisSet& axes, const ReduceOptions& options) {
    return named("sum", a.values(), [&] {
        const Axes list = sorted_axes(axes.list().value_or(Axes{0, 1}), 2);
        if (list.empty()) return to_dense(a);
        const auto row_sums = [](const SparseValue& matrix) {
            return parallel_for_each({matrix.shape()[0]}, [&](const Index& i) {
                return row_total(matrix, i[0], [&](const Scalar& entry) { return matrix.values()[entry]; });
            });
        };
        const Value totals =
            list.size() == 2 ? sum(where(is_in_use(a), a.values(), 0)) : row_sums(list[0] == 1 ? a : transpose(a));
        return options.keep_dims ? expand_dims(totals, list) : totals;
    });
}

Value count_nonzero(const SparseValue& a, const AxisSet& axes, const ReduceOptions& options) {
    return named("count_nonzero", a.values(),
                 [&] { return sum(with_values(a, cast(a.values() != 0, i64)), axes, options); });
}

Value matmul(const SparseValue& a, const Value& b) {
    return named("matmul", b, [&] {
        require(b.rank() == 1 || b.rank() == 2, "a sparse matrix multiplies a matrix or a vector, not {}",
                to_string(b.shape()));
        const Value matrix = b.rank() == 1 ? expand_dims(b, {1}) : b;
        const Value product = parallel_for_each({a.shape()[0], matrix.extent(1)}, [&](const Index& i) {
            return row_total(
                a, i[0], [&](const Scalar& entry) { return a.values()[entry] * matrix[{a.columns()[entry], i[1]}]; });
        });
        return requiring_equal(b.rank() == 1 ? flatten(product) : product, a.shape()[1], b.extent(0),
                               "the inner extents");
    });
}

Value matmul(const Value& a, const SparseValue& b) {
    return named("matmul", a, [&] {
        return a.rank() == 2 ? transpose(matmul(transpose(b), transpose(a))) : matmul(transpose(b), a);
    });
}

}  // namespace ferrule
