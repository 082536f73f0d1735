#include "compiler/random_graph.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "base/shape.hpp"
#include "compiler/passes/passes.hpp"
#include "ferrule/ops.hpp"
#include "ops/lowering.hpp"
#include "reference/lanes.hpp"

// No expression draws twice, except inside braces: the order of a call's arguments differs between compilers.

namespace ferrule::test {
namespace {

constexpr std::int64_t max_elements = 40000;
constexpr std::size_t max_rank = 6;

Shape shape_in(const Value& x) {
    return ir::fixed_shape(x.shape()).value();
}

class Generator {
public:
    explicit Generator(std::uint64_t seed) : engine_(seed), dtype_(one_of({f32, f32, f32, f32, f16, i32, i8})) {}

    RandomGraph run() && {
        for (int count = number(1, 2); count > 0; --count) values_.push_back(input(any_shape()));
        if (chance(5)) values_.push_back(constant(shape_in(values_.back())));
        for (int count = number(2, 16); count > 0; --count) {
            const Value result = grow(chance(3) ? any_value() : values_.back());
            const Shape shape = shape_in(result);
            if (element_count(shape) <= max_elements && shape.size() <= max_rank) values_.push_back(result);
        }
        result_.graph.output("last", values_.back());
        for (int count = number(0, 3); count > 0; --count) result_.graph.output(std::to_string(count), any_value());
        return std::move(result_);
    }

private:
    int number(std::int64_t low, std::int64_t high) {
        return static_cast<int>(low + static_cast<std::int64_t>(engine_() % (high - low + 1)));
    }
    bool chance(int one_in) { return number(1, one_in) == 1; }
    template <class T>
    T one_of(std::initializer_list<T> choices) {
        return choices.begin()[number(0, std::ssize(choices) - 1)];
    }
    Value any_value() { return values_[number(0, std::ssize(values_) - 1)]; }
    int any_axis(const Value& x) { return number(0, x.rank() - 1); }

    Shape any_shape() {
        if (chance(12)) return {number(1, 3), number(1, 5000)};
        // Where extents are equal, only the elements can show that two axes were confused.
        if (chance(3)) return one_of<Shape>({{4, 4}, {3, 3, 3}, {4, 4, 4}, {2, 2, 2, 2}});
        if (chance(2)) return {number(1, 2), one_of({1, 3, 4, 8, 16}), number(1, 12), number(1, 12)};
        Shape shape(number(0, 4));
        for (std::int64_t& extent : shape) extent = chance(30) ? 0 : one_of({1, 1, 2, 3, 4, 5, 6, 8, 17});
        return shape;
    }

    HostArray array(DType dtype, const Shape& shape, double limit) {
        std::vector<double> elements(element_count(shape));
        for (double& element : elements) element = limit * number(-1000, 1000) / 1000;
        if (dtype == boolean) std::ranges::replace_if(elements, [](double x) { return x < 0; }, 0);
        return reference::from_lanes(elements, dtype, shape);
    }
    HostArray data(const Shape& shape, double limit = 1) { return array(dtype_, shape, is_float(dtype_) ? limit : 9); }
    Value add_input(const HostArray& contents) {
        result_.inputs.push_back(contents);
        return result_.graph.input(std::to_string(result_.inputs.size()), contents.dtype(),
                                   ir::to_extents(contents.shape()));
    }
    Value input(const Shape& shape) { return add_input(data(shape)); }
    Value constant(const Shape& shape) { return ops::constant(result_.graph, data(shape)); }
    Value leaf(const HostArray& contents) {
        return chance(3) ? add_input(contents) : ops::constant(result_.graph, contents);
    }

    /// A value of this shape: by preference one that the graph has, so that intermediates are shared.
    Value partner(const Shape& shape) {
        for (int tries = 0; tries < 6; ++tries) {
            Value other = any_value();
            if (shape_in(other) == shape) return other;
            if (element_count(shape_in(other)) == element_count(shape)) return reshape(other, ir::to_extents(shape));
        }
        return leaf(data(shape));
    }

    /// Brings a sum of `terms` elements back to the magnitude of one.
    Value averaged(const Value& total, std::int64_t terms) const {
        return is_float(dtype_) ? total * (1.0 / static_cast<double>(std::max<std::int64_t>(terms, 1))) : total;
    }

    Value grow(const Value& x) {
        using G = Generator;
        if (x.rank() == 0) return chance(2) ? combine(x) : broadcast_to(x, ir::to_extents(any_shape()));
        if (x.rank() == 4 && element_count(shape_in(x)) > 0 && chance(2)) {
            return (this->*one_of({&G::convolve, &G::convolve, &G::convolve, &G::pool, &G::resample}))(x);
        }
        return (this->*one_of({&G::map,
                               &G::map,
                               &G::combine,
                               &G::combine,
                               &G::combine,
                               &G::reshaped,
                               &G::shuffled,
                               &G::sliced,
                               &G::padded,
                               &G::joined,
                               &G::gathered,
                               &G::repeated,
                               &G::reduced,
                               &G::centred,
                               &G::centred,
                               &G::reduced,
                               &G::scanned,
                               &G::multiplied,
                               &G::plus_large_constant,
                               &G::ordered,
                               &G::scattered,
                               &G::recoded}))(x);
    }

    Value map(const Value& x) {
        switch (number(0, is_float(dtype_) ? 6 : 3)) {
        case 0: return -x;
        case 1: return maximum(x, 0);
        case 2: return cast(cast(x, is_float(dtype_) ? f32 : i16) + 1, dtype_);
        case 3: return x + cast(minimum(arange(result_.graph, x.extent(-1)), 1), dtype_);
        case 4: return tanh(x);
        case 5: return sigmoid(x);
        default: return gelu(x);
        }
    }

    Value combine(const Value& x) {
        Shape shape = shape_in(x);
        if (chance(2)) std::ranges::replace_if(shape, [&](std::int64_t) { return chance(2); }, 1);
        const Value y = chance(4) ? scrambled(x) : partner(shape);
        switch (number(0, 5)) {
        case 0: return x + y;
        case 1: return y - x;
        case 2: return x * (is_float(dtype_) ? clip(y, -1, 1) : y);
        case 3: return where(x < y, x, y);
        case 4: return where(leaf(array(boolean, shape, 1)), x, y);
        default: return x * constant(shape);
        }
    }

    Value reshaped(const Value& x) {
        std::int64_t rest = element_count(shape_in(x));
        Extents shape;
        for (int count = number(0, 4); count > 0; --count) {
            const std::int64_t factor = one_of({1, 2, 2, 3, 4, 5, 6, 8});
            if (rest % factor != 0) continue;
            shape.emplace_back(factor);
            rest /= factor;
        }
        shape.insert(shape.begin() + number(0, std::ssize(shape)), rest);
        return reshape(x, shape);
    }

    Value shuffled(const Value& x) {
        Axes order = all_axes(x.rank());
        for (int axis = 1; axis < x.rank(); ++axis) std::swap(order[axis], order[number(0, axis)]);
        return permute(x, order);
    }

    /// The same shape and elements, in other places.
    Value scrambled(const Value& x) { return reshape(shuffled(x), x.shape()); }

    Value sliced(const Value& x) {
        const int axis = any_axis(x);
        const std::int64_t extent = shape_in(x)[axis];
        if (chance(4)) return slice(x, axis, {.step = -number(1, 2)});
        return slice(x, axis, {number(0, extent / 2), number(extent / 2, extent + 2), number(1, 3)});
    }

    Value padded(const Value& x) {
        const Shape shape = shape_in(x);
        const PadOptions options{element_count(shape) == 0 ? PadMode::constant : static_cast<PadMode>(number(0, 4)),
                                 one_of({0, 0, 1})};
        Extents before;
        Extents after;
        for (int axis = std::max(any_axis(x), x.rank() - 3); axis < x.rank(); ++axis) {
            before.emplace_back(number(shape[axis] > 2 ? -1 : 0, 2));
            after.emplace_back(number(shape[axis] > 2 ? -1 : 0, 3));
        }
        return pad(x, before, after, options);
    }

    Value joined(const Value& x) {
        const int axis = x.rank() == 4 && chance(2) ? 1 : any_axis(x);
        std::vector parts{x};
        for (int count = number(1, 2); count > 0; --count) {
            Shape shape = shape_in(x);
            if (chance(2)) shape[axis] = number(0, 4);
            const Value part = partner(shape);
            parts.insert(parts.begin() + number(0, std::ssize(parts)), part);
        }
        return concat(parts, axis);
    }

    Value gathered(const Value& x) {
        const int axis = any_axis(x);
        Shape shape = shape_in(x);
        if (shape[axis] == 0) return x;
        const DType type = one_of({i32, i64, i64, u8});
        const auto limit = static_cast<double>(shape[axis] + 2);
        if (chance(3)) {
            shape[axis] = number(1, 3);
            return take_along_axis(x, leaf(array(type, shape, limit)), axis);
        }
        shape = one_of<Shape>({{}, {1}, {2}, {3}, {7}, {2, 2}});
        return take(x, leaf(array(type, shape, limit)), axis);
    }

    Value ordered(const Value& x) {
        const int axis = any_axis(x);
        const std::int64_t extent = shape_in(x)[axis];
        if (extent > 600) return x;
        return chance(2) ? sort(x, axis, {.descending = chance(2)}) : top_k(x, number(0, extent), axis).values;
    }

    Value scattered(const Value& x) {
        const int axis = any_axis(x);
        Shape shape = shape_in(x);
        if (shape[axis] == 0) return x;
        const auto limit = static_cast<double>(shape[axis] + 2);
        shape[axis] = number(1, 5);
        const Value indices = leaf(array(i32, chance(2) ? shape : Shape{shape[axis]}, limit));
        const Value updates = partner(shape);
        const Combine how = one_of({Combine::replace, Combine::add, Combine::max});
        return (indices.rank() == 1 ? scatter : scatter_along_axis)(x, indices, updates, axis, how);
    }

    /// Rounding to a storage type would magnify the device's small errors, so floats only meet codes that are leaves.
    Value recoded(const Value& x) {
        const DType type = one_of({f8e4m3fn, f8e5m2fnuz, f4e2m1, i4, u2});
        const Value source = is_float(dtype_) ? leaf(array(f32, shape_in(x), 2)) : x;
        const Value codes = scrambled(cast(source, type));
        return x +
               cast(bit_width(type) < 8 && chance(2) ? slice(unpack(pack(codes), type), -1, {0, x.extent(-1)}) : codes,
                    dtype_);
    }

    Value repeated(const Value& x) {
        Extents counts(x.rank(), 1);
        const int axis = any_axis(x);
        counts[axis] = number(2, 3);
        return chance(2) ? tile(x, counts) : repeat(x, counts);
    }

    Value reduce(const Value& x, bool keep_dims) {
        Axes axes = all_axes(x.rank());
        std::erase_if(axes, [&](int) { return chance(2); });
        if (axes.empty()) axes = {x.rank() - 1};
        const std::int64_t terms = element_count(permuted(shape_in(x), axes));
        if (terms > 0 && chance(2)) return max(x, axes, {keep_dims});
        return averaged(sum(x, axes, {keep_dims}), terms);
    }

    Value reduced(const Value& x) { return reduce(x, chance(2)); }

    /// A reduction whose totals go back to the elements that they came from, or to others.
    Value centred(const Value& x) {
        if (!is_float(dtype_) || element_count(shape_in(x)) == 0 || !chance(3)) {
            const Value totals = reduce(x, true);
            const Shape shape = shape_in(x);
            const bool is_cube = std::ranges::count(shape, shape[0]) == x.rank();
            return x - (chance(2) ? totals : is_cube ? shuffled(totals) : scrambled(totals));
        }
        const int axis = any_axis(x);
        return chance(2) ? softmax(x, axis) : layer_norm(x, axis, {.epsilon = 0.5});
    }

    Value scanned(const Value& x) {
        const int axis = any_axis(x);
        if (chance(3)) return cummax(x, axis, {.reverse = chance(2)});
        return averaged(cumsum(x, axis, {chance(2), chance(2)}), shape_in(x)[axis]);
    }

    Value multiplied(const Value& x) {
        const Shape left = shape_in(x);
        if (dtype_ == i8 || left.back() > 600) return x;
        Shape right{left.back(), one_of({1, 3, 8, 20})};
        if (x.rank() > 2 && chance(2)) right.insert(right.begin(), left.begin(), left.end() - 2);
        const bool with_itself = x.rank() > 1 && element_count(left) < 2000 && chance(4);
        const Value product = matmul(x, with_itself ? transpose(is_float(dtype_) ? tanh(x) : x) : partner(right));
        return averaged(product, left.back());
    }

    Value convolve(const Value& x) {
        const Shape shape = shape_in(x);
        if (dtype_ == i8 || element_count(shape) > 6000) return x;
        const std::int64_t groups = one_of<std::int64_t>({1, 1, 1, shape[1], shape[1] % 2 == 0 ? 2 : 1});
        const std::int64_t outputs = groups * (groups > 2 ? number(1, 2) : one_of({1, 4, 8, 12}));
        const std::int64_t window = one_of({1, 2, 3, 3});
        const std::int64_t inputs = shape[1] / groups;
        const double limit = 1 / std::sqrt(static_cast<double>(inputs * window * window));
        const std::optional<Value> bias = chance(2) ? std::optional(constant({outputs})) : std::nullopt;
        if (chance(6)) {
            const Value weights = leaf(data({shape[1], outputs / groups, window, window}, limit));
            return conv_transpose(x, weights, {.bias = bias, .strides = {number(1, 2)}, .groups = groups});
        }
        const Value weights = leaf(data({outputs, inputs, window, window}, limit));
        const Value y =
            conv(x, weights, {bias, {one_of({1, 1, 2})}, {one_of({1, 1, 2})}, Padding::Same::upper, groups});
        return chance(4) ? y * constant({outputs, 1, 1}) : y;
    }

    Value pool(const Value& x) {
        const PoolOptions options{.window = {2, 3}, .strides = {number(1, 2)}, .padding = 1};
        return is_float(dtype_) && chance(2) ? average_pool(x, options) : max_pool(x, options);
    }

    Value resample(const Value& x) {
        const Shape shape = shape_in(x);
        if (shape[1] % 4 == 0 && chance(2)) return depth_to_space(x, 2, static_cast<BlockOrder>(number(0, 1)));
        if (shape[2] % 2 == 0 && shape[3] % 2 == 0 && chance(2)) return space_to_depth(x, 2);
        const auto filter = is_float(dtype_) && chance(3) ? Interpolation::linear : Interpolation::nearest;
        return rescale(x, {one_of({2.0, 1.5}), 2}, {.interpolation = filter});
    }

    /// The device, not the constant folder, has to work this constant out.
    Value plus_large_constant(const Value& x) {
        const std::int64_t columns = shape_in(x).back();
        if (columns == 0 || chance(2)) return x;
        const std::int64_t rows = (compiler::small_constant_size / columns) + 2;
        const Value table = map(constant({rows, columns}));
        return x + (chance(2) ? max(table, 0) : slice(table, 0, {rows - 1}));
    }

    std::mt19937_64 engine_;
    DType dtype_;
    RandomGraph result_;
    std::vector<Value> values_;
};

}  // namespace

RandomGraph random_graph(std::uint64_t seed) {
    return Generator(seed).run();
}

}  // namespace ferrule::test
