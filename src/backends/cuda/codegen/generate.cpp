#include <fmt/core.h>

#include "backends/cuda/codegen/dialect.hpp"
#include "backends/cuda/codegen/source.hpp"
#include "backends/gpu/structured.hpp"

namespace ferrule::cuda {
namespace {

KernelSource wrap(const gpu::Shader& shader) {
    std::string text = print_preamble(shader.slots);
    text += fmt::format(
        "extern \"C\" __global__ void __launch_bounds__({}) "
        "ferrule_kernel(const __grid_constant__ Buffers b, Parts parts) {{\n",
        shader.threads);
    for (const gpu::SharedArray& array : shader.shared) {
        text += fmt::format("__shared__ {} {}[{}];\n", gpu::type_name(array.type), array.name, array.count);
    }
    text += fmt::format(
        "const int thread_index = threadIdx.x;\nconst {} group_index = parts.first + blockIdx.x;\n"
        "let_next_kernel_start();\nwait_for_earlier_kernels();\n{}}}\n",
        gpu::type_name(shader.index_type), shader.body);
    KernelSource source{std::move(text), slot_numbers(shader.slots), shader.groups, shader.threads};
    source.parts = source.blocks;
    return source;
}

gpu::Limits limits_of(const Chip& chip) {
    return {.threads = 256,
            .shared_bytes = 32768,
            .busy_threads = chip.multiprocessors * std::int64_t{1024},
            .scan_points = 64};
}

Sources wrap(const gpu::Schedule& schedule) {
    Sources sources{{}, schedule.first_scratch_slot, schedule.scratch_offsets, schedule.workspace_bytes};
    for (const gpu::Shader& shader : schedule.shaders) sources.kernels.push_back(wrap(shader));
    return sources;
}

}  // namespace

Sources generate(const kernel::Kernel& kernel, const Chip& chip) {
    return wrap(gpu::schedule(kernel, dialect(), limits_of(chip)));
}

Sources generate(const kernel::Structured& kernel, const Chip& chip) {
    // What every chip allows a block whose shared memory is declared in its source.
    return wrap(gpu::schedule(kernel, dialect(), limits_of(chip), {.threads = 1024, .shared_bytes = 49152}));
}

}  // namespace ferrule::cuda
