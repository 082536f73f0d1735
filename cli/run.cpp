#include <algorithm>

#include <ferrule/onnx.hpp>
#include <ferrule/program.hpp>

#include "commands.hpp"
#include "files.hpp"
#include "json.hpp"
#include "model_notes.hpp"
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

}  // namespace

ExitStatus run(const Arguments& arguments) {
    const Graph graph = load_onnx(arguments.model);
    const std::vector<Port> outputs = graph.outputs();
    const OutputFiles files(arguments, outputs);
    const std::vector<Tensor> inputs = load_inputs(arguments, graph.inputs());
    const Device device = Device::open(arguments.device, arguments.device_options);
    const std::vector<Tensor> results = compile(graph, device, arguments.compile_options)(inputs);
    files.write(results);

    std::vector<Json> entries;
    std::vector<std::vector<std::string>> rows;
    for (std::size_t i = 0; i < results.size(); ++i) {
        const std::string dtype(to_string(results[i].dtype()));
        const std::optional<std::string>& path = files.path(i);
        std::vector<std::pair<std::string_view, Json>> members{
            {"name", outputs[i].name}, {"dtype", dtype}, {"shape", results[i].shape()}, {"file", path.value_or("")}};
        rows.push_back({outputs[i].name, dtype, to_string(results[i].shape()), path ? *path : preview(results[i])});
        if (const auto name = i == 0 ? best_class(results[i], read_notes(arguments.model).classes) : std::nullopt) {
            members.emplace_back("class", *name);
            rows.back().push_back(*name);
        }
        entries.push_back(Json::object(members));
    }
    if (arguments.json) {
        Json::object({{"device", device.id()}, {"outputs", entries}}).print();
    } else {
        print_table(rows);
    }
    return done;
}

}  // namespace ferrule::cli
