#include <algorithm>
#include <cmath>
#include <concepts>

#include "base/error.hpp"
#include "base/shape.hpp"
#include "reference/apply.hpp"
#include "reference/lanes.hpp"
#include "reference/offsets.hpp"
#include "reference/primitives.hpp"

namespace ferrule::reference {

double apply(Op op, double a, double b, DType /*type*/) {
    switch (op) {
    case Op::neg: return -a;
    case Op::abs: return std::fabs(a);
    case Op::floor: return std::floor(a);
    case Op::ceil: return std::ceil(a);
    case Op::round: return std::nearbyint(a);
    case Op::sqrt: return std::sqrt(a);
    case Op::exp: return std::exp(a);
    case Op::expm1: return std::expm1(a);
    case Op::log: return std::log(a);
    case Op::log1p: return std::log1p(a);
    case Op::sin: return std::sin(a);
    case Op::cos: return std::cos(a);
    case Op::tan: return std::tan(a);
    case Op::asin: return std::asin(a);
    case Op::acos: return std::acos(a);
    case Op::atan: return std::atan(a);
    case Op::sinh: return std::sinh(a);
    case Op::cosh: return std::cosh(a);
    case Op::tanh: return std::tanh(a);
    case Op::asinh: return std::asinh(a);
    case Op::acosh: return std::acosh(a);
    case Op::atanh: return std::atanh(a);
    case Op::erf: return std::erf(a);
    case Op::add: return a + b;
    case Op::sub: return a - b;
    case Op::mul: return a * b;
    case Op::div: return a / b;
    case Op::rem: return std::fmod(a, b);
    case Op::min: return a < b || std::isnan(a) ? a : b;
    case Op::max: return a > b || std::isnan(a) ? a : b;
    case Op::pow: return std::pow(a, b);
    case Op::atan2: return std::atan2(a, b);
    case Op::equal: return a == b ? 1 : 0;
    case Op::less: return a < b ? 1 : 0;
    case Op::less_equal: return a <= b ? 1 : 0;
    default: fail("{} is not defined for floats", to_string(op));
    }
}

// What may overflow is computed without a sign.
template <std::integral Lane>
std::uint64_t apply(Op op, Lane a, Lane b, DType type) {
    const auto x = static_cast<std::uint64_t>(a);
    const auto y = static_cast<std::uint64_t>(b);
    const bool negative = std::cmp_less(a, 0);
    switch (op) {
    case Op::neg: return -x;
    case Op::abs: return negative ? -x : x;
    case Op::bit_not: return type == boolean ? x ^ 1U : ~x;
    case Op::add: return x + y;
    case Op::sub: return x - y;
    case Op::mul: return x * y;
    case Op::div:
        if (std::cmp_equal(b, -1)) return -x;
        return b == 0 ? 0 : a / b;
    case Op::rem: return b == 0 || std::cmp_equal(b, -1) ? 0 : a % b;
    case Op::min: return std::min(a, b);
    case Op::max: return std::max(a, b);
    case Op::bit_and: return x & y;
    case Op::bit_or: return x | y;
    case Op::bit_xor: return x ^ y;
    case Op::shift_left: return y < 64 ? x << y : 0;
    case Op::shift_right:
        if (y >= 64) return negative ? ~std::uint64_t{0} : 0;
        return negative ? ~(~x >> y) : x >> y;
    case Op::equal: return a == b ? 1 : 0;
    case Op::less: return a < b ? 1 : 0;
    case Op::less_equal: return a <= b ? 1 : 0;
    default: fail("{} is not defined for integers", to_string(op));
    }
}

template std::uint64_t apply(Op op, std::int64_t a, std::int64_t b, DType type);
template std::uint64_t apply(Op op, std::uint64_t a, std::uint64_t b, DType type);

namespace {

/// The identity of a reduction, for floats of any width.
template <class Lane>
Lane start_of(Op op, DType type) {
    return to_lanes<Lane>(HostArray(identity(op, type)))[0];
}

}  // namespace

HostArray compute(const ir::Map& map, Operands operands, const Shape& shape) {
    const DType type = operands.back().dtype();
    return with_lane(type, [&]<class Lane>(std::type_identity<Lane>) {
        std::vector<Lane> a = to_lanes<Lane>(operands[map.op == Op::select ? 1 : 0]);
        const std::vector<Lane> b = to_lanes<Lane>(operands.back());
        if (map.op == Op::select) {
            const std::span<const std::byte> conditions = operands[0].bytes();
            for (std::size_t i = 0; i < a.size(); ++i) a[i] = conditions[i] != std::byte{0} ? a[i] : b[i];
        } else {
            for (std::size_t i = 0; i < a.size(); ++i) a[i] = static_cast<Lane>(apply(map.op, a[i], b[i], type));
        }
        return from_lanes(a, is_comparison(map.op) ? boolean : type, shape);
    });
}

HostArray compute(const ir::Reduce& reduce, Operands operands, const Shape& shape) {
    const DType type = operands[0].dtype();
    Shape strides = dense_strides(shape);
    for (const int axis : reduce.axes) strides[axis] = 0;
    std::vector<Offsets> axes;
    for (const int axis : all_axes(shape.size())) axes.push_back(progression(operands[0].shape()[axis], strides[axis]));

    return with_lane(type, [&]<class Lane>(std::type_identity<Lane>) {
        const std::vector<Lane> elements = to_lanes<Lane>(operands[0]);
        std::vector<Lane> totals(element_count(shape), start_of<Lane>(reduce.op, type));
        auto element = elements.begin();
        for_each_position(axes, [&](std::int64_t position) {
            totals[position] = static_cast<Lane>(apply(reduce.op, totals[position], *element++, type));
        });
        return from_lanes(totals, type, shape);
    });
}

HostArray compute(const ir::Scan& scan, Operands operands, const Shape& shape) {
    const DType type = operands[0].dtype();
    const std::int64_t stride = dense_strides(shape)[scan.axis];
    return with_lane(type, [&]<class Lane>(std::type_identity<Lane>) {
        std::vector<Lane> totals = to_lanes<Lane>(operands[0]);
        for (std::int64_t i = 0; i < std::ssize(totals); ++i) {
            if (i / stride % shape[scan.axis] == 0) continue;
            totals[i] = static_cast<Lane>(apply(scan.op, totals[i - stride], totals[i], type));
        }
        return from_lanes(totals, type, shape);
    });
}

}  // namespace ferrule::reference
