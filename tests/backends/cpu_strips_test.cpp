// Kernels large and odd enough to cross strips, tasks and threads, against plain loops in f64.

#include <algorithm>
#include <ranges>
#include <thread>

#include <gtest/gtest.h>

#include "backends/cpu_harness.hpp"
#include "ferrule/error.hpp"
#include "kernel/builder.hpp"
#include "support/relative_error.hpp"

namespace ferrule::cpu_test {
namespace {

using kernel::Builder;
using kernel::Guard;
using kernel::Id;
using kernel::Index;
using test::relative_error;

/// Slot 0 is the input and slot 1 the output.
std::vector<float> compute(Builder builder, const std::vector<float>& input, std::size_t outputs, int threads = 3) {
    const auto backend = open_cpu(threads);
    return run(*backend, backend->compile(std::move(builder).finish()), {input, std::vector<float>(outputs, NAN)})[1];
}

TEST(CpuStrips, RunsAKernelWithoutAxes) {
    Builder b({});
    b.store(1, f32, 0, b.map(Op::neg, {b.load(0, f32, 1)}));
    EXPECT_EQ(compute(b, {1, 2}, 1), std::vector<float>{-2});
}

TEST(CpuStrips, TransposesAndBroadcasts) {
    for (const Shape& shape : {Shape{3, 70, 333}, Shape{5, 3000, 3}, Shape{2, 3, 5000}}) {
        const std::int64_t count = element_count(shape);
        const std::vector<float> x = random_floats(count, 1);
        Builder b(shape);
        const Id across = b.load(0, f32, (((b.axis(0) * shape[2]) + b.axis(2)) * shape[1]) + b.axis(1));
        const Id scale = b.map(Op::add, {b.load(0, f32, b.axis(2)), b.load(0, f32, b.axis(0))});
        b.store(1, f32, flatten(b.axes(), shape), b.map(Op::mul, {across, scale}));
        std::vector<float> want;
        for (std::int64_t i = 0; i < shape[0]; ++i) {
            for (std::int64_t j = 0; j < shape[1]; ++j) {
                for (std::int64_t k = 0; k < shape[2]; ++k) {
                    want.push_back(x[(((i * shape[2]) + k) * shape[1]) + j] * (x[k] + x[i]));
                }
            }
        }
        EXPECT_EQ(compute(b, x, count), want) << to_string(shape);
    }
}

TEST(CpuStrips, FollowsGuardsAndQuotients) {
    for (const Shape& shape : {Shape{41, 37, 3}, Shape{9, 50, 70}, Shape{3, 7, 1500}, Shape{2, 9000, 2}}) {
        const std::int64_t count = element_count(shape);
        const std::vector<float> x = random_floats(count, 2);
        Builder b(shape);
        const auto at = b.axes();
        const Guard inside = Guard::within(at[1] - 2, shape[1] - 3) && Guard::less(at[2], shape[2] - 1) &&
                             Guard::less(1, at[0] + at[1]) && Guard::less(0, at[1] % 5);
        const Index source = (((at[0] / 2 * shape[1]) + Index::max(at[1] - 4, 0)) * shape[2]) + at[2];
        b.store(1, f32, count - 1 - flatten(at, shape), b.load(0, f32, source, inside));
        std::vector<float> want;
        for (std::int64_t i = 0; i < shape[0]; ++i) {
            for (std::int64_t j = 0; j < shape[1]; ++j) {
                for (std::int64_t k = 0; k < shape[2]; ++k) {
                    const bool holds = j >= 2 && j < shape[1] - 1 && k < shape[2] - 1 && i + j > 1 && j % 5 > 0;
                    want.push_back(holds ? x[(((i / 2 * shape[1]) + std::max<std::int64_t>(j - 4, 0)) * shape[2]) + k]
                                         : 0);
                }
            }
        }
        std::ranges::reverse(want);
        EXPECT_EQ(compute(b, x, count), want) << to_string(shape);
    }
}

TEST(CpuStrips, ReadsEachPartOfAConcatenation) {
    // Some parts are too narrow to be pieces of their own. The first rows are a part too.
    const Shape ends{40, 43, 100, 101, 180};
    const Shape shape{300, ends.back()};
    const std::vector<float> x = random_floats(element_count(shape), 5);
    const auto value = [&](Builder& b, const Index& row, const Index& column) {
        Id chosen = b.constant(Literal::of(f32, 0));
        for (const std::int64_t end : ends | std::views::reverse) {
            const Id part = b.map(Op::add, {b.load(0, f32, (row * shape[1]) + column), b.load(0, f32, end)});
            chosen = b.choose(Guard::less(column, end), part, chosen);
        }
        return b.choose(Guard::less(row, 3), b.map(Op::neg, {chosen}), chosen);
    };
    std::vector<float> want;
    std::vector<double> row_sums(shape[0]);
    std::vector<double> column_sums(shape[1]);
    for (std::int64_t row = 0; row < shape[0]; ++row) {
        for (std::int64_t column = 0; column < shape[1]; ++column) {
            const float sum = x[(row * shape[1]) + column] + x[*std::ranges::upper_bound(ends, column)];
            want.push_back(row < 3 ? -sum : sum);
            row_sums[row] += want.back();
            column_sums[column] += want.back();
        }
    }
    Builder map(shape);
    map.store(1, f32, flatten(map.axes(), shape), value(map, map.axis(0), map.axis(1)));
    EXPECT_EQ(compute(map, x, x.size()), want);
    Builder rows(shape, 1);
    rows.store(1, f32, rows.axis(0), rows.reduce(Op::add, value(rows, rows.axis(0), rows.axis(1))));
    EXPECT_LT(relative_error(compute(rows, x, shape[0]), row_sums), 1e-6);
    Builder columns({shape[1], shape[0]}, 1);
    columns.store(1, f32, columns.axis(0), columns.reduce(Op::add, value(columns, columns.axis(1), columns.axis(0))));
    EXPECT_LT(relative_error(compute(columns, x, shape[1]), column_sums), 1e-6);
}

TEST(CpuStrips, CentresGroupsOfChannelsThatLieLast) {
    constexpr std::int64_t channels = 64;
    for (const std::int64_t pixels : {7, 900}) {
        for (const std::int64_t groups : {1, 2, 16, 32}) {
            const std::int64_t length = channels / groups * pixels;
            const auto at = [&](const auto& group, const auto& i) {
                return (i % pixels * channels) + (group * (channels / groups)) + (i / pixels);
            };
            const std::vector<float> x = random_floats(pixels * channels, 6);
            Builder b({groups, length}, 1);
            const Index index = at(b.axis(0), b.axis(1));
            const Id value = b.load(0, f32, index);
            b.store(1, f32, index, b.map(Op::sub, {value, b.reduce(Op::max, value)}));
            std::vector<float> want(x.size());
            for (std::int64_t group = 0; group < groups; ++group) {
                float most = -INFINITY;
                for (std::int64_t i = 0; i < length; ++i) most = std::max(most, x[at(group, i)]);
                for (std::int64_t i = 0; i < length; ++i) want[at(group, i)] = x[at(group, i)] - most;
            }
            EXPECT_EQ(compute(b, x, x.size()), want) << groups << " groups, " << pixels << " pixels";
        }
    }
}

TEST(CpuStrips, ARowsMaximumKeepsItsOwnNaNAlone) {
    for (const std::int64_t length : {8, 16, 21, 100}) {
        // Row `i` has its NaN at `i`, and the rows between have none.
        std::vector<float> x(2 * length * length, -1);
        for (std::int64_t i = 0; i < length; ++i) x[(2 * i * length) + i] = NAN;
        Builder b({2 * length, length}, 1);
        b.store(1, f32, b.axis(0), b.reduce(Op::max, b.load(0, f32, (b.axis(0) * length) + b.axis(1))));
        const std::vector<float> got = compute(b, x, 2 * length);
        for (std::int64_t row = 0; row < 2 * length; ++row)
            EXPECT_TRUE(row % 2 == 0 ? std::isnan(got[row]) : got[row] == -1) << row << " of length " << length;
    }
}

/// Rows, their length, and whether their elements are neighbours in memory.
struct Rows {
    std::int64_t count;
    std::int64_t length;
    bool contiguous;

    template <class T>
    T at(const T& row, const T& i) const {
        return contiguous ? (row * length) + i : (i * count) + row;
    }
};

const std::vector<Rows> row_cases{{1, 100'003, true}, {3, 40'001, true}, {700, 37, true},  {5000, 3, true},
                                  {70, 1100, true},   {24, 9001, false}, {2500, 9, false}, {3, 50'000, false}};

TEST(CpuStrips, SweepsRowsAndColumns) {
    for (const Rows& rows : row_cases) {
        const std::vector<float> x = random_floats(rows.count * rows.length, 3);
        Builder b({rows.count, rows.length}, 1);
        const Index index = rows.at(b.axis(0), b.axis(1));
        const Id value = b.load(0, f32, index);
        const Id weight = b.map(Op::exp, {b.map(Op::sub, {value, b.reduce(Op::max, value)})});
        b.store(1, f32, index, b.map(Op::div, {weight, b.reduce(Op::add, weight)}));
        std::vector<double> want(x.size());
        for (std::int64_t row = 0; row < rows.count; ++row) {
            double sum = 0;
            for (std::int64_t i = 0; i < rows.length; ++i) sum += std::exp(double{x[rows.at(row, i)]});
            for (std::int64_t i = 0; i < rows.length; ++i) want[rows.at(row, i)] = std::exp(x[rows.at(row, i)]) / sum;
        }
        const std::vector<float> got = compute(b, x, x.size());
        EXPECT_LT(relative_error(got, want), 1e-6) << rows.count << " x " << rows.length;
        EXPECT_EQ(got, compute(b, x, x.size(), 1)) << "the bits depend on the number of threads";
    }
}

TEST(CpuStrips, ScansRowsAndColumns) {
    for (const Rows& rows : row_cases) {
        const std::vector<float> x = random_floats(rows.count * rows.length, 4);
        Builder b({rows.count, rows.length}, 1);
        const Index index = rows.at(b.axis(0), b.axis(1));
        b.store(1, f32, index, b.scan(Op::add, b.load(0, f32, index)));
        std::vector<double> want(x.size());
        for (std::int64_t row = 0; row < rows.count; ++row) {
            double sum = 0;
            for (std::int64_t i = 0; i < rows.length; ++i) want[rows.at(row, i)] = sum += x[rows.at(row, i)];
        }
        EXPECT_LT(relative_error(compute(b, x, x.size()), want), 1e-7) << rows.count << " x " << rows.length;
    }
}

TEST(CpuStrips, LongSumsDoNotDrift) {
    constexpr std::int64_t length = std::int64_t{1} << 28;
    Builder b({length}, 1);
    const Id term = b.load(0, f32, 0);
    b.store(1, f32, 0, b.reduce(Op::add, term));
    b.store(1, f32, 1, b.reduce(Op::add, b.map(Op::mul, {term, term})));
    EXPECT_LT(relative_error(compute(b, {0.1F}, 2), std::vector{0.1 * length, 0.01 * length}), 1e-6);
}

std::vector<float> whole_range() {
    std::vector<float> x{0, INFINITY, -INFINITY, NAN, 88.5F, 89, -87, -100, -1, -0.9995F};
    for (int step = -1400; step < 1270; ++step) {
        x.push_back(std::exp2(static_cast<float>(step) / 10));
        x.push_back(-x.back());
    }
    return x;
}

TEST(CpuStrips, TheLogisticFunctionHoldsOverTheWholeRange) {
    const std::vector<float> x = whole_range();
    Builder b({std::ssize(x)});
    const Id one = b.constant(Literal::of(f32, 1));
    const Id decay = b.map(Op::exp, {b.map(Op::neg, {b.load(0, f32, b.axis(0))})});
    b.store(1, f32, b.axis(0), b.map(Op::div, {one, b.map(Op::add, {one, decay})}));
    const std::vector<float> got = compute(b, x, x.size());
    for (std::size_t i = 0; i < x.size(); ++i) {
        const double want = 1 / (1 + std::exp(-double{x[i]}));
        if (std::isnan(want) && std::isnan(got[i])) continue;
        ASSERT_NEAR(got[i], want, (6e-7 * want) + 7e-39) << x[i];
    }
}

TEST(CpuStrips, ASoftmaxKeepsEachRowsNanAndInfinitiesToItself) {
    for (const std::int64_t columns : {3, 16, 37, 1100}) {
        const std::vector<float> odd{NAN, INFINITY, -INFINITY, 200, -200};
        std::vector<float> x = random_floats(7 * columns, 1);
        for (std::size_t row = 0; row < odd.size(); ++row) x[(row * columns) + (row % 2 * (columns - 1))] = odd[row];
        std::fill_n(x.begin() + (5 * columns), columns, -INFINITY);
        Builder b({7, columns}, 1);
        const Index here = flatten(b.axes(), {7, columns});
        const Id score = b.load(0, f32, here);
        const Id power = b.map(Op::exp, {b.map(Op::sub, {score, b.reduce(Op::max, score)})});
        b.store(1, f32, here, b.map(Op::div, {power, b.reduce(Op::add, power)}));
        const std::vector<float> got = compute(b, x, x.size());
        for (std::int64_t start = 0; start < 7 * columns; start += columns) {
            const std::span row(&x[start], columns);
            const double most = std::ranges::max(row);
            double total = 0;
            for (const double value : row) total += std::exp(value - most);
            for (std::int64_t i = start; i < start + columns; ++i) {
                const double want = std::exp(x[i] - most) / total;
                if (std::isnan(want) && std::isnan(got[i])) continue;
                ASSERT_NEAR(got[i], want, (1e-6 * want) + 1e-38) << "at " << i << " with " << columns << " columns";
            }
        }
    }
}

TEST(CpuStrips, FloatsBecomeIntegersOverTheWholeRange) {
    const std::vector<float> x = whole_range();
    for (const DType type : {i32, i64}) {
        Builder b({std::ssize(x)});
        b.store(1, f32, b.axis(0), b.cast(b.cast(b.load(0, f32, b.axis(0)), type), f32));
        const float limit = type == i32 ? 0x1p31F : 0x1p63F;
        std::vector<float> want;
        for (const float value : x)
            want.push_back(std::isnan(value) ? 0 : std::clamp(std::trunc(value), -limit, limit));
        EXPECT_EQ(compute(b, x, x.size()), want) << to_string(type);
    }
}

TEST(CpuStrips, FloatsRoundToTheNearestBf16WithTiesToEven) {
    std::vector<float> x;
    for (std::uint32_t high = 0; high < 0x10000; ++high) {
        for (const std::uint32_t low : {0x7FFF, 0x8000, 0x8001}) x.push_back(std::bit_cast<float>((high << 16U) | low));
    }
    Builder b({std::ssize(x)});
    b.store(1, f32, b.axis(0), b.cast(b.load(0, f32, b.axis(0)), bf16));
    const std::vector<float> got = compute(b, x, x.size());
    for (std::size_t i = 0; i < x.size(); ++i)
        ASSERT_EQ(std::bit_cast<std::uint32_t>(got[i]) >> 16U, BFloat16(x[i]).bits) << x[i];
}

TEST(CpuStrips, PowersHoldOverTheWholeRange) {
    std::vector<float> x = whole_range();
    // Runs of one sign, since a negative base sends its neighbours to the C library too.
    std::ranges::stable_partition(x, [](float value) { return value >= 0; });
    x.insert(x.begin(), {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, -0.0F});
    for (const float y : {0.0F, 1.0F, 5.0F, -3.0F, 2.2F, 0.5F, -1e-3F, 1e30F, INFINITY, NAN}) {
        Builder b({std::ssize(x)});
        b.store(1, f32, b.axis(0), b.map(Op::pow, {b.load(0, f32, b.axis(0)), b.constant(Literal::of(f32, y))}));
        const std::vector<float> got = compute(b, x, x.size());
        for (std::size_t i = 0; i < x.size(); ++i) {
            const auto want = static_cast<float>(std::pow(double{x[i]}, double{y}));
            if (got[i] == want || (std::isnan(got[i]) && std::isnan(want))) continue;
            ASSERT_FALSE(want >= 1 && want < 1e6F && want == std::trunc(want)) << x[i] << "^" << y << " must be exact";
            ASSERT_TRUE(std::isfinite(want)) << x[i] << "^" << y << " is " << got[i];
            ASSERT_NEAR(got[i], want, (1.2e-7 * std::abs(want)) + 3e-45) << x[i] << "^" << y;
        }
    }
}

TEST(CpuStrips, VectorMathHoldsOverTheWholeRange) {
    const std::vector<float> x = whole_range();
    using Function = double (*)(double);
    const std::vector<std::pair<Op, Function>> functions{
        {Op::exp, std::exp}, {Op::expm1, std::expm1}, {Op::log, std::log},   {Op::log1p, std::log1p},
        {Op::sin, std::sin}, {Op::cos, std::cos},     {Op::tanh, std::tanh}, {Op::erf, std::erf}};
    for (const auto& [op, function] : functions) {
        Builder b({std::ssize(x)});
        b.store(1, f32, b.axis(0), b.map(op, {b.load(0, f32, b.axis(0))}));
        const std::vector<float> got = compute(b, x, x.size());
        for (std::size_t i = 0; i < x.size(); ++i) {
            const auto want = static_cast<float>(function(x[i]));
            if (got[i] == want || (std::isnan(got[i]) && std::isnan(want))) continue;
            ASSERT_TRUE(std::isfinite(want)) << to_string(op) << " of " << x[i] << " is " << got[i];
            ASSERT_NEAR(got[i], want, (6e-7 * std::abs(want)) + 3e-45) << to_string(op) << " of " << x[i];
        }
    }
}

TEST(CpuBackend, ServesSeveralThreadsAtOnce) {
    const auto backend = open_cpu();
    Builder b({50'000});
    b.store(1, f32, b.axis(0), b.map(Op::abs, {b.load(0, f32, b.axis(0))}));
    const auto executable = backend->compile(std::move(b).finish());
    std::vector<std::jthread> callers;
    for (const float value : {1.0F, 2.0F, 3.0F, 4.0F}) {
        callers.emplace_back([&, value] {
            const Buffers buffers{std::vector(50'000, -value), std::vector(50'000, 0.0F)};
            for (int i = 0; i < 5; ++i) EXPECT_EQ(run(*backend, executable, buffers)[1], std::vector(50'000, value));
        });
    }
}

TEST(CpuBackend, StaysUsableAfterRunningOutOfMemory) {
    const auto backend = open_cpu();
    EXPECT_THROW(backend->allocate(SIZE_MAX), OutOfMemory);
    EXPECT_THROW(backend->allocate(std::size_t{1} << 60), OutOfMemory);
    EXPECT_NE(backend->allocate(0), nullptr);
}

}  // namespace
}  // namespace ferrule::cpu_test
