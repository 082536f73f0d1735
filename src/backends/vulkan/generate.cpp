#include "backends/vulkan/generate.hpp"

#include <bit>

#include <fmt/core.h>

#include "backends/gpu/structured.hpp"
#include "backends/vulkan/glsl.hpp"

namespace ferrule::vulkan {
namespace {

Source source_of(const gpu::Shader& shader, double work) {
    std::string text;
    for (const gpu::SharedArray& array : shader.shared) {
        text += fmt::format("shared {} {}[{}];\n", gpu::type_name(array.type), array.name, array.count);
    }
    text += fmt::format("void run(int thread_index, {} group_index) {{\n{}}}\n", gpu::type_name(shader.index_type),
                        shader.body);
    return {std::move(text), shader.slots, shader.index_type, shader.threads, shader.groups, work};
}

gpu::Limits limits_of(const Hardware& hardware) {
    return {.threads = static_cast<int>(std::bit_floor(std::min<unsigned>(hardware.max_threads, 256))),
            .shared_bytes = hardware.max_shared_bytes,
            .busy_threads = std::int64_t{1024} * hardware.processors};
}

Generated sources_of(const gpu::Schedule& schedule, double instructions) {
    // An instruction may be a trip to memory, which takes as long as several operations.
    const double work = 8.0 * instructions;
    Generated generated{{}, {}, schedule.workspace_bytes};
    for (const gpu::Shader& shader : schedule.shaders) generated.sources.push_back(source_of(shader, work));
    for (int i = 0; i < std::ssize(schedule.scratch_offsets); ++i) {
        generated.scratch_offsets[schedule.first_scratch_slot + i] = schedule.scratch_offsets[i];
    }
    return generated;
}

}  // namespace

Generated generate(const kernel::Kernel& kernel, const Hardware& hardware) {
    return sources_of(gpu::schedule(kernel, Glsl(), limits_of(hardware)),
                      static_cast<double>(element_count(kernel.extents)) *
                          static_cast<double>(kernel.code.size() + kernel.stores.size()));
}

Generated generate(const kernel::Structured& kernel, const Hardware& hardware) {
    const gpu::TileLimits tile_limits{hardware.max_threads, hardware.max_shared_bytes};
    return sources_of(gpu::schedule(kernel, Glsl(), limits_of(hardware), tile_limits), gpu::count_instructions(kernel));
}

}  // namespace ferrule::vulkan
