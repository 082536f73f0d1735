#include "capi/handles.hpp"
#include "ferrule/frames.hpp"
#include "ferrule/onnx.hpp"

using namespace ferrule;
using namespace ferrule::capi;

ferrule_status ferrule_load_onnx(const char* path, ferrule_graph** graph) {
    return create(graph, [&] { return load_onnx(to_path(path)); });
}

ferrule_status ferrule_load_onnx_from_memory(const void* model, size_t bytes, ferrule_graph** graph) {
    return create(graph, [&] { return load_onnx(to_bytes(model, bytes, "model")); });
}

ferrule_status ferrule_save_onnx(const char* path, const ferrule_graph* graph) {
    return guard([&] { save_onnx(to_path(path), given(graph, "graph").value); });
}

void ferrule_graph_destroy(ferrule_graph* graph) {
    delete graph;
}

ferrule_status ferrule_graph_carry(ferrule_graph* graph, const char* input, const char* output,
                                   const ferrule_tensor* initial) {
    return guard([&] {
        Graph& model = given(graph, "graph").value;
        if (initial == nullptr) {
            model.carry(text(input, "input"), text(output, "output"));
        } else {
            model.carry(text(input, "input"), text(output, "output"), initial->value);
        }
    });
}

ferrule_status ferrule_graph_with_frames(const ferrule_graph* model, const ferrule_frame* const* frames, size_t count,
                                         ferrule_graph** graph) {
    return create(graph, [&] {
        std::map<std::string, std::vector<Frame>> by_port;
        for (const ferrule_frame* const entry : given(frames, count, "frames")) {
            const ferrule_frame frame = read_options(entry);
            by_port[text(frame.port, "port")].push_back(
                {.pixels = to_enum(frame.pixels, PixelFormat::rgba, "pixels", FERRULE_PIXELS_GREY8),
                 .transfer = to_enum(frame.transfer, TransferCurve::linear, "transfer"),
                 .format = to_image_format(frame.format),
                 .name = frame.name != nullptr ? frame.name : ""});
        }
        return with_frames(given(model, "model").value, by_port);
    });
}
