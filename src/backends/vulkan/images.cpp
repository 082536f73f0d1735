#include "backends/vulkan/images.hpp"

#include <array>

#include "backends/gpu/lanes.hpp"
#include "backends/gpu/runs.hpp"
#include "backends/vulkan/generate.hpp"
#include "backends/vulkan/table.hpp"
#include "base/error.hpp"
#include "embedded/image.glsl.hpp"

namespace ferrule::vulkan {
namespace {

constexpr std::int64_t max_coordinate = 0xFFFF;

/// The formats of colour or depth that a shader sees as floats.
constexpr std::array float_formats{VK_FORMAT_R8_UNORM,
                                   VK_FORMAT_R8_SNORM,
                                   VK_FORMAT_R8_SRGB,
                                   VK_FORMAT_R8G8_UNORM,
                                   VK_FORMAT_R8G8_SNORM,
                                   VK_FORMAT_R8G8B8A8_UNORM,
                                   VK_FORMAT_R8G8B8A8_SNORM,
                                   VK_FORMAT_R8G8B8A8_SRGB,
                                   VK_FORMAT_B8G8R8A8_UNORM,
                                   VK_FORMAT_B8G8R8A8_SRGB,
                                   VK_FORMAT_A8B8G8R8_UNORM_PACK32,
                                   VK_FORMAT_A8B8G8R8_SRGB_PACK32,
                                   VK_FORMAT_R5G6B5_UNORM_PACK16,
                                   VK_FORMAT_A2R10G10B10_UNORM_PACK32,
                                   VK_FORMAT_A2B10G10R10_UNORM_PACK32,
                                   VK_FORMAT_R16_UNORM,
                                   VK_FORMAT_R16_SNORM,
                                   VK_FORMAT_R16_SFLOAT,
                                   VK_FORMAT_R16G16_UNORM,
                                   VK_FORMAT_R16G16_SNORM,
                                   VK_FORMAT_R16G16_SFLOAT,
                                   VK_FORMAT_R16G16B16A16_UNORM,
                                   VK_FORMAT_R16G16B16A16_SNORM,
                                   VK_FORMAT_R16G16B16A16_SFLOAT,
                                   VK_FORMAT_R32_SFLOAT,
                                   VK_FORMAT_R32G32_SFLOAT,
                                   VK_FORMAT_R32G32B32A32_SFLOAT,
                                   VK_FORMAT_B10G11R11_UFLOAT_PACK32,
                                   VK_FORMAT_E5B9G9R9_UFLOAT_PACK32,
                                   VK_FORMAT_D16_UNORM,
                                   VK_FORMAT_X8_D24_UNORM_PACK32,
                                   VK_FORMAT_D32_SFLOAT,
                                   VK_FORMAT_D24_UNORM_S8_UINT,
                                   VK_FORMAT_D32_SFLOAT_S8_UINT};

bool writes_whole_pixels(const kernel::Kernel& hook, std::span<const ImageSlot> images) {
    return std::ranges::all_of(gpu::find_store_runs(hook), [&](const gpu::Run& run) {
        return run.size() == 4 || std::ranges::count(images, hook.stores[run[0]].slot, &ImageSlot::slot) == 0;
    });
}

/// A thread must store a whole pixel at once, which a plain map can be made to do.
std::vector<Source> sources_for_writing(const Executable& executable, std::span<const ImageSlot> images,
                                        const Hardware& hardware) {
    if (executable.map && executable.map->rank() > 0) {
        const kernel::Kernel wide = gpu::widen(*executable.map, executable.map->rank() - 1, 4);
        if (writes_whole_pixels(wide, images)) return generate(wide, hardware).sources;
    }
    fail<Unsupported>("an output image is not written a pixel at a time; make the output with `encode_frame`");
}

}  // namespace

std::string print_images(std::span<const ImageSlot> images) {
    std::string text;
    for (std::size_t i = 0; i < images.size(); ++i) {
        text += fmt::format(
            "#define Element Element{0}\n#define SLOT b{0}\n#define AREA area{0}\n#define IMAGE image{0}\n"
            "#define BINDING {1}\n#define WIDTH {2}u\n#define WRITTEN {3:d}\n{4}",
            images[i].slot, i, images[i].width, images[i].written, embedded::image_glsl);
        for (const char* name :
             {"Element", "SLOT", "AREA", "IMAGE", "BINDING", "WIDTH", "WRITTEN", "HALVES", "PIXEL"}) {
            text += fmt::format("#undef {}\n", name);
        }
    }
    return text;
}

VkDeviceAddress pack_area(const Memory::Area& area) {
    const auto pair = [](std::uint64_t low, std::uint64_t high) { return low | high << 16U; };
    return pair(area.x, area.y) | pair(area.width, area.height) << 32U;
}

void check_image(const Hardware& hardware, const Memory& image, bool written) {
    require<Unsupported>(hardware.binds_images, "images need the extension VK_KHR_push_descriptor");
    require<Unsupported>(!written || hardware.writes_images,
                         "writing an image needs the feature shaderStorageImageWriteWithoutFormat");
    require(image.handle != nullptr, "the image view is null");
    const Memory::Area& area = image.area;
    require(std::min(area.x, area.y) >= 0 && std::min(area.width, area.height) > 0 &&
                std::max(area.x + area.width, area.y + area.height) <= max_coordinate,
            "an image has no rectangle of {} x {} pixels at ({}, {})", area.width, area.height, area.x, area.y);
    const auto format = static_cast<VkFormat>(area.format);
    require(std::ranges::count(float_formats, format) > 0,
            "VkFormat {} is none of the normalised, sRGB or float formats that can be bound", area.format);
    VkFormatProperties properties{};
    vkGetPhysicalDeviceFormatProperties(hardware.handle, format, &properties);
    const VkFormatFeatureFlags abilities = properties.optimalTilingFeatures | properties.linearTilingFeatures;
    require(written || (abilities & VK_FORMAT_FEATURE_SAMPLED_IMAGE_BIT) != 0, "the device cannot sample VkFormat {}",
            area.format);
    require(!written || (abilities & VK_FORMAT_FEATURE_STORAGE_IMAGE_BIT) != 0,
            "the device cannot store to VkFormat {}; an sRGB image is written through a UNORM view", area.format);
    require(!written || area.layout == VK_IMAGE_LAYOUT_GENERAL, "an output image must be in the general layout");
}

device::Step with_images(device::Step step, std::span<const device::ImageBinding> images,
                         const PipelineFactory& pipelines) {
    std::vector<ImageSlot> slots;
    for (int slot = 0; slot < std::ssize(step.arguments); ++slot) {
        const device::Range& range = step.arguments[slot];
        const auto image = std::ranges::find(images, range.binding, &device::ImageBinding::binding);
        if (range.bytes > 0 && image != images.end()) slots.push_back({slot, image->width, range.written});
    }
    if (slots.empty()) return step;

    auto executable = std::make_shared<Executable>(executable_of(step));
    std::vector<Source> sources;
    for (const Dispatch& dispatch : executable->dispatches) sources.push_back(*dispatch.source);
    if (std::ranges::any_of(slots, &ImageSlot::written)) {
        sources = sources_for_writing(*executable, slots, pipelines.hardware());
    }
    executable->dispatches.clear();
    for (Source& source : sources) {
        std::ranges::copy_if(slots, std::back_inserter(source.images), [&](const ImageSlot& image) {
            return std::ranges::count(source.slots, image.slot, &kernel::SlotUse::slot) > 0;
        });
        executable->dispatches.push_back(pipelines.build(source));
    }
    step.executable = std::move(executable);
    return step;
}

}  // namespace ferrule::vulkan
