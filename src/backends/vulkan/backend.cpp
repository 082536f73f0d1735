#include <fmt/core.h>

#include "backends/vulkan/contraction/provider.hpp"
#include "backends/vulkan/embedder.hpp"
#include "backends/vulkan/features.hpp"
#include "backends/vulkan/generate.hpp"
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
    traits.identity =
        fmt::format("Vulkan {} {} {} {} {} {}", traits.description, hardware.compiler_id, compiler_version(),
                    hardware.max_threads, hardware.max_shared_bytes, hardware.queue_family);
    // Even without tensor cores, halves are half the traffic.
    if (hardware.features.storage16) traits.fast_halves = {f16, bf16};
    return traits;
}

class Backend final : public device::Backend {
public:
    Backend(const std::shared_ptr<const Context>& context, const device::BackendOptions& options)
        : traits_(traits_of(context->hardware())),
          queue_(std::make_shared<Queue>(context)),
          allocator_(std::make_shared<Allocator>(queue_, options.meter)),
          timeline_(context, queue_, allocator_),
          staging_(queue_),
          pipelines_(std::make_shared<PipelineFactory>(context, options.cache)),
          embedder_(make_embedder(context, allocator_, pipelines_)) {}

    const device::Traits& traits() const override { return traits_; }

    std::shared_ptr<device::Buffer> allocate(std::size_t bytes) override { return allocator_->allocate(bytes); }

    void upload(std::span<const std::byte> source, const device::Binding& target) override {
        staging_.upload(source, place_of(target));
    }

    void download(const device::Binding& source, std::span<std::byte> target) override {
        staging_.download(place_of(source), target);
    }

    void synchronize() override { timeline_.synchronize(); }
    device::Timeline& timeline() override { return timeline_; }
    device::Embedder& embedder() override { return *embedder_; }

    std::shared_ptr<device::Executable> compile(const kernel::Kernel& kernel) override {
        const Generated generated = generate(kernel, pipelines_->hardware());
        std::shared_ptr<Executable> executable = build(generated);
        if (kernel.row_rank == 0 && generated.sources.size() == 1) executable->map = kernel;
        return executable;
    }

    std::shared_ptr<device::Executable> compile(const kernel::Structured& kernel) override {
        return build(generate(kernel, pipelines_->hardware()));
    }

    std::unique_ptr<device::Provider> make_provider() override { return make_template_provider(pipelines_); }

    std::unique_ptr<device::Replay> record(std::vector<device::Step> steps) override {
        return record_replay(std::move(steps), queue_, *allocator_, *pipelines_);
    }

private:
    std::shared_ptr<Executable> build(const Generated& generated) const {
        auto executable = std::make_shared<Executable>();
        for (const Source& source : generated.sources) executable->dispatches.push_back(pipelines_->build(source));
        executable->scratch_offsets = generated.scratch_offsets;
        executable->scratch_bytes = generated.scratch_bytes;
        return executable;
    }

    device::Traits traits_;
    std::shared_ptr<Queue> queue_;
    std::shared_ptr<Allocator> allocator_;
    Timeline timeline_;
    Staging staging_;
    std::shared_ptr<const PipelineFactory> pipelines_;
    std::shared_ptr<device::Embedder> embedder_;
};

class Module final : public device::BackendModule {
public:
    std::vector<device::DeviceKind> enumerate() const override {
        std::vector<device::DeviceKind> kinds;
        for (const Hardware& hardware : find_hardware(instance(false))) kinds.push_back(hardware.kind);
        return kinds;
    }

    std::shared_ptr<device::Backend> open(int ordinal, const device::BackendOptions& options) const override {
        const Hardware hardware = find_hardware(instance(options.debug != nullptr)).at(ordinal);
        return std::make_shared<Backend>(std::make_shared<Context>(hardware, options.debug), options);
    }

    device::Adopted adopt(const void* adoption, const device::BackendOptions& options) const override {
        const auto context = std::make_shared<Context>(*static_cast<const Adoption*>(adoption), options.debug);
        return {context->hardware().ordinal, std::make_shared<Backend>(context, options)};
    }

    void inquire(void* question) const override {
        auto& inquiry = *static_cast<detail::VulkanInquiry*>(question);
        inquiry.answer = features_of(examine_lent(inquiry.instance, inquiry.physical_device, std::nullopt));
    }
};

}  // namespace
}  // namespace ferrule::vulkan

const ferrule::device::BackendModule* ferrule_backend_module() {
    static const ferrule::vulkan::Module module;
    return &module;
}
