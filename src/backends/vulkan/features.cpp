#include "backends/vulkan/features.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <list>

#include "base/error.hpp"

namespace ferrule::vulkan {
namespace {

/// A flag in one kind of structure of a device's description.
struct Flag {
    VkStructureType type = VK_STRUCTURE_TYPE_MAX_ENUM;
    std::size_t structure_bytes = 0;
    std::size_t offset = 0;
};

/// A feature, an extension or both. Many features have a structure of their own and also a place in that of a Vulkan
/// version, and a chain may hold only one of the two.
struct Feature {
    const char* name = nullptr;
    Flag own{};
    Flag of_version{};
    const char* extension = nullptr;
};

// NOLINTBEGIN(*-macro-usage): only a macro can both spell and locate a member.
// clang-format off
#define FLAG(Structure, TYPE, member) \
    Flag{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##TYPE, sizeof(VkPhysicalDevice##Structure), \
         offsetof(VkPhysicalDevice##Structure, member)}
#define CORE(member) Feature{#member, FLAG(Features2, FEATURES_2, features.member)}
#define PROMOTED(member, Structure, TYPE, minor, extension) \
    Feature{#member, FLAG(Structure##Features, TYPE##_FEATURES, member), \
            FLAG(Vulkan1##minor##Features, VULKAN_1_##minor##_FEATURES, member), extension}
#define EXTENDED(member, Structure, TYPE, EXTENSION) \
    Feature{#member, FLAG(Structure, TYPE, member), {}, VK_##EXTENSION##_EXTENSION_NAME}
// clang-format on
// NOLINTEND(*-macro-usage)

constexpr std::array required{PROMOTED(bufferDeviceAddress, BufferDeviceAddress, BUFFER_DEVICE_ADDRESS, 2, nullptr),
                              PROMOTED(timelineSemaphore, TimelineSemaphore, TIMELINE_SEMAPHORE, 2, nullptr)};

/// Each optional feature but those of matrices, with the flag of `hardware` that depends on it.
std::vector<std::pair<Feature, bool*>> abilities_of(Hardware& hardware) {
    ShaderFeatures& shaders = hardware.features;
    return {
#ifdef VK_KHR_shader_bfloat16
        {EXTENDED(shaderBFloat16Type, ShaderBfloat16FeaturesKHR, SHADER_BFLOAT16_FEATURES_KHR, KHR_SHADER_BFLOAT16),
         &shaders.matrices_of_bf16},
        {EXTENDED(shaderBFloat16CooperativeMatrix, ShaderBfloat16FeaturesKHR, SHADER_BFLOAT16_FEATURES_KHR,
                  KHR_SHADER_BFLOAT16),
         &shaders.matrices_of_bf16},
#endif
        {CORE(shaderInt64), &shaders.int64},
        {CORE(shaderFloat64), &shaders.float64},
        {PROMOTED(shaderFloat16, ShaderFloat16Int8, SHADER_FLOAT16_INT8, 2, nullptr), &shaders.float16},
        {PROMOTED(storageBuffer8BitAccess, 8BitStorage, 8BIT_STORAGE, 2, nullptr), &shaders.storage8},
        {PROMOTED(storageBuffer16BitAccess, 16BitStorage, 16BIT_STORAGE, 1, nullptr), &shaders.storage16},
        {{.extension = VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME}, &hardware.binds_images},
        {CORE(shaderStorageImageWriteWithoutFormat), &hardware.writes_images}};
}

std::vector<Feature> matrix_features() {
    const char* const sizes = VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME;
    return {
#ifdef VK_KHR_cooperative_matrix
        EXTENDED(cooperativeMatrix, CooperativeMatrixFeaturesKHR, COOPERATIVE_MATRIX_FEATURES_KHR,
                 KHR_COOPERATIVE_MATRIX),
#endif
        PROMOTED(vulkanMemoryModel, VulkanMemoryModel, VULKAN_MEMORY_MODEL, 2, nullptr),
        PROMOTED(subgroupSizeControl, SubgroupSizeControl, SUBGROUP_SIZE_CONTROL, 3, sizes),
        PROMOTED(computeFullSubgroups, SubgroupSizeControl, SUBGROUP_SIZE_CONTROL, 3, sizes)};
}

VkBool32* flag_at(const void* structure, std::size_t offset) {
    return reinterpret_cast<VkBool32*>(static_cast<std::byte*>(const_cast<void*>(structure)) + offset);
}

/// Null if the description has no structure for the feature.
VkBool32* find_flag(const VkDeviceCreateInfo& info, const Feature& feature) {
    if (feature.own.type == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2 && info.pEnabledFeatures != nullptr) {
        return flag_at(info.pEnabledFeatures, feature.own.offset - offsetof(VkPhysicalDeviceFeatures2, features));
    }
    for (const auto* link = static_cast<const VkBaseInStructure*>(info.pNext); link != nullptr; link = link->pNext) {
        for (const Flag& flag : {feature.own, feature.of_version}) {
            if (link->sType == flag.type) return flag_at(link, flag.offset);
        }
    }
    return nullptr;
}

bool has_extension(const VkDeviceCreateInfo& info, std::string_view name) {
    return std::ranges::count(std::span(info.ppEnabledExtensionNames, info.enabledExtensionCount), name) > 0;
}

bool is_enabled(const VkDeviceCreateInfo& info, const Feature& feature) {
    if (feature.name == nullptr) return has_extension(info, feature.extension);
    const VkBool32* const flag = find_flag(info, feature);
    return flag != nullptr && *flag == VK_TRUE;
}

/// What amended descriptions point to. Nothing in it ever moves.
class Amendments {
public:
    void enable(VkDeviceCreateInfo& info, std::span<const Feature> features) {
        if (info.pEnabledFeatures != nullptr) info.pEnabledFeatures = &cores_.emplace_back(*info.pEnabledFeatures);
        std::vector<const char*>& names = extensions_.emplace_back(
            info.ppEnabledExtensionNames, info.ppEnabledExtensionNames + info.enabledExtensionCount);
        for (const Feature& feature : features) {
            if (feature.extension != nullptr && std::ranges::count(names, std::string_view(feature.extension)) == 0) {
                names.push_back(feature.extension);
            }
            if (feature.name == nullptr) continue;
            if (find_flag(info, feature) == nullptr) chain(info, add_structure(feature.own));
            *find_flag(info, feature) = VK_TRUE;
        }
        info.enabledExtensionCount = names.size();
        info.ppEnabledExtensionNames = names.data();
    }

private:
    VkBaseOutStructure& add_structure(const Flag& flag) {
        auto& head = *reinterpret_cast<VkBaseOutStructure*>(structures_.emplace_back(flag.structure_bytes).data());
        head.sType = flag.type;
        return head;
    }

    std::list<VkPhysicalDeviceFeatures> cores_;
    std::list<std::vector<const char*>> extensions_;
    std::list<std::vector<std::byte>> structures_;
};

std::vector<std::string> names_of(std::span<const Feature> features) {
    std::vector<std::string> names;
    for (const Feature& feature : features) {
        for (const char* const name : {feature.name, feature.extension}) {
            if (name != nullptr && std::ranges::count(names, name) == 0) names.emplace_back(name);
        }
    }
    return names;
}

}  // namespace

Features features_of(const Hardware& hardware) {
    std::vector<Feature> wanted = hardware.matrix ? matrix_features() : std::vector<Feature>{};
    Hardware copy = hardware;
    for (const auto& [feature, is_present] : abilities_of(copy)) {
        if (*is_present) wanted.push_back(feature);
    }
    std::vector<std::string> optional = names_of(wanted);
    wanted.insert(wanted.end(), required.begin(), required.end());
    return {names_of(required), std::move(optional),
            [wanted, room = std::make_shared<Amendments>()](VkDeviceCreateInfo& info) { room->enable(info, wanted); }};
}

void restrict_to(Hardware& hardware, const VkDeviceCreateInfo& info) {
    for (const Feature& feature : required) {
        require<DeviceError>(is_enabled(info, feature), "it was made without the feature {}; see `query_features`",
                             feature.name);
    }
    for (const auto& [feature, is_present] : abilities_of(hardware)) *is_present &= is_enabled(info, feature);
    const auto is_on = [&](const Feature& feature) { return is_enabled(info, feature); };
    if (hardware.matrix && !(hardware.features.float16 && std::ranges::all_of(matrix_features(), is_on))) {
        hardware.matrix.reset();
        hardware.why_no_matrix = "the application made the device without their features";
    }
}

}  // namespace ferrule::vulkan
