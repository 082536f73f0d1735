#include <algorithm>
#include <numeric>

#include <ferrule/onnx.hpp>

#include "commands.hpp"
#include "json.hpp"
#include "ports.hpp"
#include "text.hpp"
#include "timing.hpp"

namespace ferrule::cli {
namespace {

/// The steps of a call's plans, one after another, with the time of each.
struct Profile {
    std::string device;
    Totals totals;
    std::vector<StepInfo> steps{};
    std::vector<double> times{};
    /// For each step, the number of its segment.
    std::vector<std::size_t> segments{};
};

Profile measure(const Arguments& arguments, const Graph& graph) {
    const std::vector<Tensor> inputs = random_inputs(arguments, graph.inputs());
    const Device device = Device::open(arguments.device, arguments.device_options);
    const std::vector<Segment> segments = compile(graph, device, arguments.compile_options).segments(inputs);
    Profile profile{device.id(), Totals(segments)};
    for (std::size_t i = 0; i < segments.size(); ++i) {
        const Plan& plan = segments[i].plan;
        warm_up(plan, segments[i].inputs);
        std::ranges::copy(plan.time_steps(segments[i].inputs, arguments.runs), std::back_inserter(profile.times));
        const std::size_t first = profile.steps.size();
        for (StepInfo& step : plan.steps()) {
            for (std::size_t& earlier : step.predecessors) earlier += first;
            profile.steps.push_back(std::move(step));
            profile.segments.push_back(i);
        }
    }
    return profile;
}

std::string author(const StepInfo& step) {
    return step.variant.empty() ? step.provider : step.provider + " " + step.variant;
}

void print_ports(const Graph& graph) {
    std::vector<std::vector<std::string>> rows;
    for (const Port& port : graph.inputs()) rows.push_back({"input", port.name, describe(port)});
    for (const Port& port : graph.outputs()) rows.push_back({"output", port.name, describe(port)});
    print_table(rows);
}

void print_steps(const Profile& profile) {
    std::vector<std::vector<std::string>> rows{{"step", "ms", "computes", "provider", "reads", "writes", "nodes"}};
    for (std::size_t i = 0; i < profile.steps.size(); ++i) {
        const StepInfo& step = profile.steps[i];
        if (i > 0 && profile.segments[i] != profile.segments[i - 1])
            rows.push_back({"", "", "the host decides", "", "", "", ""});
        rows.push_back({std::to_string(i), fmt::format("{:.4f}", profile.times[i]), step.summary, author(step),
                        format_bytes(step.bytes_read), format_bytes(step.bytes_written),
                        comma_separated(step.sources)});
    }
    fmt::print("\n");
    print_table(rows);
    fmt::print("\n{}: {} kernels, {:.4g} ms when each step runs alone, {} temporary, {} of weights\n", profile.device,
               profile.totals.kernels, std::accumulate(profile.times.begin(), profile.times.end(), 0.0),
               format_bytes(profile.totals.temporary_bytes), format_bytes(profile.totals.persistent_bytes));
}

/// Text as it stands inside a quoted Graphviz label, where both escapes and HTML entities have a meaning.
std::string dot_escaped(std::string_view text) {
    std::string result;
    for (const char letter : printable(text)) {
        if (letter == '"' || letter == '\\') result += '\\';
        result += letter;
        if (letter == '&') result += "amp;";
    }
    return result;
}

void print_dot(const Profile& profile) {
    fmt::print("digraph plan {{\n  node [shape=box];\n");
    for (std::size_t i = 0; i < profile.steps.size(); ++i) {
        const StepInfo& step = profile.steps[i];
        std::string label =
            fmt::format("{}\\n{}, {:.4f} ms", dot_escaped(step.summary), dot_escaped(author(step)), profile.times[i]);
        for (const std::string& source : step.sources) label += "\\n" + dot_escaped(source);
        fmt::print("  step{} [label=\"{}\"];\n", i, label);
        for (const std::size_t earlier : step.predecessors) fmt::print("  step{} -> step{};\n", earlier, i);
    }
    fmt::print("}}\n");
}

Json to_json(const Profile& profile, std::size_t number) {
    const StepInfo& step = profile.steps[number];
    return Json::object({{"summary", step.summary},
                         {"sources", step.sources},
                         {"provider", step.provider},
                         {"variant", step.variant},
                         {"predecessors", step.predecessors},
                         {"segment", profile.segments[number]},
                         {"ms", profile.times[number]},
                         {"bytes_read", step.bytes_read},
                         {"bytes_written", step.bytes_written},
                         {"workspace_bytes", step.workspace_bytes}});
}

Json to_json(const Profile& profile) {
    std::vector<Json> steps;
    steps.reserve(profile.steps.size());
    for (std::size_t i = 0; i < profile.steps.size(); ++i) steps.push_back(to_json(profile, i));
    return Json::object({{"device", profile.device},
                         {"kernels", profile.totals.kernels},
                         {"temporary_bytes", profile.totals.temporary_bytes},
                         {"persistent_bytes", profile.totals.persistent_bytes},
                         {"steps", steps}});
}

Json to_json(const std::vector<Port>& ports) {
    std::vector<Json> entries;
    for (const Port& port : ports) {
        std::vector<Json> shape;
        for (const Extent& extent : port.shape) {
            const auto number = extent.number();
            shape.push_back(number ? Json(*number) : Json(to_string(extent)));
        }
        entries.push_back(Json::object({{"name", port.name}, {"dtype", to_string(port.dtype)}, {"shape", shape}}));
    }
    return entries;
}

/// The steps end to end.
Trace to_trace(const Profile& profile) {
    Trace trace;
    double start = 0;
    for (std::size_t i = 0; i < profile.steps.size(); ++i) {
        const StepInfo& step = profile.steps[i];
        trace.push_back({profile.device,
                         step.summary,
                         start,
                         profile.times[i] * 1000,
                         {{"sources", comma_separated(step.sources)},
                          {"provider", author(step)},
                          {"reads", format_bytes(step.bytes_read)},
                          {"writes", format_bytes(step.bytes_written)}}});
        start += trace.back().microseconds;
    }
    return trace;
}

}  // namespace

ExitStatus inspect(const Arguments& arguments) {
    const Graph graph = load_onnx(arguments.model);
    if (arguments.dot) {
        print_dot(measure(arguments, graph));
        return done;
    }
    if (arguments.trace) {
        fmt::print("{}\n", ferrule::to_json(to_trace(measure(arguments, graph))));
        return done;
    }

    // Inspecting is how a user learns which shapes to give, so it must work without them.
    const auto is_fixed = [](const Port& port) { return fixed_shape(port).has_value(); };
    std::optional<Profile> profile;
    if (!arguments.shapes.empty() || std::ranges::all_of(graph.inputs(), is_fixed)) profile = measure(arguments, graph);
    if (arguments.json) {
        std::vector<std::pair<std::string_view, Json>> members{{"inputs", to_json(graph.inputs())},
                                                               {"outputs", to_json(graph.outputs())}};
        if (profile) members.emplace_back("plan", to_json(*profile));
        Json::object(members).print();
    } else {
        print_ports(graph);
        if (profile) print_steps(*profile);
    }
    if (!profile) complain("the model leaves extents open; give them with --shape to see a plan");
    return done;
}

}  // namespace ferrule::cli
