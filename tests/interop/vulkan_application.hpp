#pragma once

#include "../../examples/renderer/headless.hpp"
#include "interop/application.hpp"

namespace ferrule::test {

/// It runs under the validation layer if the options have a callback and the layer is installed.
class VulkanApplication final : public Application {
public:
    explicit VulkanApplication(const DeviceOptions& options);

    headless::Gpu& gpu() { return gpu_; }
    const Device& device() const override { return device_; }

    Memory allocate(std::size_t bytes) override;
    void write(const Memory& target, std::span<const std::byte> bytes) override;
    std::vector<std::byte> read(const Memory& source) override;

    void submit(const std::function<void(void*)>& record) override { repeat(1, record); }
    void repeat(int times, const std::function<void(void*)>& record) override;
    void wait() override;

    void initialize(void* stream, Bindings& bindings) override {
        vulkan::record_initialize(commands(stream), bindings);
    }
    void reset(void* stream, Bindings& bindings) override { vulkan::record_reset(commands(stream), bindings); }
    void record(void* stream, Bindings& bindings, const Slice& slice) override {
        vulkan::record(commands(stream), bindings, slice);
    }

    static VkCommandBuffer commands(void* stream) { return static_cast<VkCommandBuffer>(stream); }
    /// Runs commands between two barriers on everything, and waits.
    void transfer(const std::function<void(VkCommandBuffer)>& record);

private:
    headless::Gpu gpu_;
    Device device_;
    std::vector<headless::Commands> in_flight_;
};

bool has_validation_layer();

}  // namespace ferrule::test
