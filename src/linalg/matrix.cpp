#include "ferrule/matrix.hpp"

#include <algorithm>

#include "ferrule/ops/arithmetic.hpp"
#include "ferrule/ops/creation.hpp"
#include "ferrule/ops/logic.hpp"
#include "ferrule/ops/matmul.hpp"
#include "ferrule/ops/movement.hpp"
#include "ops/lowering.hpp"

namespace ferrule {
namespace {

using namespace ops;

Value by_channel(std::string_view name, Op op, const Value& x, const Value& numbers) {
    return named(name, x, [&] {
        require_rank(x, 2);
        if (numbers.rank() == 0 || ir::product(numbers.shape()) != numbers.extent(0))
            fail("{} is not one number for each channel", to_string(numbers.shape()));
        const Extent channels = numbers.extent(0);
        const Extent pixels = x.rank() == 2 ? x.extent(1) / channels : ir::product(part(x.shape(), 2, x.rank()));
        const Value planes = reshape(x, {x.extent(0), channels, pixels});
        return reshape(map(name, op, planes, reshape(numbers, {channels, 1})), x.shape());
    });
}

/// Panels of a Gram matrix, each of which starts at the diagonal. Eight do 9/16 of the whole product's work.
std::int64_t panel_count(const Value& x) {
    constexpr std::int64_t most = 8;
    // The tiles of the fast kernels need wide panels. A product of f64 is a plain sum, which has no tiles.
    const std::int64_t least_width = x.dtype() == f64 ? 8 : 256;
    return std::clamp<std::int64_t>(x.extent(-1).number().value_or(0) / least_width, 1, most);
}

}  // namespace

Value axpy(const Operand& a, const Value& x, const Value& y) {
    return named("axpy", x, [&] { return (a * x) + y; });
}

Value bias_add(const Value& x, const Value& bias) {
    return by_channel("bias_add", Op::add, x, bias);
}

Value bias_multiply(const Value& x, const Value& factors) {
    return by_channel("bias_multiply", Op::mul, x, factors);
}

Value sum_of_squares(const Value& x, const AxisSet& axes, const ReduceOptions& options) {
    return named("sum_of_squares", x, [&] { return narrow(sum(square(widen(x)), axes, options), x.dtype()); });
}

Value sample_variance(const Value& x, const AxisSet& axes, const ReduceOptions& options) {
    return float_formula("sample_variance", x, [&](const Value& v) {
        const Axes list = sorted_axes(axes.list().value_or(all_axes(v.rank())), v.rank());
        const Value count = extent_value(v.graph(), ir::product(permuted(v.shape(), list)), v.dtype());
        return variance(v, axes, options) * (count / (count - 1));
    });
}

Value count_nonzero(const Value& x, const AxisSet& axes, const ReduceOptions& options) {
    return named("count_nonzero", x, [&] { return sum(cast(cast(x, boolean), i64), axes, options); });
}

Value gram(const Value& x) {
    return named("gram", x, [&] {
        require_rank(x, 2);
        const int columns = x.rank() - 1;
        const Extent size = x.extent(columns);
        const std::int64_t count = panel_count(x);
        const auto border = [&](std::int64_t i) { return i == count ? size : size * i / count / 8 * 8; };
        Values panels;
        for (std::int64_t i = 0; i < count; ++i) {
            const Extent first = border(i);
            const Value panel = matmul(transpose(narrow(x, columns, first, border(i + 1) - first)),
                                       narrow(x, columns, first, size - first));
            panels.push_back(pad(panel, {first}, {0}));
        }
        const Value upper = concat(panels, columns - 1);
        return where(coordinate(upper, columns - 1) <= coordinate(upper, columns), upper, transpose(upper));
    });
}

}  // namespace ferrule
