// A line by the textbook's formula, as a graph of products and cumulative sums.
// Usage: regression [--time] [DEVICE]
// It fits six points or, with --time, 32 MB of random ones; by default on the CPU and on each GPU.
//
// The formula subtracts large sums that are nearly equal, so it needs f64 and data near 0. `fr::fit` needs neither.

#include <chrono>
#include <iomanip>
#include <iostream>
#include <random>

#include <ferrule/ferrule.hpp>

namespace fr = ferrule;

namespace {

/// Gives Σx, Σy, Σxy, Σx², the intercept and the slope.
fr::Program textbook_line(const fr::Device& device) {
    fr::Graph graph;
    const fr::Value x = fr::cast(graph.input("x", fr::f32, {"n"}), fr::f64);
    const fr::Value y = fr::cast(graph.input("y", fr::f32, {"n"}), fr::f64);
    const auto total = [](const fr::Value& terms) { return fr::slice(fr::cumsum(terms, 0), 0, {.start = -1}); };
    const fr::Value sx = total(x);
    const fr::Value sy = total(y);
    const fr::Value sxy = total(x * y);
    const fr::Value sxx = total(x * x);
    const fr::Value n = fr::extent_value(graph, "n", fr::f64);
    const fr::Value slope = ((n * sxy) - (sx * sy)) / ((n * sxx) - (sx * sx));
    graph.output("line", fr::concat({sx, sy, sxy, sxx, (sy - (slope * sx)) / n, slope}, 0));
    return fr::compile(graph, device);
}

void fit_six_points(const fr::Device& device) {
    const fr::Tensor x = fr::Tensor::from(std::vector<float>{10, 15, 20, 25, 30, 35});
    const fr::Tensor y = fr::Tensor::from(std::vector<float>{1003, 1005, 1010, 1008, 1014, 1022});
    const std::vector<double> line = textbook_line(device)(x, y)[0].to_doubles();
    std::cout << std::fixed << std::setprecision(0) << device.id() << ": Σx = " << line[0] << ", Σy = " << line[1]
              << ", Σxy = " << line[2] << ", Σx² = " << line[3] << ", intercept " << std::setprecision(4) << line[4]
              << ", slope " << std::setprecision(6) << line[5] << '\n';
}

void time_random_points(const fr::Device& device) {
    constexpr std::size_t points = std::size_t{1} << 22U;
    std::mt19937 random(1);
    std::uniform_real_distribution<float> uniform(-1, 1);
    std::vector<float> xs(points);
    std::vector<float> ys(points);
    for (std::size_t i = 0; i < points; ++i) {
        xs[i] = uniform(random);
        ys[i] = 3 + (2 * xs[i]) + uniform(random);
    }
    const fr::Tensor x = fr::Tensor::from(std::move(xs));
    const fr::Tensor y = fr::Tensor::from(std::move(ys));
    const fr::Program program = textbook_line(device);
    program(x, y)[0].ready().wait();  // compiles and uploads

    const auto start = std::chrono::steady_clock::now();
    const std::vector<double> line = program(x, y)[0].to_doubles();
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    std::cout << std::fixed << std::setprecision(3) << device.id() << ": " << points << " points in " << time.count()
              << " ms, intercept " << line[4] << ", slope " << line[5] << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
    const bool timed = argc > 1 && std::string_view(argv[1]) == "--time";
    const auto job = timed ? time_random_points : fit_six_points;
    if (argc > (timed ? 2 : 1)) {
        job(fr::Device::open(argv[argc - 1]));
        return 0;
    }
    for (const fr::DeviceInfo& info : fr::Device::list()) {
        if (info.usable) job(fr::Device::open(info.id));
    }
} catch (const fr::Error& error) {
    std::cerr << "regression: " << error.what() << '\n';
    return 1;
}
