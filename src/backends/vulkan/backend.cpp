#include <bit>

#include <fmt/core.h>

#include "backends/gpu/schedule.hpp"
#include "backends/vulkan/contraction/provider.hpp"
#include "backends/vulkan/glsl.hpp"
#include "backends/vulkan/replay.hpp"
#include "backends/vulkan/staging.hpp"
#include "backends/vulkan/timeline.hpp"
#include "base/text.hpp"

namespace ferrule::vulkan {
namespace {

std::string describe(const Hardware& hardware) {
    std::string text = fmt::format("{}, {}", hardware.name, hardware.driver);
    if (hardware.kind == device::DeviceKind::software_gpu) text += ", in software";
    const ShaderFeatures& features = hardware.features;
    for (const auto& [present, name] :
         {std::pair(features.int64, "64-bit integers"), std::pair(features.float64, "f64"),
          std::pair(features.storage8, "8-bit elements"), std::pair(features.storage16, "16-bit elements")}) {
        if (!present) text += fmt::format(", no {}", name);
    }
    return hardware.matrix ? text : fmt::format("{}; tensor cores are off: {}", text, hardware.why_no_matrix);
}

device::Traits traits_of(const Hardware& hardware) {
    device::Traits traits{.description = describe(hardware),
                          .bytes_per_second = hardware.bytes_per_second(),
                          .launch_seconds = hardware.launch_seconds()};
    traits.identity = fmt::format("Vulkan {} {} {} {} {}", traits.description, hardware.compiler_id, compiler_version(),
                                  hardware.max_threads, hardware.max_shared_bytes);
    // Even without tensor cores, halves are half the traffic.
    if (hardware.features.storage16) traits.fast_halves = {f16, bf16};
    return traits;
}

Source source_of(const gpu::Shader& shader, double work) {
    std::string text;
    for (const gpu::SharedArray& array : shader.shared) {
        text += fmt::format("shared {} {}[{}];\n", gpu::type_name(array.type), array.name, array.count);
    }
    text += fmt::format("void run(int thread_index, {} group_index) {{\n{}}}\n", gpu::type_name(shader.index_type),
                        shader.body);
    return {std::move(text), shader.slots, shader.index_type, shader.threads, shader.groups, work};
}

class Backend final : public device::Backend {
public:
    Backend(const std::shared_ptr<const Context>& context, const device::BackendOptions& options)
        : traits_(traits_of(context->hardware())),
          queue_(std::make_shared<Queue>(context)),
          allocator_(std::make_shared<Allocator>(queue_, options.meter)),
          timeline_(make_timeline(queue_, allocator_)),
          staging_(queue_),
          pipelines_(std::make_shared<PipelineFactory>(context, options.cache)) {}

    const device::Traits& traits() const override { return traits_; }

    std::shared_ptr<device::Buffer> allocate(std::size_t bytes) override { return allocator_->allocate(bytes); }

    void upload(std::span<const std::byte> source, const device::Binding& target) override {
        staging_.upload(source, place_of(target));
    }

    void download(const device::Binding& source, std::span<std::byte> target) override {
        staging_.download(place_of(source), target);
    }

    void synchronize() override { queue_->wait_for_all(); }
    device::Timeline& timeline() override { return *timeline_; }

    std::shared_ptr<device::Executable> compile(const kernel::Kernel& kernel) override {
        const Hardware& hardware = pipelines_->hardware();
        const gpu::Limits limits{
            .threads = static_cast<int>(std::bit_floor(std::min<unsigned>(hardware.max_threads, 256))),
            .shared_bytes = hardware.max_shared_bytes,
            .busy_threads = std::int64_t{1024} * hardware.processors};
        const gpu::Schedule schedule = gpu::schedule(kernel, Glsl(), limits);
        // An instruction may be a trip to memory, which takes as long as several operations.
        const double work = 8.0 * static_cast<double>(element_count(kernel.extents)) *
                            static_cast<double>(kernel.code.size() + kernel.stores.size());
        auto executable = std::make_shared<Executable>();
        for (const gpu::Shader& shader : schedule.shaders) {
            executable->dispatches.push_back(pipelines_->build(source_of(shader, work)));
        }
        for (int i = 0; i < std::ssize(schedule.scratch_offsets); ++i) {
            executable->scratch_offsets[schedule.first_scratch_slot + i] = schedule.scratch_offsets[i];
        }
        executable->scratch_bytes = schedule.workspace_bytes;
        return executable;
    }

    std::unique_ptr<device::Provider> make_provider() override { return make_template_provider(pipelines_); }

    std::unique_ptr<device::Replay> record(std::vector<device::Step> steps) override {
        return record_replay(std::move(steps), queue_, *allocator_, *pipelines_);
    }

private:
    device::Traits traits_;
    std::shared_ptr<Queue> queue_;
    std::shared_ptr<Allocator> allocator_;
    std::unique_ptr<device::Timeline> timeline_;
    Staging staging_;
    std::shared_ptr<const PipelineFactory> pipelines_;
};

class Module final : public device::BackendModule {
public:
    std::vector<device::DeviceKind> enumerate() const override {
        std::vector<device::DeviceKind> kinds;
        for (const Hardware& hardware : find_hardware()) kinds.push_back(hardware.kind);
        return kinds;
    }

    std::shared_ptr<device::Backend> open(int ordinal, const device::BackendOptions& options) const override {
        return std::make_shared<Backend>(std::make_shared<Context>(find_hardware().at(ordinal)), options);
    }
};

}  // namespace
}  // namespace ferrule::vulkan

const ferrule::device::BackendModule* ferrule_backend_module() {
    static const ferrule::vulkan::Module module;
    return &module;
}
