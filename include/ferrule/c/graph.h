#pragma once

#include "ferrule/c/tensor.h"

#ifdef __cplusplus
extern "C" {
#endif

/// A model, not yet bound to a device. It must not be changed while another thread, or a compilation, uses it.
typedef struct ferrule_graph ferrule_graph;

/// Reads an ONNX model. The file must not change while the graph, or a program made from it, lives. Blocks.
FERRULE_API ferrule_status ferrule_load_onnx(const char* path, ferrule_graph** graph);
/// The same from the contents of such a file, which are copied. They cannot refer to external data.
FERRULE_API ferrule_status ferrule_load_onnx_from_memory(const void* model, size_t bytes, ferrule_graph** graph);
/// An existing file is replaced only by a complete new one. Blocks.
FERRULE_API ferrule_status ferrule_save_onnx(const char* path, const ferrule_graph* graph);
FERRULE_API void ferrule_graph_destroy(ferrule_graph* graph);

/// Turns an input and an output into state, which stays on the device from call to call. It starts as a copy of
/// `initial`, or as zeros if that is null. May block.
FERRULE_API ferrule_status ferrule_graph_carry(ferrule_graph* graph, const char* input, const char* output,
                                               const ferrule_tensor* initial);

/// How a frame, a tensor of height x width x components, holds a pixel.
typedef int32_t ferrule_pixel_format;
enum {
    // Bytes, in this order.
    FERRULE_PIXELS_GREY8 = 1,
    FERRULE_PIXELS_RGB8 = 2,
    FERRULE_PIXELS_BGR8 = 3,
    FERRULE_PIXELS_RGBA8 = 4,
    FERRULE_PIXELS_BGRA8 = 5,
    // Four f32 components, of which these mean something. A Vulkan image can be bound in their place.
    FERRULE_PIXELS_R = 6,
    FERRULE_PIXELS_RG = 7,
    FERRULE_PIXELS_RGBA = 8,
};

typedef struct ferrule_frame {
    size_t size;
    /// The model's input or output. Several frames for one input are joined along its channels.
    const char* port;
    /// The name of the new input or output. By default, `port`.
    const char* name;
    /// It has no default, nor has `port`.
    ferrule_pixel_format pixels;
    /// The curve that the frame's values are on.
    ferrule_transfer_curve transfer;
    /// What the network takes or gives.
    const ferrule_image_format* format;
} ferrule_frame;

/// A copy of `model` in which some inputs and outputs are frames, converted inside its first and last kernels.
FERRULE_API ferrule_status ferrule_graph_with_frames(const ferrule_graph* model, const ferrule_frame* const* frames,
                                                     size_t count, ferrule_graph** graph);

#ifdef __cplusplus
}
#endif
