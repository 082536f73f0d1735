#pragma once

#include <random>

#include "compiler/random_graph.hpp"

namespace ferrule::test {

/// Builds a graph with random inputs and weights, whose magnitudes stay near 1.
class NetworkBuilder {
public:
    explicit NetworkBuilder(std::uint64_t seed = 0) : engine_(seed) {}

    int number(std::int64_t low, std::int64_t high) {
        return static_cast<int>(low + static_cast<std::int64_t>(engine_() % (high - low + 1)));
    }
    Value input(const Shape& shape, double limit = 1, DType dtype = f32);
    Value constant(const Shape& shape, double limit = 1);
    /// A constant of [out channels, the rest...].
    Value filter(const Shape& shape);
    /// A padded 3 x 3 convolution with a bias.
    Value layer(const Value& x, std::int64_t channels);
    void output(const Value& value);

    const RandomGraph& network() const { return network_; }
    /// All that `filter` has made.
    const std::vector<Value>& filters() const { return filters_; }

private:
    HostArray array(const Shape& shape, double limit, DType dtype);

    std::mt19937_64 engine_;
    RandomGraph network_;
    std::vector<Value> filters_;
};

/// An image network of layers that each look at a neighbourhood, with now and then one that does not. Every third also
/// gives the gradients of its filters and of its input.
RandomGraph local_network(std::uint64_t seed);

}  // namespace ferrule::test
