// Times regression and matrix operators, and checks each result.
// Usage: bench_linalg fit DEVICE [LOG2_POINTS]   a line through resident points, beside the fastest way to read them
//        bench_linalg matrices DEVICE            Gram matrices, a solve and sparse work

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cwchar>
#include <future>
#include <random>
#include <thread>

#include <ferrule/ferrule.hpp>
#include <fmt/core.h>

namespace fr = ferrule;

namespace {

template <class Work>
double milliseconds_of(const Work& work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

double median(std::vector<double> times) {
    std::ranges::sort(times);
    return times[times.size() / 2];
}

/// Points near x = 10^4 and y = 2x + 3, where each f32 is a whole number of 1/1024ths, and their line from exact sums.
struct Points {
    Points(std::int64_t count, const fr::Device& device) : x(fr::Tensor::zeros(fr::f32, {count})), y(x.clone()) {
        __extension__ using Exact = __int128;
        Exact sx = 0;
        Exact sy = 0;
        Exact sxx = 0;
        Exact sxy = 0;
        {
            const fr::Access<float> xs = x.overwrite<float>();
            const fr::Access<float> ys = y.overwrite<float>();
            std::mt19937_64 random(1);
            for (std::int64_t i = 0; i < count; ++i) {
                const std::uint64_t bits = random();
                const auto u = static_cast<std::int64_t>((10'000 * 1024) + (bits % 1024));
                const std::int64_t v = 2 * (u + (3 * 512) + static_cast<std::int64_t>((bits >> 32U) % 101) - 50);
                xs[i] = static_cast<float>(u) / 1024;
                ys[i] = static_cast<float>(v) / 1024;
                sx += u;
                sy += v;
                sxx += u * u;
                sxy += u * v;
            }
        }
        const auto determinant = static_cast<long double>((count * sxx) - (sx * sx));
        intercept = static_cast<double>(static_cast<long double>((sxx * sy) - (sx * sxy)) / determinant / 1024);
        slope = static_cast<double>(static_cast<long double>((count * sxy) - (sx * sy)) / determinant);
        x.prefetch(device).wait();
        y.prefetch(device).wait();
    }

    fr::Tensor x;
    fr::Tensor y;
    double intercept = 0;
    double slope = 0;
};

/// Reads both vectors on every core, by the C library's search for a word that they do not hold.
double milliseconds_of_scanning(const Points& points) {
    const std::size_t threads = std::max(std::thread::hardware_concurrency(), 1U);
    const auto scan = [&](std::size_t part) {
        for (const fr::Tensor& tensor : {points.x, points.y}) {
            const fr::Access<const float> all = tensor.read<float>();
            const std::size_t count = all.span().size() / threads;
            const auto* first = reinterpret_cast<const wchar_t*>(all.span().data()) + (part * count);
            if (std::wmemchr(first, 0, count) != nullptr) throw std::logic_error("a point is 0");
        }
    };
    return milliseconds_of([&] {
        std::vector<std::future<void>> parts;
        for (std::size_t part = 0; part < threads; ++part) parts.push_back(std::async(std::launch::async, scan, part));
        for (std::future<void>& part : parts) part.get();
    });
}

bool time_fit(const fr::Device& device, int log2_points) {
    const Points points(std::int64_t{1} << log2_points, device);
    fr::Graph graph;
    const fr::Value x = graph.input("x", fr::f32, {points.x.size()});
    graph.output("sum", fr::sum(x + graph.input("y", fr::f32, x.shape())));
    const fr::Plan reading = fr::compile(graph, device).plan();

    const fr::Regression regression(device);
    fr::Fit line;
    const auto fit = [&] { line = regression.fit(points.x, points.y); };
    const double first = milliseconds_of(fit);
    std::vector<double> fits;
    std::vector<double> reads;
    for (int run = 0; run < 21; ++run) {
        reads.push_back(reading.time({points.x, points.y}, 1)[0]);
        if (device.id() == "cpu") reads.back() = std::min(reads.back(), milliseconds_of_scanning(points));
        fits.push_back(milliseconds_of(fit));
    }
    const double error = std::max(std::abs((line.coefficients[0] / points.intercept) - 1),
                                  std::abs((line.coefficients[1] / points.slope) - 1));
    fmt::print(
        "{}, 2^{} points: reading {:.3f} ms ({:.0f} GB/s), fit {:.3f} ms, ratio {:.2f}; {:.1f} correct digits; "
        "first fit {:.0f} ms\n",
        device.id(), log2_points, median(reads), static_cast<double>(points.x.size()) * 8e-6 / median(reads),
        median(fits), median(fits) / median(reads), -std::log10(std::max(error, 1e-16)), first);
    return error < 1e-9;
}

fr::Tensor random_matrix(std::int64_t rows, std::int64_t columns) {
    std::mt19937 random(rows + columns);
    std::vector<float> numbers(rows * columns);
    for (float& number : numbers) number = std::uniform_real_distribution<float>(-1, 1)(random);
    return fr::Tensor::from(std::move(numbers), {rows, columns});
}

fr::SparseMatrix random_sparse(std::int64_t size, std::int64_t entries) {
    std::mt19937 random(1);
    std::uniform_int_distribution<std::int64_t> place(0, size - 1);
    std::vector<fr::Triplet> triplets(entries);
    for (fr::Triplet& triplet : triplets) triplet = {place(random), place(random), 1};
    return fr::SparseMatrix::from_triplets(fr::f32, {size, size}, std::move(triplets));
}

/// Times the one output that `formula` gives a graph, and gives its elements.
template <class Formula>
std::vector<double> time_graph(const fr::Device& device, std::string_view name, const std::vector<fr::Tensor>& inputs,
                               const Formula& formula) {
    fr::Graph graph;
    graph.output("y", formula(graph));
    std::optional<fr::Program> program;
    std::vector<fr::Segment> segments;
    const double compiling =
        milliseconds_of([&] { segments = program.emplace(fr::compile(graph, device)).segments(inputs); });
    const fr::Plan& plan = segments[0].plan;
    fmt::print("{:<54}{:10.3f} ms{:6} kernels, compiled in {:.1f} s\n", name, median(plan.time(inputs, 5)),
               plan.kernel_count(), compiling / 1000);
    std::fflush(stdout);
    return (*program)(inputs)[0].to_doubles();
}

bool agree(const std::vector<double>& a, const std::vector<double>& b, double tolerance) {
    const bool close = std::ranges::equal(a, b, [&](double x, double y) { return std::abs(x - y) <= tolerance; });
    if (!close) fmt::print("WRONG\n");
    return close;
}

bool time_dense(const fr::Device& device) {
    const fr::Tensor x = random_matrix(4096, 2048);
    const auto input = [](fr::Graph& graph) { return graph.input("x", fr::f32, {4096, 2048}); };
    const auto whole = time_graph(device, "XᵀX of 4,096 x 2,048, by matmul", {x}, [&](fr::Graph& graph) {
        const fr::Value value = input(graph);
        return fr::matmul(fr::transpose(value), value);
    });
    const auto half = time_graph(device, "the same by gram", {x}, [&](fr::Graph& g) { return fr::gram(input(g)); });
    const auto ones = time_graph(device, "solve, 256 unknowns", {random_matrix(256, 256)}, [](fr::Graph& graph) {
        const fr::Value a = graph.input("a", fr::f32, {256, 256});
        return fr::solve(a, fr::sum(a, 1));
    });
    return agree(whole, half, 0.01) && agree(ones, std::vector<double>(256, 1), 0.01);
}

bool time_sparse(const fr::Device& device) {
    constexpr std::int64_t size = 100'000;
    const fr::SparseMatrix matrix = random_sparse(size, 1'000'000);
    const fr::Tensor dense = random_matrix(size, 32);
    const std::vector<double> elements = dense.to_doubles();
    bool all_right = true;
    for (const auto& [width, transposed] : {std::pair(1, false), {32, false}, {1, true}}) {
        std::vector<double> wanted(size * width);
        for (auto [row, column, value] : matrix.to_triplets()) {
            if (transposed) std::swap(row, column);
            for (int j = 0; j < width; ++j) wanted[(row * width) + j] += value * elements[(column * 32) + j];
        }
        const std::string name = fmt::format("10^6 entries in 10^5 rows{} times {} column{}",
                                             transposed ? ", transposed," : "", width, width == 1 ? "" : "s");
        const auto formula = [columns = width, flip = transposed](fr::Graph& graph) {
            const fr::SparseValue a = fr::sparse_input(graph, "a", fr::f32, {size, size});
            return fr::matmul(flip ? fr::transpose(a) : a, graph.input("b", fr::f32, {size, columns}));
        };
        const auto inputs = fr::call_inputs(matrix, dense.slice(1, 0, width).clone());
        all_right &= agree(time_graph(device, name, inputs, formula), wanted, 1e-4);
    }
    return all_right;
}

}  // namespace

int main(int argc, char** argv) try {
    const std::string job = argc > 2 ? argv[1] : "";
    if (job != "fit" && job != "matrices") {
        fmt::print(stderr, "Usage: bench_linalg fit DEVICE [LOG2_POINTS] | matrices DEVICE\n");
        return 2;
    }
    const fr::Device device = fr::Device::open(argv[2]);
    if (job == "fit") return time_fit(device, argc > 3 ? std::clamp(std::stoi(argv[3]), 8, 30) : 28) ? 0 : 1;
    const bool dense_is_right = time_dense(device);
    return time_sparse(device) && dense_is_right ? 0 : 1;
} catch (const std::exception& error) {
    fmt::print(stderr, "bench_linalg: {}\n", error.what());
    return 1;
}
