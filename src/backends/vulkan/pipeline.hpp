#pragma once

#include <map>

#include "backends/vulkan/context.hpp"
#include "kernel/kernel.hpp"

namespace ferrule::vulkan {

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
};

/// A compiled shader. It finds the address of each of `slots`, in order, in a uniform buffer, and the number of its
/// first group in a push constant.
struct Dispatch {
    Owned<VkPipeline> pipeline;
    std::vector<int> slots;
    std::int64_t groups = 0;
    double work = 0;
};

/// Dispatches of which each needs the one before it to have ended.
struct Executable final : device::Executable {
    std::vector<Dispatch> dispatches;
    /// Where the slots that are parts of the workspace start in it.
    std::map<int, std::size_t> scratch_offsets;
    std::size_t scratch_bytes = 0;

    std::size_t workspace_bytes() const override { return scratch_bytes; }
    std::size_t kernel_count() const override { return dispatches.size(); }
};

/// Turns source into pipelines, all of one layout, and keeps both the SPIR-V and the driver's code on disk.
/// Any thread may call it.
class PipelineFactory {
public:
    PipelineFactory(std::shared_ptr<const Context> context, DiskCache cache);

    const Hardware& hardware() const { return context_->hardware(); }
    const Owned<VkDescriptorSetLayout>& set_layout() const { return set_layout_; }
    const Owned<VkPipelineLayout>& layout() const { return layout_; }

    /// Throws Unsupported if the device lacks a feature that the source needs.
    Dispatch build(const Source& source) const;

private:
    Spirv translate(const Source& source) const;
    Owned<VkPipeline> create_pipeline(const Spirv& code, bool cooperative) const;

    std::shared_ptr<const Context> context_;
    DiskCache cache_;
    Owned<VkDescriptorSetLayout> set_layout_;
    Owned<VkPipelineLayout> layout_;
};

}  // namespace ferrule::vulkan
