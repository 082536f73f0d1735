#include "backends/vulkan/pipeline.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "backends/vulkan/glsl.hpp"
#include "backends/vulkan/images.hpp"
#include "base/error.hpp"
#include "base/hash.hpp"

namespace ferrule::vulkan {
namespace {

std::string_view as_text(const Spirv& code) {
    return {reinterpret_cast<const char*>(code.data()), code.size() * sizeof(code[0])};
}

std::string print_shader(const Source& source) {
    std::string addresses;
    for (const kernel::SlotUse& use : source.slots) {
        const bool is_image = std::ranges::count(source.images, use.slot, &ImageSlot::slot) > 0;
        addresses += fmt::format("{}{}; ", is_image ? "uvec2 area" : "Address b", use.slot);
    }
    return fmt::format(
        "#line 1\nlayout(local_size_x = {}) in;\nlayout(binding = 0) uniform Slots {{ {}}};\n"
        "{}{}\n"
        "void main() {{ run(int(gl_LocalInvocationID.x), {}(first_group + gl_WorkGroupID.x)); }}\n",
        source.threads, addresses, print_images(source.images), source.text, gpu::type_name(source.index_type));
}

}  // namespace

PipelineFactory::PipelineFactory(std::shared_ptr<const Context> context, DiskCache cache)
    : context_(std::move(context)), cache_(std::move(cache)) {
    const VolkDeviceTable& vk = context_->vk();
    const VkDescriptorSetLayoutBinding addresses{0, VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC, 1,
                                                 VK_SHADER_STAGE_COMPUTE_BIT};
    set_layout_ = context_->create(
        vk.vkCreateDescriptorSetLayout, vk.vkDestroyDescriptorSetLayout,
        {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, .bindingCount = 1, .pBindings = &addresses},
        "making a layout");
    layout_ = create_layout({});
}

Owned<VkPipelineLayout> PipelineFactory::create_layout(std::span<const ImageSlot> images) const {
    const VolkDeviceTable& vk = context_->vk();
    std::vector<VkDescriptorSetLayoutBinding> bindings;
    for (std::uint32_t i = 0; i < images.size(); ++i)
        bindings.push_back({i, images[i].descriptor_type(), 1, VK_SHADER_STAGE_COMPUTE_BIT});
    Owned<VkDescriptorSetLayout> pushed;
    if (!images.empty()) {
        pushed = context_->create(vk.vkCreateDescriptorSetLayout, vk.vkDestroyDescriptorSetLayout,
                                  {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, nullptr,
                                   VK_DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT_KHR,
                                   static_cast<std::uint32_t>(bindings.size()), bindings.data()},
                                  "making a layout");
    }
    const std::array sets{set_layout_.get(), pushed.get()};
    const VkPushConstantRange first_group{VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(std::uint32_t)};
    // Some drivers read a set's layout when descriptors are pushed, so it lasts as long as the pipelines' layout.
    const auto destroy = [pushed, function = vk.vkDestroyPipelineLayout](auto... arguments) { function(arguments...); };
    return context_->create(
        vk.vkCreatePipelineLayout, destroy,
        {VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, nullptr, 0, pushed ? 2U : 1U, sets.data(), 1, &first_group},
        "making a layout");
}

Spirv PipelineFactory::translate(const Source& source) const {
    const std::string prelude = print_prelude(hardware().features, source.cooperative);
    const std::string shader = print_shader(source);
    const std::string key = fmt::format("SPIR-V {} {:x}\n{}", compiler_version(), hash_text(prelude), shader);
    if (const std::optional<std::string> kept = cache_.find(key)) {
        Spirv code(kept->size() / sizeof(std::uint32_t));
        std::memcpy(code.data(), kept->data(), code.size() * sizeof(std::uint32_t));
        return code;
    }
    Spirv code = compile_glsl(prelude + shader);
    cache_.insert(key, as_text(code));
    return code;
}

/// Each pipeline has a driver cache of its own, so that processes never contend for one file that only grows.
Owned<VkPipeline> PipelineFactory::create_pipeline(const Spirv& code, VkPipelineLayout layout, bool cooperative) const {
    const VolkDeviceTable& vk = context_->vk();
    const std::string key = fmt::format("pipeline {}\n{}", hardware().compiler_id, as_text(code));
    std::string kept = cache_.find(key).value_or("");
    const Owned<VkPipelineCache> driver_cache = context_->create(
        vk.vkCreatePipelineCache, vk.vkDestroyPipelineCache,
        {VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO, nullptr, 0, kept.size(), kept.data()}, "loading a pipeline");
    const Owned<VkShaderModule> shader =
        context_->create(vk.vkCreateShaderModule, vk.vkDestroyShaderModule,
                         {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0, as_text(code).size(), code.data()},
                         "loading a shader");
    VkComputePipelineCreateInfo info{.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                     .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                               .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                                               .module = shader.get(),
                                               .pName = "main"},
                                     .layout = layout};
    VkPipelineShaderStageRequiredSubgroupSizeCreateInfo subgroups{
        VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO};
    if (cooperative) {
        subgroups.requiredSubgroupSize = hardware().matrix.value().subgroup_size;
        info.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
        chain(info.stage, subgroups);
    }
    VkPipeline handle{};
    const VkResult result =
        vk.vkCreateComputePipelines(context_->device(), driver_cache.get(), 1, &info, nullptr, &handle);
    Owned<VkPipeline> pipeline = context_->own(result, handle, vk.vkDestroyPipeline, "compiling a shader");

    if (kept.empty()) {
        std::size_t size = 0;
        check(vk.vkGetPipelineCacheData(context_->device(), driver_cache.get(), &size, nullptr), "saving a pipeline");
        kept.resize(size);
        check(vk.vkGetPipelineCacheData(context_->device(), driver_cache.get(), &size, kept.data()),
              "saving a pipeline");
        cache_.insert(key, std::string_view(kept).substr(0, size));
    }
    return pipeline;
}

Dispatch PipelineFactory::build(const Source& source) const {
    require<Unsupported>(source.slots.size() * sizeof(VkDeviceAddress) <= hardware().max_uniform_bytes,
                         "a kernel on {} tensors is past this device's maxUniformBufferRange", source.slots.size());
    require<Unsupported>(source.groups <= INT32_MAX, "a kernel of {} thread groups is too large", source.groups);
    require<Unsupported>(source.images.size() <= max_images, "a kernel cannot touch more than {} images", max_images);
    require<Unsupported>(std::ranges::count_if(source.images, &ImageSlot::written) <= hardware().max_written_images,
                         "a kernel cannot write more than {} images on this device", hardware().max_written_images);
    Spirv code = translate(source);
    fit_to_device(code, hardware().features);
    const Owned<VkPipelineLayout> layout = source.images.empty() ? layout_ : create_layout(source.images);
    return {std::make_shared<Source>(source), layout, create_pipeline(code, layout.get(), source.cooperative)};
}

}  // namespace ferrule::vulkan
