#include "run.hpp"

#include <algorithm>

#include <ferrule/onnx.hpp>
#include <ferrule/program.hpp>
#include <ferrule/verify.hpp>

#include "commands.hpp"
#include "model_notes.hpp"
#include "ports.hpp"
#include "text.hpp"

namespace ferrule::cli {
namespace {

/// The first few elements, for an output that goes to no file.
std::string preview(const Tensor& tensor) {
    const std::int64_t shown = std::min<std::int64_t>(tensor.size(), 10);
    std::vector<std::string> items;
    for (const double value : tensor.reshape({tensor.size()}).slice(0, 0, shown).to_doubles()) {
        items.push_back(is_float(tensor.dtype()) ? fmt::format("{:.6g}", value) : fmt::format("{}", value));
    }
    if (shown < tensor.size()) items.emplace_back("...");
    return comma_separated(items);
}

/// The name of the class with the highest score, if these are one sample's scores for the classes.
std::optional<std::string> best_class(const Tensor& scores, const std::vector<std::string>& classes) {
    if (classes.size() < 2 || scores.size() != std::ssize(classes)) return std::nullopt;
    const std::vector<double> numbers = scores.to_doubles();
    return classes[std::ranges::max_element(numbers) - numbers.begin()];
}

/// True for a folder and for the stream. A missing path without an extension is taken for a folder, so that it gets the
/// blame rather than the folder of the results.
bool holds_many(const std::filesystem::path& path) {
    std::error_code reading_reports_it;
    const std::filesystem::file_status status = std::filesystem::status(path, reading_reports_it);
    return path == "-" || is_directory(status) || (!exists(status) && !path.has_extension());
}

ExitStatus verify(const Arguments& arguments, const Graph& graph, const std::vector<Tensor>& inputs,
                  const Device& device, double tolerance) {
    const std::optional<Departure> found = find_departure(graph, inputs, device, arguments.compile_options, tolerance);
    if (!found) {
        complain(fmt::format("every output is within {} of the CPU's in f32", tolerance));
        return done;
    }
    complain(fmt::format(
        "node '{}' is the first to depart from the CPU's result in f32, by {:.2g}; --f32-node keeps a node in f32",
        found->node, found->error));
    return failed;
}

ExitStatus run_once(const Arguments& arguments, const Graph& graph) {
    const OutputFiles files(arguments, graph.outputs());
    const std::vector<Tensor> inputs = load_inputs(arguments, graph.inputs());
    const Device device = Device::open(arguments.device, arguments.device_options);
    const std::vector<Tensor> results = compile(graph, device, arguments.compile_options)(inputs);
    files.write(results);
    const RunReport report = report_run(graph.outputs(), results, files, read_notes(arguments.model).classes);
    if (arguments.json) {
        Json::object({{"device", device.id()}, {"outputs", report.entries}}).print();
    } else {
        print_table(report.rows);
    }
    return arguments.verify ? verify(arguments, graph, inputs, device, *arguments.verify) : done;
}

}  // namespace

RunReport report_run(const std::vector<Port>& outputs, const std::vector<Tensor>& results, const OutputFiles& files,
                     const std::vector<std::string>& classes) {
    RunReport report;
    for (std::size_t i = 0; i < results.size(); ++i) {
        const std::string dtype(to_string(results[i].dtype()));
        const std::optional<std::string>& path = files.path(i);
        std::vector<std::pair<std::string_view, Json>> members{
            {"name", outputs[i].name}, {"dtype", dtype}, {"shape", results[i].shape()}, {"file", path.value_or("")}};
        report.rows.push_back(
            {outputs[i].name, dtype, to_string(results[i].shape()), path ? *path : preview(results[i])});
        if (const auto name = i == 0 ? best_class(results[i], classes) : std::nullopt) {
            members.emplace_back("class", *name);
            report.rows.back().push_back(*name);
        }
        report.entries.push_back(Json::object(members));
    }
    return report;
}

ExitStatus run(const Arguments& arguments) {
    const Graph graph = load_onnx(arguments.model);
    const auto paths = assign(arguments.inputs, graph.inputs(), "input");
    std::optional<std::size_t> varying;
    for (std::size_t i = 0; i < paths.size(); ++i) {
        if (!paths[i] || !holds_many(*paths[i])) continue;
        if (varying) fail("only one input can be a folder or a stream, not '{}' and '{}'", *paths[*varying], *paths[i]);
        varying = i;
    }
    const bool is_stream = varying && paths[*varying] == "-";
    if (!is_stream && !arguments.frames.size.empty()) fail("--frame-size is for raw frames, with -i -");
    if ((!varying || is_stream) && arguments.output_type) fail("--output-type is for a folder of pictures");
    if (varying && arguments.verify) fail("--verify takes one file for each input, not a folder or a stream");
    if (is_stream) return run_frames(arguments, graph, *varying);
    return varying ? run_folder(arguments, graph, *varying, *paths[*varying]) : run_once(arguments, graph);
}

}  // namespace ferrule::cli
