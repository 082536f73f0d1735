// A headless renderer that draws at half size and enlarges each frame with a network, in one command buffer and with
// one submission a frame. Three frames are in flight, and the size changes with each.

#include <iostream>

#include "painter.hpp"
#include "scene.hpp"

namespace fr = ferrule;

namespace {

using headless::Use;

constexpr VkFormat format = VK_FORMAT_R8G8B8A8_UNORM;

constexpr Use discarded{VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT};
constexpr Use drawn{VK_PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT, VK_ACCESS_COLOR_ATTACHMENT_WRITE_BIT,
                    VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL};
constexpr Use read_by_plan{VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_ACCESS_SHADER_READ_BIT,
                           VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL};
constexpr Use written_by_plan{VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_ACCESS_SHADER_WRITE_BIT,
                              VK_IMAGE_LAYOUT_GENERAL};
constexpr Use copied{VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_READ_BIT, VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL};

/// An image, and a way for the host to see it in place of a window.
struct Target {
    Target(headless::Gpu& gpu, scene::Size size, VkImageUsageFlags usage, const Use& in_plan)
        : image(gpu.image(format, {size.width, size.height}, usage)),
          pixels(gpu.buffer(VkDeviceSize{4} * size.width * size.height, true)),
          memory(fr::vulkan::image(image.view, format, {{}, {size.width, size.height}}, in_plan.layout)) {}

    void show(VkCommandBuffer commands, const Use& last_use, scene::Size size) const {
        barrier(commands, image, last_use, copied);
        const VkBufferImageCopy copy{.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
                                     .imageExtent = {size.width, size.height, 1}};
        vkCmdCopyImageToBuffer(commands, image.handle, copied.layout, pixels.handle, 1, &copy);
        headless::barrier(commands, {copied.stage, VK_ACCESS_TRANSFER_WRITE_BIT},
                          {VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT});
    }

    headless::Image image;
    headless::Buffer pixels;
    fr::Memory memory;
};

/// What one frame in flight has to itself.
struct Slot {
    headless::Commands commands;
    Target small;
    Target large;
};

void render(const scene::Settings& settings) {
    headless::Gpu gpu;
    const Painter painter(gpu, format);
    std::vector<Slot> slots;
    while (slots.size() < scene::frames_in_flight) {
        slots.push_back(
            {gpu.commands(),
             {gpu, settings.largest, VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_SAMPLED_BIT, read_by_plan},
             {gpu, settings.largest.doubled(), VK_IMAGE_USAGE_STORAGE_BIT, written_by_plan}});
    }

    const fr::Device device = fr::vulkan::adopt(gpu.lend());
    const fr::Program program = settings.compile(device, fr::PixelFormat::rgba);
    const fr::Plan plan = program.plan_up_to({{"small", {settings.largest.height, settings.largest.width, 4}}});
    const fr::Requirements needs = plan.requirements();
    const auto allocate = [&](std::size_t bytes) { return fr::vulkan::range(gpu.buffer(bytes).handle, 0, bytes); };
    fr::Bindings bindings = plan.bind({.inputs = {slots[0].small.memory},
                                       .outputs = {slots[0].large.memory},
                                       .persistent = allocate(needs.persistent.bytes),
                                       .temporary = allocate(needs.temporary.bytes)});

    const auto names = scene::extent_names(program);
    const int earlier_submissions = gpu.submissions();
    for (int frame = 0; frame < settings.frames + scene::frames_in_flight; ++frame) {
        const Slot& slot = slots[frame % scene::frames_in_flight];
        gpu.wait(slot.commands);
        if (const int done = frame - scene::frames_in_flight; done >= 0) {
            settings.save("small", done, slot.small.pixels.data, settings.size_of(done));
            settings.save("large", done, slot.large.pixels.data, settings.size_of(done).doubled());
        }
        if (frame >= settings.frames) continue;

        const scene::Size size = settings.size_of(frame);
        scene::resize(bindings, names, size);
        bindings.rebind({{"small", slot.small.memory}, {"large", slot.large.memory}});
        gpu.submit(slot.commands, [&](VkCommandBuffer commands) {
            if (frame == 0) fr::vulkan::record_initialize(commands, bindings);
            barrier(commands, slot.small.image, discarded, drawn);
            painter.draw(commands, slot.small.image, {size.width, size.height}, 0.3F * static_cast<float>(frame));
            barrier(commands, slot.small.image, drawn, read_by_plan);
            barrier(commands, slot.large.image, discarded, written_by_plan);
            fr::vulkan::record(commands, bindings);
            slot.small.show(commands, read_by_plan, size);
            slot.large.show(commands, written_by_plan, size.doubled());
        });
    }
    std::cout << settings.frames << " frames on " << device.id() << ", with " << gpu.submissions() - earlier_submissions
              << " submissions and " << device.statistics().plans_compiled << " plan\n";
}

}  // namespace

int main(int argc, char** argv) try {
    render(scene::Settings({argv, argv + argc}));
} catch (const std::exception& error) {
    std::cerr << "renderer-vulkan: " << error.what() << '\n';
    return 1;
}
