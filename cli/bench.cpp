#include <algorithm>
#include <chrono>

#include <ferrule/onnx.hpp>

#include "commands.hpp"
#include "files.hpp"
#include "json.hpp"
#include "ports.hpp"
#include "text.hpp"
#include "timing.hpp"

namespace ferrule::cli {
namespace {

/// Interpolates between the two nearest of the sorted times.
double quantile(const std::vector<double>& sorted, double fraction) {
    const double position = fraction * static_cast<double>(sorted.size() - 1);
    const auto below = static_cast<std::size_t>(position);
    const std::size_t above = std::min(below + 1, sorted.size() - 1);
    return sorted[below] + (position - static_cast<double>(below)) * (sorted[above] - sorted[below]);
}

void report(const Arguments& arguments, const Device& device, const std::vector<Segment>& segments, double compile_ms,
            std::vector<double> times) {
    const Totals totals(segments);
    std::ranges::sort(times);
    const double median = quantile(times, 0.5);
    const double p99 = quantile(times, 0.99);
    if (arguments.json) {
        Json::object({{"device", device.id()},
                      {"runs", times.size()},
                      {"median_ms", median},
                      {"min_ms", times.front()},
                      {"p99_ms", p99},
                      {"compile_ms", compile_ms},
                      {"segments", segments.size()},
                      {"kernels", totals.kernels},
                      {"temporary_bytes", totals.temporary_bytes},
                      {"persistent_bytes", totals.persistent_bytes}})
            .print();
        return;
    }
    print_table({{"device", device.id()},
                 {"median", fmt::format("{:.4g} ms over {} runs", median, times.size())},
                 {"fastest", fmt::format("{:.4g} ms", times.front())},
                 {"p99", fmt::format("{:.4g} ms", p99)},
                 {"compile", fmt::format("{:.0f} ms", compile_ms)},
                 {"segments", std::to_string(segments.size())},
                 {"kernels", std::to_string(totals.kernels)},
                 {"temporary", format_bytes(totals.temporary_bytes)},
                 {"weights", format_bytes(totals.persistent_bytes)}});
}

}  // namespace

ExitStatus bench(const Arguments& arguments) {
    const Graph graph = load_onnx(arguments.model);
    const std::vector<Port> ports = graph.inputs();
    const OutputFiles files(arguments, graph.outputs());
    const auto inputs = arguments.inputs.empty() ? random_inputs(arguments, ports) : load_inputs(arguments, ports);
    const Device device = Device::open(arguments.device, arguments.device_options);

    const auto start = std::chrono::steady_clock::now();
    const Program program = compile(graph, device, arguments.compile_options);
    const std::vector<Segment> segments = program.segments(inputs);
    const std::chrono::duration<double, std::milli> compile_time = std::chrono::steady_clock::now() - start;

    // The program calls the very plan that is timed, so these files can vouch for it.
    if (!arguments.outputs.empty()) files.write(program(inputs));
    std::vector<double> times;
    if (program.needs_host(inputs)) {
        times = time_calls(program, inputs, arguments.runs);
    } else {
        warm_up(segments[0].plan, segments[0].inputs);
        times = segments[0].plan.time(segments[0].inputs, arguments.runs);
    }
    report(arguments, device, segments, compile_time.count(), std::move(times));
    return done;
}

}  // namespace ferrule::cli
