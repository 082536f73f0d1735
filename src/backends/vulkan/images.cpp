#include "backends/vulkan/images.hpp"

#include <array>

#include "backends/gpu/lanes.hpp"
#include "backends/vulkan/generate.hpp"
#include "backends/vulkan/glsl.hpp"
#include "backends/vulkan/table.hpp"
#include "base/error.hpp"
#include "base/math.hpp"
#include "embedded/image.glsl.hpp"
#include "kernel/builder.hpp"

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

std::vector<ImageSlot> image_slots(const device::Step& step, std::span<const device::ImageBinding> images) {
    std::vector<ImageSlot> slots;
    for (int slot = 0; slot < std::ssize(step.arguments); ++slot) {
        const device::Range& range = step.arguments[slot];
        const auto image = std::ranges::find(images, range.binding, &device::ImageBinding::binding);
        if (range.bytes > 0 && image != images.end()) slots.push_back({slot, image->width, range.written});
    }
    return slots;
}

bool stores_whole_pixels(std::span<const Source> sources, int slot) {
    return std::ranges::none_of(sources, [&](const Source& source) { return has_short_store(source.text, slot); });
}

/// A step's shaders. A plain map that would store a part of a pixel is given a whole one for each thread.
std::vector<Source> sources_of(const device::Step& step, std::span<const ImageSlot> images, const Hardware& hardware) {
    const Executable& executable = executable_of(step);
    std::vector<Source> sources;
    for (const Dispatch& dispatch : executable.dispatches) sources.push_back(*dispatch.source);
    const auto is_whole = [&](const ImageSlot& image) { return stores_whole_pixels(sources, image.slot); };
    if (std::ranges::all_of(images, is_whole) || !executable.map || executable.map->rank() == 0) return sources;
    return generate(gpu::widen(*executable.map, executable.map->rank() - 1, 4), hardware).sources;
}

std::shared_ptr<Executable> build(Executable executable, std::vector<Source> sources, std::span<const ImageSlot> images,
                                  const PipelineFactory& pipelines) {
    executable.dispatches.clear();
    for (Source& source : sources) {
        std::ranges::copy_if(images, std::back_inserter(source.images), [&](const ImageSlot& image) {
            return std::ranges::count(source.slots, image.slot, &kernel::SlotUse::slot) > 0;
        });
        executable.dispatches.push_back(pipelines.build(source));
    }
    return std::make_shared<Executable>(std::move(executable));
}

/// True if the steps only write the image, each thread a whole pixel, or only read it.
bool is_direct(std::span<const device::Step> steps, const device::ImageBinding& image,
               std::span<const device::ImageBinding> all, const Hardware& hardware) {
    bool is_read = false;
    bool is_written = false;
    for (const device::Step& step : steps) {
        for (const ImageSlot& use : image_slots(step, {&image, 1})) {
            (use.written ? is_written : is_read) = true;
            if (use.written && !stores_whole_pixels(sources_of(step, image_slots(step, all), hardware), use.slot))
                return false;
        }
    }
    return !(is_read && is_written);
}

/// A step that copies a tensor in a buffer to an image.
device::Step copy_to_image(const device::Range& source, const device::ImageBinding& image,
                           const PipelineFactory& pipelines) {
    kernel::Builder copy({static_cast<std::int64_t>(source.bytes / 16)});
    for (int i = 0; i < 4; ++i) copy.store(1, f32, (copy.axis(0) * 4) + i, copy.load(0, f32, (copy.axis(0) * 4) + i));
    const ImageSlot slot{1, image.width, true};
    return {build({}, generate(std::move(copy).finish(), pipelines.hardware()).sources, {&slot, 1}, pipelines),
            {source, {image.binding, 0, source.bytes, true}},
            {}};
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

ImageSteps with_images(std::vector<device::Step> steps, std::span<const device::ImageBinding> images,
                       const PipelineFactory& pipelines) {
    ImageSteps result;
    std::vector<device::Step> copies;
    for (const device::ImageBinding& image : images) {
        if (is_direct(steps, image, images, pipelines.hardware())) continue;
        const device::Range staged{staging_binding, result.staging_bytes,
                                   static_cast<std::size_t>(16 * image.height * image.width)};
        result.staging_bytes += round_up(staged.bytes, device::alignment);
        for (device::Step& step : steps) {
            for (const ImageSlot& use : image_slots(step, {&image, 1})) {
                step.arguments[use.slot].binding = staged.binding;
                step.arguments[use.slot].offset = staged.offset;
            }
        }
        copies.push_back(copy_to_image(staged, image, pipelines));
    }
    for (device::Step& step : steps) {
        const std::vector<ImageSlot> slots = image_slots(step, images);
        if (slots.empty()) continue;
        step.executable = build(executable_of(step), sources_of(step, slots, pipelines.hardware()), slots, pipelines);
    }
    result.steps = std::move(steps);
    result.steps.insert(result.steps.end(), copies.begin(), copies.end());
    return result;
}

}  // namespace ferrule::vulkan
