#pragma once

#include "ferrule/c/graph.h"

#ifdef __cplusplus
extern "C" {
#endif

/// A graph bound to a device. It never changes.
typedef struct ferrule_program ferrule_program;

/// The least precision of convolutions and matrix products. The types of inputs and outputs never change.
typedef int32_t ferrule_precision;
enum {
    FERRULE_PRECISION_GRAPH = 0,
    FERRULE_PRECISION_F32 = 1,
    FERRULE_PRECISION_TF32 = 2,
    FERRULE_PRECISION_F16 = 3,
    FERRULE_PRECISION_BF16 = 4,
};

typedef struct ferrule_compile_options {
    size_t size;
    ferrule_precision precision;
    /// Any of the following.
    uint32_t flags;
    /// The most bytes of temporary memory that a plan may use. By default there is no limit.
    uint64_t memory_budget;
    /// Providers to use wherever they can do the work, and those that are never loaded. Each list ends with null.
    const char* const* preferred_providers;
    const char* const* disabled_providers;
    /// Extents that the network needs to be multiples of a number. Inputs are padded, and outputs cropped.
    const ferrule_named_extent* pad_to_multiple;
    size_t pad_to_multiple_count;
    /// The names of nodes whose operands and results `precision` does not narrow. The list ends with null.
    const char* const* f32_nodes;
} ferrule_compile_options;
enum {
    FERRULE_COMPILE_REPRODUCIBLE = 1,  ///< Chooses kernels without timing them: every process makes the same plan.
};

/// If every input's shape is fixed, this compiles the plan and blocks. Otherwise calls compile what they need.
FERRULE_API ferrule_status ferrule_compile(const ferrule_graph* graph, const ferrule_device* device,
                                           const ferrule_compile_options* options, ferrule_program** program);
FERRULE_API void ferrule_program_destroy(ferrule_program* program);

typedef int32_t ferrule_role;
enum { FERRULE_ROLE_INPUT = 0, FERRULE_ROLE_OUTPUT = 1, FERRULE_ROLE_STATE = 2 };

/// An input, output or state. The caller sets `size`. The pointers last as long as the program's handle.
typedef struct ferrule_port {
    size_t size;
    const char* name;
    size_t rank;
    /// -1 where an extent is known only at the call.
    const int64_t* shape;
    /// Each extent as text, such as "3", "height" or "2*height".
    const char* const* extent_names;
    ferrule_dtype dtype;
    /// 0. As padding, a later member in its place could not be told from what an older library leaves there.
    uint32_t reserved;
} ferrule_port;

/// 0 for null or an unknown role.
FERRULE_API size_t ferrule_program_port_count(const ferrule_program* program, ferrule_role role);
FERRULE_API ferrule_status ferrule_program_port(const ferrule_program* program, ferrule_role role, size_t index,
                                                ferrule_port* port);

/// The present values of a program's state and parameters, on its device. Calls that share one take turns.
typedef struct ferrule_state ferrule_state;

/// With the graph's initial contents. Allocates and uploads.
FERRULE_API ferrule_status ferrule_state_create(const ferrule_program* program, ferrule_state** state);
FERRULE_API void ferrule_state_destroy(ferrule_state* state);
/// A copy of one value, made on the device. Does not block.
FERRULE_API ferrule_status ferrule_state_get(const ferrule_state* state, const char* name, ferrule_tensor** tensor);
/// Replaces one value with a copy of a tensor. May block, and never compiles.
FERRULE_API ferrule_status ferrule_state_set(ferrule_state* state, const char* name, const ferrule_tensor* tensor);
/// Uploads the initial contents again.
FERRULE_API ferrule_status ferrule_state_reset(ferrule_state* state);
/// Write and read all values as a safetensors file. Both block, and change nothing if they fail.
FERRULE_API ferrule_status ferrule_state_save(const ferrule_state* state, const char* path);
FERRULE_API ferrule_status ferrule_state_load(ferrule_state* state, const char* path);

/// Runs the program, and fills `outputs` with a new tensor for each output. `state` is null for a program without any.
/// It compiles and blocks if no cached plan serves these shapes, and otherwise returns before the work ends.
FERRULE_API ferrule_status ferrule_program_call(const ferrule_program* program, ferrule_state* state,
                                                ferrule_tensor* const* inputs, size_t input_count,
                                                ferrule_tensor** outputs, size_t output_count);
/// The same into existing tensors, none of which is an input. It allocates nothing on the device.
FERRULE_API ferrule_status ferrule_program_run(const ferrule_program* program, ferrule_state* state,
                                               ferrule_tensor* const* inputs, size_t input_count,
                                               ferrule_tensor* const* outputs, size_t output_count);
/// Compiles now, so that no call with inputs of up to these shapes has to. Blocks.
FERRULE_API ferrule_status ferrule_program_reserve(const ferrule_program* program, const ferrule_named_shape* maxima,
                                                   size_t count);

/// A program compiled for one set of input shapes, or for all up to a maximum. `ferrule_plan_bind` takes it.
typedef struct ferrule_plan ferrule_plan;

typedef struct ferrule_plan_options {
    size_t size;
    /// For each input whose shape the graph leaves open.
    const ferrule_named_shape* shapes;
    size_t shape_count;
    /// Strides, in elements, for the inputs and outputs that are not dense, such as a frame with a pitch.
    const ferrule_named_shape* strides;
    size_t stride_count;
    /// Any of the following.
    uint64_t flags;
} ferrule_plan_options;
enum {
    FERRULE_PLAN_UP_TO = 1,  ///< The shapes are maxima, and `ferrule_bindings_resize` chooses any smaller size.
};

/// Compiles and blocks, unless the plan is cached. Without strides or flags, calls with these shapes use it too.
FERRULE_API ferrule_status ferrule_program_plan(const ferrule_program* program, const ferrule_plan_options* options,
                                                ferrule_plan** plan);
FERRULE_API void ferrule_plan_destroy(ferrule_plan* plan);

/// Compiling on a thread of its own.
typedef struct ferrule_compilation ferrule_compilation;

/// Starts `ferrule_compile` and then, unless `plan_options` is null, `ferrule_program_plan`. Does not block.
FERRULE_API ferrule_status ferrule_compilation_start(const ferrule_graph* graph, const ferrule_device* device,
                                                     const ferrule_compile_options* options,
                                                     const ferrule_plan_options* plan_options,
                                                     ferrule_compilation** compilation);
/// True once it has ended, well or not. Never blocks.
FERRULE_API bool ferrule_compilation_done(const ferrule_compilation* compilation);
/// Both block until it has ended, and give its result or its failure.
FERRULE_API ferrule_status ferrule_compilation_program(const ferrule_compilation* compilation,
                                                       ferrule_program** program);
FERRULE_API ferrule_status ferrule_compilation_plan(const ferrule_compilation* compilation, ferrule_plan** plan);
/// Has it end soon with `FERRULE_ERROR_CANCELLED`, unless it is as good as done. Never blocks, and takes null.
FERRULE_API void ferrule_compilation_cancel(ferrule_compilation* compilation);
/// Cancels it and blocks until it has ended, so that no thread outlives the last handle.
FERRULE_API void ferrule_compilation_destroy(ferrule_compilation* compilation);

#ifdef __cplusplus
}
#endif
