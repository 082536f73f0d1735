#include "shapes/open_graph.hpp"

#include <array>
#include <random>

#include "base/shape.hpp"
#include "ferrule/error.hpp"
#include "ferrule/ops.hpp"
#include "graph/specialize.hpp"
#include "ops/graph_access.hpp"
#include "support/evaluation.hpp"

namespace ferrule::test {
namespace {

constexpr std::int64_t max_elements = 6000;

/// Every value has four axes, and elements of a modest size.
class Grower {
public:
    explicit Grower(std::uint64_t seed) : random_(seed) {}

    OpenGraph grow() && {
        // Every eighth is large enough for several tiles and strips.
        const bool large = one_in(8);
        maximum_ = {between(1, 3), pick(std::array{1, 3, 8, 16}), between(2, large ? 20 : 9),
                    between(2, large ? 40 : 12)};
        Extents declared{one_in(3) ? Extent("n") : maximum_[0], maximum_[1], one_in(4) ? Extent(maximum_[2]) : "h",
                         "w"};
        Value x = graph_.input("x", f32, declared);
        limit_ = std::max(max_elements, element_count(maximum_));
        for (std::int64_t left = between(1, 5); left > 0;) {
            const std::optional<Value> next = attempt(x);
            if (!next) continue;
            x = *next;
            if (--left > 0 && one_in(6)) graph_.output("side " + std::to_string(left), x);
        }
        graph_.output("y", x);
        return {graph_, maximum_};
    }

private:
    std::int64_t between(std::int64_t low, std::int64_t high) {
        return low + static_cast<std::int64_t>(random_() % (high - low + 1));
    }
    bool one_in(int count) { return between(1, count) == 1; }
    int any_axis() { return static_cast<int>(between(0, 3)); }
    template <class T, std::size_t Count>
    T pick(const std::array<T, Count>& choices) {
        return choices.at(between(0, Count - 1));
    }

    Value weights(const Shape& shape) {
        std::vector<double> elements(element_count(shape));
        const double scale = 1 / std::sqrt(static_cast<double>(element_count(shape)) / static_cast<double>(shape[0]));
        for (double& element : elements) element = scale * static_cast<double>(between(-16, 16)) / 16;
        return ops::constant(graph_, array_of(elements, shape));
    }

    /// Nothing if the operator does not fit the largest input.
    std::optional<Value> attempt(const Value& x) try {
        constexpr std::array steps{&Grower::convolve, &Grower::convolve, &Grower::pool,     &Grower::padded,
                                   &Grower::sliced,   &Grower::joined,   &Grower::reshaped, &Grower::reduced,
                                   &Grower::product,  &Grower::gathered, &Grower::counted};
        const Value y = (this->*pick(steps))(x);
        ir::Graph trial = detail::GraphAccess::state(graph_)->graph;
        trial.add_output("trial", detail::GraphAccess::id(y));
        const ir::Graph fixed = ir::specialize(trial, std::span(&maximum_, 1));
        const std::int64_t count = element_count(fixed.shape(fixed.outputs().back().value));
        return count > 0 && count <= limit_ ? std::optional(y) : std::nullopt;
    } catch (const InvalidArgument&) {
        return std::nullopt;
    }

    Value convolve(const Value& x) {
        const std::optional<std::int64_t> channels = x.extent(1).number();
        if (!channels) return transpose(x, 1, any_axis());
        const std::int64_t window = pick(std::array{1, 2, 3, 3});
        const std::int64_t groups = one_in(4) ? *channels : 1;
        const std::int64_t outputs = groups > 1 ? groups : pick(std::array{1, 3, 8, 16});
        if (one_in(8)) return conv_transpose(x, weights({*channels, 2, 3, 3}), {.strides = {2}, .padding = 1});
        const Padding padding = one_in(3) ? Padding(Padding::Same::upper) : Padding(between(0, 1));
        const Value y = conv(x, weights({outputs, *channels / groups, window, window}),
                             {.strides = {one_in(3) ? 2 : 1}, .padding = padding, .groups = groups});
        return one_in(2) ? relu((y * weights({outputs, 1, 1})) + 0.25) : y;
    }

    Value pool(const Value& x) {
        const PoolOptions options{
            .window = {2, 3}, .strides = {between(1, 2)}, .padding = between(0, 1), .ceil_mode = one_in(2)};
        return one_in(2) ? max_pool(x, options) : average_pool(x, options);
    }

    /// Rounding up to a multiple adds an amount that does not grow with the extent.
    Value padded(const Value& x) {
        const PadMode mode =
            pick(std::array{PadMode::constant, PadMode::edge, PadMode::reflect, PadMode::symmetric, PadMode::wrap});
        const Extent rest = (((x.extent(3) + 3) / 4) * 4) - x.extent(3);
        const Extents before{between(0, 2), one_in(3) ? rest : between(0, 2)};
        const Extents after{between(0, 2), one_in(2) ? rest : between(0, 2)};
        return pad(x, before, after, {mode, one_in(2) ? 0.0 : 0.5});
    }

    Value sliced(const Value& x) {
        const int axis = any_axis();
        const std::array<Range, 6> ranges{{{.start = 1},
                                           {.start = -3},
                                           {.stop = -1, .step = 2},
                                           {.step = -1},
                                           {.start = x.extent(axis) / 2},
                                           {.stop = 2}}};
        return slice(x, axis, pick(ranges));
    }

    Value joined(const Value& x) {
        const int axis = any_axis();
        return concat({one_in(2) ? x : slice(x, axis, {.start = 1}), tanh(x)}, axis);
    }

    Value reshaped(const Value& x) {
        const Extents s = x.shape();
        switch (between(0, 5)) {
        case 0: return reshape(x, {s[0], s[1], 1, s[2] * s[3]});
        case 1: return reshape(x, {s[3], s[1], s[0], s[2]});
        case 2: return reshape(x, {s[0] * s[1], 1, s[2], s[3]});
        case 3: return one_in(2) ? depth_to_space(x, 2) : space_to_depth(x, 2);
        case 4: return tile(x, {1, 1, between(1, 2), 2});
        default: return transpose(x, any_axis(), any_axis());
        }
    }

    Value reduced(const Value& x) {
        const int axis = any_axis();
        switch (between(0, 5)) {
        case 0: return softmax(x, axis);
        case 1: return x - mean(x, {2, 3}, {.keep_dims = true});
        case 2: return clip(max(x, axis, {.keep_dims = true}), -4, 4);
        case 3: return cumsum(x, axis) * 0.25;
        case 4: return mean(x, {0, 3}, {.keep_dims = true}) + sum(x * 0.1, {0, 3}, {.keep_dims = true});
        default: return sum(x, axis, {.keep_dims = true}) * 0.25;
        }
    }

    Value product(const Value& x) {
        const std::optional<std::int64_t> depth = x.extent(3).number();
        if (depth) return linear(x, weights({pick(std::array{2, 16}), *depth}));
        const Value scores = matmul(x, transpose(x)) * 0.25;
        return one_in(2) ? tanh(scores) : matmul(softmax(scores), x);
    }

    Value gathered(const Value& x) {
        if (one_in(2)) return take(x, ops::constant(graph_, array_of({-1, 0, 7, -2, 100}, {5}, i64)), any_axis());
        const Interpolation interpolation = one_in(2) ? Interpolation::linear : Interpolation::nearest;
        return rescale(x, {2, one_in(2) ? 2 : 1.5}, {.interpolation = interpolation});
    }

    /// Extents as data, in parts that read no input.
    Value counted(const Value& x) {
        const Value positions = arange(graph_, x.extent(3), f32);
        if (one_in(2)) return x + (flip(positions, 0) / (sum(positions) + 1));
        return x * cos(sum(cast(shape_of(x), f32)) - extent_value(graph_, 5 - x.extent(2), f32));
    }

    std::mt19937_64 random_;
    Graph graph_;
    Shape maximum_;
    std::int64_t limit_ = 0;
};

}  // namespace

OpenGraph random_open_graph(std::uint64_t seed) {
    return Grower(seed).grow();
}

}  // namespace ferrule::test
