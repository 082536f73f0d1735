#pragma once

#include <map>

#include "backends/vulkan/context.hpp"
#include "kernel/kernel.hpp"

namespace ferrule::vulkan {

/// The most images in one shader. Vulkan guarantees that it may read this many.
inline constexpr std::size_t max_images = 16;

/// A slot that is an image, in place of a dense f32 tensor of height x `width` x 4.
struct ImageSlot {
    int slot = 0;
    std::int64_t width = 0;
    bool written = false;

    VkDescriptorType descriptor_type() const {
        return written ? VK_DESCRIPTOR_TYPE_STORAGE_IMAGE : VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE;
    }
};

/// A shader without its prelude and entry point.
struct Source {
    /// Defines `void run(int thread_index, group_index)`, where the second has `index_type`.
    std::string text;
    std::vector<kernel::SlotUse> slots;
    DType index_type = i32;
    int threads = 0;
    std::int64_t groups = 0;
    /// Scalar operations in all groups together, roughly.
    double work = 0;
    /// It uses cooperative matrices, and so needs full subgroups of the size that `Hardware::matrix` states.
    bool cooperative = false;
    std::vector<ImageSlot> images{};
};

/// A compiled shader. It finds the address of each of its source's slots, in order, in a uniform buffer, and the number
/// of its first group in a push constant. Its images, if it has any, are descriptors to be pushed as set 1.
struct Dispatch {
    std::shared_ptr<const Source> source;
    Owned<VkPipelineLayout> layout;
    Owned<VkPipeline> pipeline;
};

/// Dispatches of which each needs the one before it to have ended.
struct Executable final : device::Executable {
    std::vector<Dispatch> dispatches;
    /// Where the slots that are parts of the workspace start in it.
    std::map<int, std::size_t> scratch_offsets;
    std::size_t scratch_bytes = 0;
    /// Its kernel if that is a plain map, which can be scheduled again to write an image.
    std::optional<kernel::Kernel> map;

    std::size_t workspace_bytes() const override { return scratch_bytes; }
    std::size_t kernel_count() const override { return dispatches.size(); }
};

/// Turns source into pipelines, and keeps both the SPIR-V and the driver's code on disk.
/// Any thread may call it.
class PipelineFactory {
public:
    PipelineFactory(std::shared_ptr<const Context> context, DiskCache cache);

    const Hardware& hardware() const { return context_->hardware(); }
    const Owned<VkDescriptorSetLayout>& set_layout() const { return set_layout_; }

    /// Throws Unsupported if the device lacks a feature that the source needs.
    Dispatch build(const Source& source) const;

private:
    Spirv translate(const Source& source) const;
    Owned<VkPipelineLayout> create_layout(std::span<const ImageSlot> images) const;
    Owned<VkPipeline> create_pipeline(const Spirv& code, VkPipelineLayout layout, bool cooperative) const;

    std::shared_ptr<const Context> context_;
    DiskCache cache_;
    Owned<VkDescriptorSetLayout> set_layout_;
    Owned<VkPipelineLayout> layout_;
};

}  // namespace ferrule::vulkan
