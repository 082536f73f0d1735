// What changing input shapes cost, for any ONNX model. docs/shapes.md explains the figures.

#include <algorithm>
#include <array>
#include <chrono>
#include <map>
#include <random>
#include <set>

#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include "base/process/process.hpp"
#include "ferrule/ferrule.hpp"

namespace fr = ferrule;

namespace {

/// The lowest and highest value of each name. A name that is not here is 1.
using Ranges = std::map<std::string, std::pair<std::int64_t, std::int64_t>>;

std::map<std::string, fr::Shape> shapes_for(const fr::Program& program, const fr::ExtentValues& values) {
    std::map<std::string, fr::Shape> shapes;
    for (const fr::Port& port : program.inputs()) {
        fr::Shape& shape = shapes[port.name];
        for (const fr::Extent& extent : port.shape) {
            const auto name = extent.name();
            shape.push_back(name && !values.contains(*name) ? 1 : extent.evaluate(values));
        }
    }
    return shapes;
}

bool has_extent(const fr::Graph& graph, const std::string& name) {
    return std::ranges::any_of(graph.inputs(), [&](const fr::Port& port) {
        return std::ranges::any_of(port.shape, [&](const fr::Extent& extent) { return extent.name() == name; });
    });
}

std::vector<fr::Tensor> inputs_for(const fr::Program& program, const fr::ExtentValues& values) {
    const std::map<std::string, fr::Shape> shapes = shapes_for(program, values);
    std::vector<fr::Tensor> inputs;
    for (const fr::Port& port : program.inputs()) inputs.push_back(fr::Tensor::zeros(port.dtype, shapes.at(port.name)));
    return inputs;
}

double percentile(std::vector<double> values, std::size_t percent) {
    std::ranges::sort(values);
    return values[(values.size() - 1) * percent / 100];
}

double call_milliseconds(const fr::Program& program, const std::vector<fr::Tensor>& inputs) {
    const auto start = std::chrono::steady_clock::now();
    program(inputs);
    program.device().synchronize();
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

/// Up to `count` different calls, in a random order or in ascending order.
std::vector<fr::ExtentValues> draw_calls(const Ranges& ranges, std::size_t count, bool ascending) {
    std::mt19937 random;
    std::set<fr::ExtentValues> seen;
    std::vector<fr::ExtentValues> calls;
    for (std::size_t tries = 0; calls.size() < count && tries < 100 * count; ++tries) {
        fr::ExtentValues values;
        for (const auto& [name, range] : ranges) {
            values[name] = std::uniform_int_distribution(range.first, range.second)(random);
        }
        if (seen.insert(values).second) calls.push_back(values);
    }
    if (ascending) std::ranges::sort(calls);
    return calls;
}

std::string describe(const fr::ExtentValues& values) {
    std::string text;
    for (const auto& [name, value] : values) text += fmt::format("{}{}={}", text.empty() ? "" : " ", name, value);
    return text;
}

/// Calls with each shape twice. What the first call takes beyond the second is the price of a new shape.
void measure_calls(const fr::Program& program, const std::vector<fr::ExtentValues>& calls) {
    std::vector<double> prices;
    for (const fr::ExtentValues& values : calls) {
        const std::vector<fr::Tensor> inputs = inputs_for(program, values);
        const std::uint64_t plans = program.device().statistics().plans_compiled;
        const double first = call_milliseconds(program, inputs);
        const double again = call_milliseconds(program, inputs);
        prices.push_back(first - again);
        const fr::Statistics now = program.device().statistics();
        if (now.plans_compiled == plans && prices.size() % std::max<std::size_t>(calls.size() / 10, 1) != 0) continue;
        fmt::print("{:5} {:40} first {:8.2f} ms, again {:8.2f} ms, {:2} plans, device {:6.1f} MB, process {:6.1f} MB\n",
                   prices.size(), describe(values), first, again, now.plans_compiled,
                   static_cast<double>(now.memory_bytes) / 1e6,
                   static_cast<double>(fr::process::peak_memory_bytes()) / 1e6);
    }
    if (prices.size() < 2) return;
    prices.erase(prices.begin());
    fmt::print("a new shape after the first adds: median {:.2f} ms, 99th percentile {:.2f} ms, worst {:.2f} ms\n",
               percentile(prices, 50), percentile(prices, 99), percentile(prices, 100));
}

/// Times one plan for the largest extents on smaller ones, beside a plan for just those.
void measure_frames(const fr::Program& program, const Ranges& ranges, int runs) {
    fr::ExtentValues largest;
    for (const auto& [name, range] : ranges) largest[name] = range.second;
    const fr::Plan bounded = program.plan_up_to(shapes_for(program, largest));
    for (const int quarters : {4, 3, 2, 1}) {
        fr::ExtentValues values;
        for (const auto& [name, range] : ranges)
            values[name] = std::max(range.second * quarters / 4 / range.first, std::int64_t{1}) * range.first;
        const std::vector<fr::Tensor> dense = inputs_for(program, values);
        const fr::Plan exact = program.plan(shapes_for(program, values));
        fmt::print("{:40} bounded {:9.3f} ms, exact {:9.3f} ms\n", describe(values),
                   percentile(bounded.time(dense, runs), 50), percentile(exact.time(dense, runs), 50));
    }
}

}  // namespace

int main(int argc, char** argv) try {
    std::string model;
    std::string device = "auto";
    std::vector<std::tuple<std::string, std::int64_t, std::int64_t>> varied;
    std::size_t count = 1500;
    int frame_runs = 0;
    bool ascending = false;
    bool halves = false;
    CLI::App app("Measures what changing input shapes cost.");
    app.add_option("model", model, "An ONNX file")->required();
    app.add_option("--vary", varied, "NAME LOWEST HIGHEST: a named extent to change")->required();
    app.add_option("--device", device);
    app.add_option("--count", count, "The number of different shapes");
    app.add_flag("--ascending", ascending, "Calls with the smallest shape first");
    app.add_flag("--f16", halves);
    app.add_option("--frames", frame_runs,
                   "Instead, times this many runs of a plan for HIGHEST on smaller multiples of LOWEST");
    CLI11_PARSE(app, argc, argv);

    const fr::Graph graph = fr::load_onnx(model);
    Ranges ranges;
    for (const auto& [name, lowest, highest] : varied) {
        if (!has_extent(graph, name)) throw fr::InvalidArgument("no input has an extent named '" + name + "'");
        if (lowest < 1 || lowest > highest)
            throw fr::InvalidArgument("the range of '" + name + "' needs 1 <= LOWEST <= HIGHEST");
        ranges[name] = {lowest, highest};
    }
    const fr::Program program =
        fr::compile(graph, fr::Device::open(device), {.precision = halves ? fr::Precision::f16 : fr::Precision::graph});
    if (frame_runs > 0) {
        measure_frames(program, ranges, frame_runs);
    } else {
        measure_calls(program, draw_calls(ranges, count, ascending));
    }
} catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
}
