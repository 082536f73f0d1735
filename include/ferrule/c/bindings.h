#pragma once

#include "ferrule/c/program.h"

#ifdef __cplusplus
extern "C" {
#endif

// A plan on the application's own memory, in its command buffer, stream or thread. docs/embedding.md has the rules.

/// What one range of memory must be like. The caller sets `size`. The pointers last as long as the plan's handle.
typedef struct ferrule_requirements {
    size_t size;
    /// Its least length, which may be 0, and what its start is a multiple of.
    size_t bytes;
    size_t alignment;
    /// The rest is for a tensor. Bytes from the start of the range to the first element, which is 0 except for state.
    size_t offset;
    size_t rank;
    const int64_t* shape;
    /// In elements.
    const int64_t* strides;
} ferrule_requirements;

typedef int32_t ferrule_range;
enum {
    FERRULE_RANGE_PERSISTENT = 0,  ///< The weights, which bindings of one plan can share.
    FERRULE_RANGE_TEMPORARY = 1,   ///< What a run needs between its steps, which plans can share.
    FERRULE_RANGE_STATE = 2,       ///< All state and parameters.
};

FERRULE_API ferrule_status ferrule_plan_range_requirements(const ferrule_plan* plan, ferrule_range range,
                                                           ferrule_requirements* requirements);
/// The same for what `ferrule_program_port` describes.
FERRULE_API ferrule_status ferrule_plan_port_requirements(const ferrule_plan* plan, ferrule_role role, size_t index,
                                                          ferrule_requirements* requirements);

typedef int32_t ferrule_memory_kind;
enum {
    FERRULE_MEMORY_NONE = 0,
    FERRULE_MEMORY_HOST = 1,
    FERRULE_MEMORY_CUDA = 2,
    FERRULE_MEMORY_VULKAN_BUFFER = 3,
    FERRULE_MEMORY_VULKAN_IMAGE = 4,
};

/// Memory of the application's. What its kind has no use for is 0.
typedef struct ferrule_memory {
    ferrule_memory_kind kind;
    /// An image: its view's `VkFormat`, its `VkImageLayout` while the plan runs, and the rectangle that is meant.
    int32_t format;
    int32_t layout;
    int32_t x;
    int32_t y;
    int32_t width;
    int32_t height;
    /// A `VkBuffer` or `VkImageView`.
    void* handle;
    /// An address, or an offset in the `VkBuffer`.
    uint64_t start;
    size_t bytes;
} ferrule_memory;

/// A tensor over row-major elements in CUDA memory that goes on to a multiple of 16 bytes, or in host memory with 256
/// bytes to spare, on which ordinary calls of that device work in place. The application keeps the memory alive, and
/// leaves it alone, until the handle is destroyed and those calls have ended. Does not block.
FERRULE_API ferrule_status ferrule_tensor_borrow(const ferrule_device* device, const ferrule_memory* memory,
                                                 ferrule_dtype dtype, const int64_t* shape, size_t rank,
                                                 ferrule_tensor** tensor);

typedef struct ferrule_resources {
    size_t size;
    const ferrule_memory* inputs;
    size_t input_count;
    const ferrule_memory* outputs;
    size_t output_count;
    /// Ferrule supplies any of these three that is null, already initialised.
    const ferrule_memory* persistent;
    const ferrule_memory* temporary;
    const ferrule_memory* state;
    /// What state starts as, and is reset to. By default, what the graph declares.
    const ferrule_state* initial_state;
} ferrule_resources;

/// A plan with its memory. One thread at a time may use it, for one queue or stream at a time. It must live until the
/// device has finished what it recorded. Unless it says otherwise or fails, no call on it allocates, blocks or
/// compiles.
typedef struct ferrule_bindings ferrule_bindings;

/// Allocates, blocks and may compile. Fails, naming the range, if one is short, misaligned or overlaps another.
FERRULE_API ferrule_status ferrule_plan_bind(const ferrule_plan* plan, const ferrule_resources* resources,
                                             ferrule_bindings** bindings);
FERRULE_API void ferrule_bindings_destroy(ferrule_bindings* bindings);

/// A part of a plan's work, in steps and fractions of a step.
typedef struct ferrule_slice {
    double begin;
    double end;
    /// Its share of the time that the plan took when it was cut.
    double milliseconds;
} ferrule_slice;

/// Cuts a run into `count` slices of equal time. It times each step, so it allocates and blocks.
FERRULE_API ferrule_status ferrule_plan_slices(const ferrule_plan* plan, ferrule_slice* slices, size_t count);

// For the next three, `stream` is a `VkCommandBuffer` that is being recorded, a `CUstream`, or null on the CPU, which
// does the work at once.

/// Fills the persistent and state ranges, if the application gave them.
FERRULE_API ferrule_status ferrule_bindings_initialize(ferrule_bindings* bindings, void* stream);
/// Gives the state that runs update its initial contents again.
FERRULE_API ferrule_status ferrule_bindings_reset(ferrule_bindings* bindings, void* stream);
/// Runs one slice of the plan, or all of it if `slice` is null.
FERRULE_API ferrule_status ferrule_bindings_record(ferrule_bindings* bindings, void* stream,
                                                   const ferrule_slice* slice);

/// Says that the device has finished initialising, so that Ferrule's copy of the weights can go with the last handle of
/// the plan and its program. Frees, and may block.
FERRULE_API ferrule_status ferrule_bindings_finish_initialization(ferrule_bindings* bindings);

typedef struct ferrule_named_memory {
    const char* name;
    ferrule_memory memory;
} ferrule_named_memory;

/// Gives inputs and outputs other memory, all at once. What has been recorded stays as it is.
FERRULE_API ferrule_status ferrule_bindings_rebind(ferrule_bindings* bindings, const ferrule_named_memory* changes,
                                                   size_t count);
FERRULE_API ferrule_status ferrule_bindings_rebind_temporary(ferrule_bindings* bindings, const ferrule_memory* memory);

/// Sets extents of a plan that was made with `FERRULE_PLAN_UP_TO`. They start at their largest.
FERRULE_API ferrule_status ferrule_bindings_resize(ferrule_bindings* bindings, const ferrule_named_extent* extents,
                                                   size_t count);
/// Gives the `rank` extents that an output has at present.
FERRULE_API ferrule_status ferrule_bindings_output_shape(const ferrule_bindings* bindings, const char* name,
                                                         int64_t* shape, size_t rank);

#ifdef __cplusplus
}
#endif
