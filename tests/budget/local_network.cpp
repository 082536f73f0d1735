#include "budget/local_network.hpp"

#include <cmath>

#include "ferrule/autodiff.hpp"
#include "ferrule/ops.hpp"
#include "ops/lowering.hpp"
#include "reference/lanes.hpp"

// No expression draws twice, except inside braces: the order of a call's arguments differs between compilers.

namespace ferrule::test {
namespace {

std::int64_t length_of(const Value& x, int axis) {
    return x.extent(axis).evaluate({});
}

class LocalNetwork : NetworkBuilder {
public:
    explicit LocalNetwork(std::uint64_t seed) : NetworkBuilder(seed), trains_(seed % 3 == 2) {}

    RandomGraph grow() && {
        const Shape shape{one_of({1, 1, 1, 2, 3, 5}), number(1, 4), number(20, 70), number(20, 70)};
        const Value first =
            chance(4) ? permute(input({shape[0], shape[2], shape[3], shape[1]}), {0, 3, 1, 2}) : input(shape);
        images_ = {first, tanh(layer(first, 8))};
        for (int count = number(2, 7); count > 0; --count) {
            const Value next = add_layer(images_.back());
            const std::int64_t shortest = std::min(length_of(next, 2), length_of(next, 3));
            if (shortest >= 8 && length_of(next, 2) * length_of(next, 3) <= 12000 && length_of(next, 1) <= 32)
                images_.push_back(next);
        }
        const Value last = layer(images_.back(), number(1, 4));
        output(chance(4) ? permute(last, {0, 2, 3, 1}) : last);
        if (chance(4)) output(any_image());
        if (chance(6)) output(mean(any_image(), {0, 2, 3}));
        if (trains_) add_gradients(first, last);
        return network();
    }

private:
    bool chance(int one_in) { return number(1, one_in) == 1; }
    template <class T>
    T one_of(std::initializer_list<T> choices) {
        return choices.begin()[number(0, std::ssize(choices) - 1)];
    }
    Value any_image() { return images_[number(0, std::ssize(images_) - 1)]; }
    Shape pair(int low, int high) { return {number(low, high), number(low, high)}; }
    Padding padding(int most) { return {ir::to_extents(pair(0, most)), ir::to_extents(pair(0, most))}; }

    Value add_layer(const Value& x) {
        switch (number(0, 13)) {
        case 0:
        case 1: return convolve(x);
        case 2: return convolve(padded(x));
        case 3: return transposed(x);
        case 4: return pooled(x);
        case 5: return resized(x, {length_of(x, 2) * number(2, 9) / 4, length_of(x, 3) * number(2, 9) / 4});
        case 6: return depth_to_space(layer(x, 8), 2, one_of({BlockOrder::channel_major, BlockOrder::block_major}));
        case 7: return unshuffled(x);
        case 8: return (x + tanh(layer(tanh(layer(x, 8)), length_of(x, 1)))) * 0.5;
        case 9:
        case 10: return joined_to_earlier(x);
        case 11: return slice(x, one_of({2, 3}), {number(0, 3), -number(1, 3), number(1, 2)});
        case 12: return per_pixel(x);
        default: return chance(2) ? not_local(x) : x * input({length_of(x, 0), 1, length_of(x, 2), length_of(x, 3)});
        }
    }

    Value convolve(const Value& x) {
        const std::int64_t groups = chance(4) ? length_of(x, 1) : 1;
        const Value weights =
            filter({groups > 1 ? groups : one_of({4, 8, 16}), length_of(x, 1) / groups, number(1, 4), number(1, 4)});
        const Shape strides = chance(2) ? pair(1, 3) : Shape{1};
        return tanh(
            conv(x, weights, {.strides = strides, .dilations = pair(1, 2), .padding = padding(3), .groups = groups}));
    }

    Value padded(const Value& x) {
        const Padding amounts = padding(6);
        const PadMode mode = one_of({PadMode::constant, PadMode::edge, PadMode::reflect, PadMode::symmetric});
        return pad(x, amounts.before(), amounts.after(), {mode, 0.5});
    }

    Value transposed(const Value& x) {
        const Value weights = filter({length_of(x, 1), 4, number(1, 4), number(1, 4)});
        return tanh(conv_transpose(
            x, weights,
            {.strides = pair(1, 3), .dilations = pair(1, 2), .padding = padding(1), .output_padding = pair(0, 1)}));
    }

    /// Rounding may decide which of two elements gets the gradient of their maximum.
    Value pooled(const Value& x) {
        const PoolOptions options{pair(2, 3), pair(1, 2), {1}, padding(1), chance(2), chance(2)};
        return chance(2) && !trains_ ? max_pool(x, options) : average_pool(x, options);
    }

    Value resized(const Value& x, const Extents& extents) {
        return resize(
            x, extents,
            {.interpolation = one_of({Interpolation::nearest, Interpolation::linear, Interpolation::cubic}),
             .coordinates = one_of({Coordinates::half_pixel, Coordinates::align_corners, Coordinates::asymmetric}),
             .antialias = chance(4)});
    }

    Value unshuffled(Value x) {
        for (const int axis : {2, 3}) x = slice(x, axis, {0, length_of(x, axis) / 2 * 2});
        return tanh(layer(space_to_depth(x, 2), 8));
    }

    Value joined_to_earlier(const Value& x) {
        const Value skip = any_image();
        return tanh(layer(concat({resized(x, {skip.extent(2), skip.extent(3)}), skip}, 1), 8));
    }

    Value per_pixel(const Value& x) {
        if (chance(3)) return softmax(x, 1);
        const Value pixels = permute(x, {0, 2, 3, 1});
        return permute(tanh(matmul(pixels, filter({length_of(x, 1), 8}))), {0, 3, 1, 2});
    }

    Value not_local(const Value& x) {
        switch (number(0, 4)) {
        case 0: return x - mean(x, {2, 3}, {.keep_dims = true});
        case 1: return x - mean(x, {0, 2, 3}, {.keep_dims = true});
        case 2: return flip(x, one_of({2, 3}));
        case 3: return pad(x, {2, 0}, {1, 0}, {PadMode::wrap});
        default: return tanh(cumsum(x, 3) * 0.1);
        }
    }

    /// The loss is scaled to give gradients near 1.
    void add_gradients(const Value& first, const Value& last) {
        const Shape shape = ir::fixed_shape(last.shape()).value();
        const Value loss = sum(last * input(shape)) / std::sqrt(element_count(shape));
        std::vector<Value> wanted = filters();
        wanted.push_back(first);
        output(loss);
        for (const Value& gradient : gradients(loss, wanted)) output(gradient);
    }

    bool trains_;
    std::vector<Value> images_;
};

}  // namespace

HostArray NetworkBuilder::array(const Shape& shape, double limit, DType dtype) {
    std::vector<double> elements(element_count(shape));
    for (double& element : elements) element = limit * number(-1000, 1000) / 1000;
    return reference::from_lanes(elements, dtype, shape);
}

Value NetworkBuilder::input(const Shape& shape, double limit, DType dtype) {
    network_.inputs.push_back(array(shape, limit, dtype));
    return network_.graph.input("x" + std::to_string(network_.inputs.size()), dtype, ir::to_extents(shape));
}

Value NetworkBuilder::constant(const Shape& shape, double limit) {
    return ops::constant(network_.graph, array(shape, limit, f32));
}

Value NetworkBuilder::filter(const Shape& shape) {
    const std::int64_t depth = element_count(shape) / shape[0];
    return filters_.emplace_back(constant(shape, std::sqrt(3 / static_cast<double>(depth))));
}

Value NetworkBuilder::layer(const Value& x, std::int64_t channels) {
    const Value weights = filter({channels, length_of(x, 1), 3, 3});
    return conv(x, weights, {.bias = constant({channels}, 0.3), .padding = 1});
}

void NetworkBuilder::output(const Value& value) {
    network_.graph.output("y" + std::to_string(network_.graph.outputs().size()), value);
}

RandomGraph local_network(std::uint64_t seed) {
    return LocalNetwork(seed).grow();
}

}  // namespace ferrule::test
