#include <algorithm>

#include <protozero/pbf_writer.hpp>

#include "base/file.hpp"
#include "ferrule/onnx.hpp"
#include "onnx/export.hpp"
#include "onnx/wire.hpp"
#include "ops/graph_access.hpp"

namespace ferrule {
namespace onnx {
namespace {

/// The version of the file format that opset 19 came with.
constexpr std::int64_t written_ir_version = 9;
constexpr std::uint32_t metadata_field = 14;

std::string encode_graph(const detail::GraphState& state) {
    const ir::Graph& graph = state.graph;
    std::set<Name> reserved;
    for (const ir::NamedValue& input : graph.inputs()) reserved.insert(input.name);
    for (const auto& [name, value] : graph.outputs()) {
        const auto twin = std::ranges::find(graph.inputs(), name, &ir::NamedValue::name);
        require<Unsupported>(twin == graph.inputs().end() || twin->value == value,
                             "ONNX cannot give an input and an output the one name '{}'", name);
        reserved.insert(name);
    }
    GraphWriter writer(std::move(reserved));
    Names arguments;
    for (const auto& [name, value] : graph.inputs()) {
        const auto declared = std::ranges::find(state.states, arguments.size(), &detail::StateDeclaration::input);
        if (declared != state.states.end() && !declared->output) {
            writer.add_initializer(name, declared->initial);
        } else {
            writer.add_input({name, graph.type(value)});
        }
        arguments.push_back(name);
    }
    const Names values = write_nodes(writer, graph, arguments);
    std::vector<TypedName> outputs;
    for (const auto& [name, value] : graph.outputs()) outputs.push_back({name, graph.type(value)});
    require(!outputs.empty(), "the graph has no outputs");
    return std::move(writer).finish(values, outputs).message;
}

std::string encode_model(const Graph& graph, const OnnxMetadata& metadata) {
    const std::string body = encode_graph(*detail::GraphAccess::state(graph));
    require<Unsupported>(body.size() < (std::size_t{1} << 31U), "one ONNX file cannot hold 2 GiB or more");
    std::string message;
    protozero::pbf_writer model(message);
    model.add_int64(1, written_ir_version);
    model.add_string(2, "ferrule");
    model.add_message(7, body);
    protozero::pbf_writer(model, 8).add_int64(2, written_opset);
    for (const auto& [key, value] : metadata) {
        protozero::pbf_writer entry(model, metadata_field);
        entry.add_string(1, key);
        entry.add_string(2, value);
    }
    return message;
}

OnnxMetadata decode_metadata(std::string_view model) {
    OnnxMetadata metadata;
    for_each_field(model, [&](Field field) {
        if (field.number() != metadata_field) return field.skip();
        metadata.emplace(parse_entry(field.bytes()));
    });
    return metadata;
}

}  // namespace
}  // namespace onnx

void save_onnx(const std::filesystem::path& path, const Graph& graph, const OnnxMetadata& metadata) {
    std::string message;
    try {
        message = onnx::encode_model(graph, metadata);
    } catch (const Error&) {
        rethrow_with_context(fmt::format("cannot write '{}'", path.string()));
    }
    replace_file(path, std::as_bytes(std::span(message)));
}

void check_onnx_export(const Graph& graph) {
    try {
        onnx::encode_model(graph, {});
    } catch (const Error&) {
        rethrow_with_context("the graph cannot be written as ONNX");
    }
}

OnnxMetadata load_onnx_metadata(const std::filesystem::path& path) {
    const MappedFile file(path);
    try {
        return onnx::decode_metadata(onnx::whole_message(file.bytes()));
    } catch (const Error&) {
        rethrow_with_context(fmt::format("cannot load '{}'", path.string()));
    }
}

}  // namespace ferrule
