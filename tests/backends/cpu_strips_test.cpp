// Kernels large and odd enough to cross strips, tasks and threads, against plain loops in f64.

#include <algorithm>
#include <thread>

#include <gtest/gtest.h>

#include "backends/cpu_harness.hpp"
#include "ferrule/error.hpp"
#include "kernel/builder.hpp"

namespace ferrule::cpu_test {
namespace {

using kernel::Builder;
using kernel::Guard;
using kernel::Id;
using kernel::Index;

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

TEST(CpuStrips, VectorMathHoldsOverTheWholeRange) {
    std::vector<float> x{0, INFINITY, -INFINITY, NAN, 88.5F, 89, -87, -100, -1, -0.9995F};
    for (int step = -1400; step < 1270; ++step) {
        x.push_back(std::exp2(static_cast<float>(step) / 10));
        x.push_back(-x.back());
    }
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
