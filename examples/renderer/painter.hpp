#pragma once

// The renderer's own graphics pipeline, in which Ferrule has no part.

#include <array>

#include "headless.hpp"
#include "scene.frag.h"
#include "scene.vert.h"

class Painter {
public:
    Painter(headless::Gpu& gpu, VkFormat format) {
        const auto stage = [&](VkShaderStageFlagBits kind, std::span<const std::uint32_t> code) {
            VkShaderModule const module =
                gpu.make(vkCreateShaderModule, vkDestroyShaderModule,
                         {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0, code.size_bytes(), code.data()});
            return VkPipelineShaderStageCreateInfo{
                VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, nullptr, 0, kind, module, "main"};
        };
        const std::array stages{stage(VK_SHADER_STAGE_VERTEX_BIT, scene_vert),
                                stage(VK_SHADER_STAGE_FRAGMENT_BIT, scene_frag)};
        const VkPushConstantRange time{VK_SHADER_STAGE_FRAGMENT_BIT, 0, sizeof(float)};
        layout_ = gpu.make(vkCreatePipelineLayout, vkDestroyPipelineLayout,
                           {VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, nullptr, 0, 0, nullptr, 1, &time});

        const VkPipelineRenderingCreateInfo target{VK_STRUCTURE_TYPE_PIPELINE_RENDERING_CREATE_INFO, nullptr, 0, 1,
                                                   &format};
        const VkPipelineVertexInputStateCreateInfo vertices{VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO};
        const VkPipelineInputAssemblyStateCreateInfo triangles{
            VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO, nullptr, 0,
            VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST};
        const VkPipelineViewportStateCreateInfo viewport{
            .sType = VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO, .viewportCount = 1, .scissorCount = 1};
        const VkPipelineRasterizationStateCreateInfo raster{
            .sType = VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO, .lineWidth = 1};
        const VkPipelineMultisampleStateCreateInfo samples{VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO,
                                                           nullptr, 0, VK_SAMPLE_COUNT_1_BIT};
        const VkPipelineColorBlendAttachmentState opaque{.colorWriteMask = 0xF};
        const VkPipelineColorBlendStateCreateInfo blend{
            .sType = VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO,
            .attachmentCount = 1,
            .pAttachments = &opaque};
        const std::array changing{VK_DYNAMIC_STATE_VIEWPORT, VK_DYNAMIC_STATE_SCISSOR};
        const VkPipelineDynamicStateCreateInfo dynamic{VK_STRUCTURE_TYPE_PIPELINE_DYNAMIC_STATE_CREATE_INFO, nullptr, 0,
                                                       changing.size(), changing.data()};
        const VkGraphicsPipelineCreateInfo info{VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO,
                                                &target,
                                                0,
                                                stages.size(),
                                                stages.data(),
                                                &vertices,
                                                &triangles,
                                                nullptr,
                                                &viewport,
                                                &raster,
                                                &samples,
                                                nullptr,
                                                &blend,
                                                &dynamic,
                                                layout_};
        headless::check(vkCreateGraphicsPipelines(gpu.device(), VK_NULL_HANDLE, 1, &info, nullptr, &pipeline_));
        gpu.keep(pipeline_, vkDestroyPipeline);
    }

    /// Draws into the top left corner of an image that is laid out as a colour attachment.
    void draw(VkCommandBuffer commands, const headless::Image& image, VkExtent2D size, float time) const {
        const VkRect2D area{{}, size};
        const VkViewport viewport{0, 0, static_cast<float>(size.width), static_cast<float>(size.height), 0, 1};
        const VkRenderingAttachmentInfo colour{.sType = VK_STRUCTURE_TYPE_RENDERING_ATTACHMENT_INFO,
                                               .imageView = image.view,
                                               .imageLayout = VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL,
                                               .loadOp = VK_ATTACHMENT_LOAD_OP_DONT_CARE};
        const VkRenderingInfo pass{VK_STRUCTURE_TYPE_RENDERING_INFO, nullptr, 0, area, 1, 0, 1, &colour};
        vkCmdBeginRendering(commands, &pass);
        vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, pipeline_);
        vkCmdSetViewport(commands, 0, 1, &viewport);
        vkCmdSetScissor(commands, 0, 1, &area);
        vkCmdPushConstants(commands, layout_, VK_SHADER_STAGE_FRAGMENT_BIT, 0, sizeof time, &time);
        vkCmdDraw(commands, 3, 1, 0, 0);
        vkCmdEndRendering(commands);
    }

private:
    VkPipelineLayout layout_{};
    VkPipeline pipeline_{};
};
