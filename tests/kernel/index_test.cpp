#include "kernel/index.hpp"

#include <algorithm>
#include <random>

#include <gtest/gtest.h>

#include "base/math.hpp"
#include "kernel/guard.hpp"

namespace ferrule::kernel {
namespace {

const Shape extents{5, 8, 3};

/// An index, and its value at every point as plain arithmetic gives it.
struct Sample {
    Index index;
    std::vector<std::int64_t> values;
};

Sample axis_sample(int axis) {
    Sample sample{Index::axis(axis, extents[axis]), {}};
    for (std::int64_t point = 0; point < element_count(extents); ++point) {
        sample.values.push_back(unflatten(point, extents)[axis].constant());
    }
    return sample;
}

template <class Function>
Sample combine(const Sample& a, const Sample& b, Index index, Function function) {
    Sample result{std::move(index), a.values};
    std::ranges::transform(a.values, b.values, result.values.begin(), function);
    return result;
}

Sample random_sample(std::mt19937& random, int depth) {
    if (depth == 0) return axis_sample(static_cast<int>(random() % 3));
    const Sample a = random_sample(random, depth - 1);
    const Sample b = random_sample(random, depth - 1);
    const auto n = static_cast<std::int64_t>(1 + (random() % 12));
    const Index& x = a.index;
    switch (random() % 7) {
    case 0: return combine(a, b, (x * n) + b.index, [n](auto p, auto q) { return (p * n) + q; });
    case 1: return combine(a, b, x - b.index - n, [n](auto p, auto q) { return p - q - n; });
    case 2: return combine(a, a, x / n, [n](auto p, auto) { return floor_div(p, n); });
    case 3: return combine(a, a, x % n, [n](auto p, auto) { return p - (floor_div(p, n) * n); });
    case 4: return combine(a, b, Index::max(x, b.index), [](auto p, auto q) { return std::max(p, q); });
    case 5: return combine(a, b, Index::min(x, n), [n](auto p, auto) { return std::min(p, n); });
    default: return combine(a, a, (x / n * n) + (x % n), [](auto p, auto) { return p; });
    }
}

TEST(Index, SimplifyingKeepsEveryValueAndBound) {
    std::mt19937 random(1);
    for (int trial = 0; trial < 500; ++trial) {
        const Sample sample = random_sample(random, 1 + (trial % 5));
        const Guard guard = Guard::within(sample.index, 7);
        for (std::int64_t point = 0; point < element_count(extents); ++point) {
            const Coordinates at = unflatten(point, extents);
            const std::int64_t value = sample.values[point];
            ASSERT_EQ(sample.index.substitute(at), value) << to_string(sample.index);
            ASSERT_TRUE(value >= sample.index.lowest() && value <= sample.index.highest()) << to_string(sample.index);
            ASSERT_EQ(guard.substitute([&](const Atom& atom) { return at[atom.number]; }).always(),
                      value >= 0 && value < 7);
        }
    }
}

TEST(Index, UnflatteningAndFlatteningCancel) {
    const Shape shape{4, 1, 6, 10, 7};
    const Index position = Index::axis(0, element_count(shape));
    EXPECT_EQ(flatten(unflatten(position, shape), shape), position);
}

TEST(Index, AReshapeKeepsAStrayCoordinateFromTheOtherAxes) {
    const Index channel = Index::axis(0, 8);
    const Index padded = Index::axis(1, 12) - 1;
    EXPECT_EQ(reshaped(Coordinates{channel, 0, padded}, {8, 1, 10}, {8, 5, 2, 1}),
              (Coordinates{channel, padded / 2, padded % 2, 0}));
}

TEST(Index, LanesOfAVectorShareTheirBaseAndGuard) {
    const Index first = Index::axis(0, 100) * 8;
    EXPECT_EQ((first + 3) % 64, (first % 64) + 3);
    EXPECT_EQ((first + 3) / 64, first / 64);
    EXPECT_EQ(Guard::less(first + 3, 64), Guard::less(first, 64));
}

}  // namespace
}  // namespace ferrule::kernel
