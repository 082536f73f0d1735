// Times users' kernels, sorts and scatters at sizes that the tests cannot afford, and checks each against a plain loop.
// Usage: bench_kernels [DEVICE]

#include <algorithm>
#include <chrono>
#include <functional>
#include <iomanip>
#include <iostream>
#include <numeric>
#include <random>

#include <ferrule/ferrule.hpp>

#include "tiled_product/product.hpp"

namespace fr = ferrule;

namespace {

using Floats = std::vector<float>;
using Values = std::vector<fr::Value>;

/// Whole numbers in [0, limit), so that sums are exact in any order.
Floats whole_numbers(std::int64_t count, int limit) {
    std::mt19937 random(count + limit);
    Floats numbers(count);
    for (float& number : numbers) number = static_cast<float>(random() % limit);
    return numbers;
}

class Bench {
public:
    explicit Bench(fr::Device device) : device_(std::move(device)) {}

    bool all_right() const { return all_right_; }

    void time(const std::string& name, const std::vector<fr::Tensor>& inputs, const Floats& wanted,
              const std::function<fr::Value(const Values&)>& formula) {
        fr::Graph graph;
        Values values;
        for (const fr::Tensor& input : inputs) {
            const fr::Extents shape(input.shape().begin(), input.shape().end());
            values.push_back(graph.input(std::to_string(values.size()), input.dtype(), shape));
        }
        graph.output("y", formula(values));
        const auto start = std::chrono::steady_clock::now();
        const fr::Program program = fr::compile(graph, device_);
        const std::chrono::duration<double> compiling = std::chrono::steady_clock::now() - start;
        const bool is_right = std::ranges::equal(program(inputs)[0].to_doubles(), wanted);
        std::vector<double> times = program.plan().time(inputs, 5);
        std::ranges::sort(times);
        std::cout << std::left << std::setw(44) << name << std::right << std::fixed << std::setprecision(3)
                  << std::setw(10) << times[times.size() / 2] << " ms" << std::setw(4) << program.plan().kernel_count()
                  << " kernels, compiled in " << std::setprecision(1) << compiling.count() << " s"
                  << (is_right ? "\n" : ", WRONG\n");
        all_right_ &= is_right;
    }

private:
    fr::Device device_;
    bool all_right_ = true;
};

void time_filter(Bench& bench) {
    constexpr std::int64_t count = 1 << 20;
    const Floats x = whole_numbers(count + 63, 100);
    const Floats taps = whole_numbers(64, 10);
    Floats wanted(count);
    for (std::int64_t i = 0; i < count; ++i) wanted[i] = std::inner_product(taps.begin(), taps.end(), &x[i], 0.0F);
    const std::vector inputs{fr::Tensor::from(x), fr::Tensor::from(taps)};
    bench.time("64-tap filter of 2^20, conv", inputs, wanted,
               [](const Values& v) { return fr::conv(fr::reshape(v[0], {1, 1, -1}), fr::reshape(v[1], {1, 1, -1})); });
    bench.time("64-tap filter of 2^20, sum_over", inputs, wanted, [](const Values& v) {
        return fr::parallel_for_each({count}, [&](const fr::Index& i) {
            return fr::sum_over(64, [&](const fr::Scalar& k) { return v[1][k] * v[0][i[0] + k]; });
        });
    });
    bench.time("64-tap filter of 2^20, loop_over", inputs, wanted, [](const Values& v) {
        return fr::parallel_for_each({count}, [&](const fr::Index& i) {
            fr::Variable total = 0.0F;
            fr::loop_over(64, [&](const fr::Scalar& k) { total += v[1][k] * v[0][i[0] + k]; });
            return total;
        });
    });
}

void time_product(Bench& bench) {
    constexpr std::int64_t side = 512;
    const Floats a = whole_numbers(side * side, 9);
    const Floats b = whole_numbers(side * side, 7);
    Floats wanted(side * side);
    for (std::int64_t i = 0; i < side * side; ++i) {
        for (std::int64_t j = 0; j < side; ++j) wanted[(i / side * side) + j] += a[i] * b[(i % side * side) + j];
    }
    const std::vector inputs{fr::Tensor::from(a, {side, side}), fr::Tensor::from(b, {side, side})};
    bench.time("512^3 product, matmul", inputs, wanted, [](const Values& v) { return fr::matmul(v[0], v[1]); });
    bench.time("512^3 product, tiled", inputs, wanted, [](const Values& v) { return tiled_product(v[0], v[1]); });
}

void time_sort(Bench& bench, std::int64_t count, std::int64_t kept) {
    const Floats x = whole_numbers(count, 100000);
    std::vector<int> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](int i) { return x[i]; });
    bench.time("top " + std::to_string(kept) + " of " + std::to_string(count), {fr::Tensor::from(x)},
               Floats(order.begin(), order.begin() + kept),
               [&](const Values& v) { return fr::top_k(v[0], kept).indices; });
}

void time_scatter(Bench& bench, std::int64_t count, int places, std::int64_t width) {
    const Floats indices = whole_numbers(count, places);
    const Floats updates = whole_numbers(count * width, 10);
    Floats wanted(places * width);
    for (std::int64_t i = 0; i < count * width; ++i) {
        wanted[(static_cast<std::int64_t>(indices[i / width]) * width) + (i % width)] += updates[i];
    }
    bench.time("add " + std::to_string(count) + " rows of " + std::to_string(width) + " into " + std::to_string(places),
               {fr::Tensor::from(indices), fr::Tensor::from(updates, {count, width})}, wanted, [&](const Values& v) {
                   const fr::Value zeros = fr::full(v[0].graph(), fr::f32, {places, width}, 0);
                   return fr::scatter(zeros, fr::cast(v[0], fr::i64), v[1], 0, fr::Combine::add);
               });
}

}  // namespace

int main(int argc, char** argv) try {
    Bench bench(fr::Device::open(argc > 1 ? argv[1] : "auto", {.cache_folder = std::nullopt}));
    time_filter(bench);
    time_product(bench);
    time_sort(bench, 50000, 50);
    time_sort(bench, 1000000, 1000000);
    time_scatter(bench, 4096, 30000, 256);
    time_scatter(bench, 1000000, 4, 1);
    return bench.all_right() ? 0 : 1;
} catch (const fr::Error& error) {
    std::cerr << "bench_kernels: " << error.what() << '\n';
    return 1;
}
