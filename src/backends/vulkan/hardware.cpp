#include "backends/vulkan/hardware.hpp"

#include <algorithm>
#include <utility>

#include "backends/vulkan/switches.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace ferrule::vulkan {
namespace {

using device::DeviceKind;

/// Asks a physical device for one structure at a time.
class Inquiry {
public:
    explicit Inquiry(VkPhysicalDevice handle)
        : handle_(handle), extensions_(list_of<VkExtensionProperties>([&](auto... list) {
              check(vkEnumerateDeviceExtensionProperties(handle, nullptr, list...), "listing extensions");
          })) {}

    bool has(std::string_view extension) const {
        return std::ranges::any_of(extensions_, [&](const auto& entry) { return entry.extensionName == extension; });
    }

    template <class Features>
    Features features(VkStructureType type) const {
        Features answer{type};
        VkPhysicalDeviceFeatures2 head{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &answer};
        vkGetPhysicalDeviceFeatures2(handle_, &head);
        return answer;
    }

    template <class Properties>
    Properties properties(VkStructureType type) const {
        Properties answer{type};
        VkPhysicalDeviceProperties2 head{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &answer};
        vkGetPhysicalDeviceProperties2(handle_, &head);
        return answer;
    }

    auto features11() const {
        return features<VkPhysicalDeviceVulkan11Features>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES);
    }
    auto features12() const {
        return features<VkPhysicalDeviceVulkan12Features>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES);
    }
    auto properties11() const {
        return properties<VkPhysicalDeviceVulkan11Properties>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES);
    }
    auto properties12() const {
        return properties<VkPhysicalDeviceVulkan12Properties>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES);
    }

private:
    VkPhysicalDevice handle_;
    std::vector<VkExtensionProperties> extensions_;
};

DeviceKind kind_of(VkPhysicalDeviceType type) {
    if (type == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU) return DeviceKind::discrete_gpu;
    return type == VK_PHYSICAL_DEVICE_TYPE_CPU ? DeviceKind::software_gpu : DeviceKind::integrated_gpu;
}

std::vector<VkQueueFamilyProperties> list_families(VkPhysicalDevice handle) {
    return list_of<VkQueueFamilyProperties>(
        [&](auto... list) { vkGetPhysicalDeviceQueueFamilyProperties(handle, list...); });
}

bool is_usable(const VkQueueFamilyProperties& family) {
    return (family.queueFlags & VK_QUEUE_COMPUTE_BIT) != 0 && family.timestampValidBits > 0;
}

bool can_draw(const VkQueueFamilyProperties& family) {
    return (family.queueFlags & VK_QUEUE_GRAPHICS_BIT) != 0;
}

void find_queue(Hardware& hardware) {
    const std::vector families = list_families(hardware.handle);
    // On a queue that can also draw, NVIDIA's multiprocessors run fewer groups at once.
    auto family = std::ranges::find_if(families, [](const VkQueueFamilyProperties& other) {
        return is_usable(other) && can_draw(other) == is_on(Switch::graphics_queue);
    });
    if (family == families.end()) family = std::ranges::find_if(families, is_usable);
    if (family == families.end()) {
        hardware.lacks = "a compute queue with timestamps";
        return;
    }
    hardware.queue_family = family - families.begin();
    hardware.timestamp_bits = family->timestampValidBits;

    // A family that can do nothing else stands for the device's copy engines.
    const auto copier = std::ranges::find_if(families, [&](const VkQueueFamilyProperties& other) {
        return (other.queueFlags & ~VkQueueFlags{VK_QUEUE_SPARSE_BINDING_BIT}) == VK_QUEUE_TRANSFER_BIT &&
               other.timestampValidBits == family->timestampValidBits;
    });
    if (copier != families.end()) {
        hardware.copy_family = copier - families.begin();
        hardware.copy_queues = std::min(copier->queueCount, 2U);
    } else if (is_on(Switch::copy_lanes)) {
        hardware.copy_family = hardware.queue_family;
    }
}

ShaderFeatures find_features(VkPhysicalDevice handle, const Inquiry& inquiry) {
    VkPhysicalDeviceFeatures core{};
    vkGetPhysicalDeviceFeatures(handle, &core);
    const auto floats = inquiry.properties12();
    // Where widths cannot be set apart, halves keep the device's defaults, and are rounded by integer arithmetic.
    const auto is_apart = [](VkShaderFloatControlsIndependence independence) {
        return independence == VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL;
    };
    return {.int64 = core.shaderInt64 && !is_on(Switch::no_int64),
            .float16 = inquiry.features12().shaderFloat16 && !is_on(Switch::no_float16),
            .float64 = core.shaderFloat64 && !is_on(Switch::no_float64),
            .storage8 = inquiry.features12().storageBuffer8BitAccess && !is_on(Switch::no_narrow_storage),
            .storage16 = inquiry.features11().storageBuffer16BitAccess && !is_on(Switch::no_narrow_storage),
            .keeps_nan16 = floats.shaderSignedZeroInfNanPreserveFloat16 == VK_TRUE,
            .keeps_nan32 = floats.shaderSignedZeroInfNanPreserveFloat32 == VK_TRUE,
            .keeps_nan64 = floats.shaderSignedZeroInfNanPreserveFloat64 == VK_TRUE,
            .keeps_subnormal16 = floats.shaderDenormPreserveFloat16 && is_apart(floats.denormBehaviorIndependence),
            .rounds_to_even16 = floats.shaderRoundingModeRTEFloat16 && is_apart(floats.roundingModeIndependence),
            .ignores_branch_on_uniform_load = floats.driverID == VK_DRIVER_ID_MESA_LLVMPIPE};
}

#ifdef VK_KHR_cooperative_matrix
struct Subgroups {
    int size;
    std::int64_t most_in_group;
};

/// The device's subgroups, if a pipeline can insist on full ones of its usual size.
std::optional<Subgroups> fixed_subgroups(const Inquiry& inquiry) {
    if (!inquiry.has(VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME)) return std::nullopt;
    const auto features = inquiry.features<VkPhysicalDeviceSubgroupSizeControlFeatures>(
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES);
    const auto sizes = inquiry.properties<VkPhysicalDeviceSubgroupSizeControlProperties>(
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES);
    const bool in_compute = (sizes.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT) != 0;
    if (!features.subgroupSizeControl || !features.computeFullSubgroups || !in_compute) return std::nullopt;
    return Subgroups{static_cast<int>(inquiry.properties11().subgroupSize), sizes.maxComputeWorkgroupSubgroups};
}

std::vector<VkCooperativeMatrixPropertiesKHR> list_matrix_shapes(const Hardware& hardware) {
    // volk may be older than the extension.
    const auto get_shapes = reinterpret_cast<PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR>(
        vkGetInstanceProcAddr(hardware.instance, "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR"));
    return list_of([&](auto... list) { check(get_shapes(hardware.handle, list...), "listing matrix shapes"); },
                   VkCooperativeMatrixPropertiesKHR{VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR});
}

bool sums_in_f32(const VkCooperativeMatrixPropertiesKHR& entry, VkComponentTypeKHR operands) {
    return entry.AType == operands && entry.BType == operands && entry.CType == VK_COMPONENT_TYPE_FLOAT32_KHR &&
           entry.ResultType == entry.CType && entry.scope == VK_SCOPE_SUBGROUP_KHR;
}

std::optional<MatrixShape> find_matrix_shape(const Hardware& hardware, const Inquiry& inquiry) {
    const std::optional<Subgroups> subgroups = fixed_subgroups(inquiry);
    const auto features = inquiry.features<VkPhysicalDeviceCooperativeMatrixFeaturesKHR>(
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR);
    if (!subgroups || !features.cooperativeMatrix || !inquiry.features12().vulkanMemoryModel) return std::nullopt;
    std::optional<MatrixShape> best;
    const auto volume = [](const MatrixShape& shape) { return shape.rows * shape.columns * shape.depth; };
    const std::vector entries = list_matrix_shapes(hardware);
    for (const VkCooperativeMatrixPropertiesKHR& entry : entries) {
        const auto has_half_sums = [&](const VkCooperativeMatrixPropertiesKHR& other) {
            return other.MSize == entry.MSize && other.NSize == entry.NSize && other.scope == entry.scope &&
                   other.CType == VK_COMPONENT_TYPE_FLOAT16_KHR;
        };
        const MatrixShape shape{static_cast<int>(entry.MSize), static_cast<int>(entry.NSize),
                                static_cast<int>(entry.KSize), subgroups->size,
                                subgroups->most_in_group,      std::ranges::any_of(entries, has_half_sums)};
        const bool suits =
            sums_in_f32(entry, VK_COMPONENT_TYPE_FLOAT16_KHR) && shape.columns % 8 == 0 && shape.depth % 8 == 0;
        if (suits && (!best || volume(shape) > volume(*best))) best = shape;
    }
    return best;
}
constexpr bool headers_have_matrices = true;
#else
std::optional<MatrixShape> find_matrix_shape(const Hardware& /*hardware*/, const Inquiry& /*inquiry*/) {
    return std::nullopt;
}
constexpr bool headers_have_matrices = false;
#endif

#ifdef VK_KHR_shader_bfloat16
bool takes_bf16(const Hardware& hardware, const MatrixShape& shape, const Inquiry& inquiry) {
    if (!compiles_bf16() || !inquiry.has(VK_KHR_SHADER_BFLOAT16_EXTENSION_NAME)) return false;
    const auto features = inquiry.features<VkPhysicalDeviceShaderBfloat16FeaturesKHR>(
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_BFLOAT16_FEATURES_KHR);
    const auto is_twin = [&](const VkCooperativeMatrixPropertiesKHR& entry) {
        return sums_in_f32(entry, VK_COMPONENT_TYPE_BFLOAT16_KHR) && std::cmp_equal(entry.MSize, shape.rows) &&
               std::cmp_equal(entry.NSize, shape.columns) && std::cmp_equal(entry.KSize, shape.depth);
    };
    return features.shaderBFloat16Type && features.shaderBFloat16CooperativeMatrix &&
           std::ranges::any_of(list_matrix_shapes(hardware), is_twin);
}
#else
bool takes_bf16(const Hardware& /*hardware*/, const MatrixShape& /*shape*/, const Inquiry& /*inquiry*/) {
    return false;
}
#endif

void find_matrix(Hardware& hardware, const Inquiry& inquiry) {
    if (!inquiry.has("VK_KHR_cooperative_matrix") || !hardware.features.float16 ||
        is_on(Switch::no_cooperative_matrix)) {
        hardware.why_no_matrix = "the driver offers no VK_KHR_cooperative_matrix on f16";
    } else if (!headers_have_matrices || !compiles_cooperative_matrices()) {
        hardware.why_no_matrix =
            "this build's glslang or Vulkan headers predate them; to turn them on, run "
            "`./dev --new-vulkan build`, or build with glslang 13 and headers 1.3.255 or later";
    } else {
        hardware.matrix = find_matrix_shape(hardware, inquiry);
        if (!hardware.matrix) hardware.why_no_matrix = "the driver's cooperative matrices do not sum f16 into f32";
        hardware.features.matrices_of_bf16 = hardware.matrix && takes_bf16(hardware, *hardware.matrix, inquiry);
    }
}

int count_processors(DeviceKind kind, const Inquiry& inquiry) {
    if (inquiry.has(VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME)) {
        const auto nvidia = inquiry.properties<VkPhysicalDeviceShaderSMBuiltinsPropertiesNV>(
            VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV);
        return static_cast<int>(nvidia.shaderSMCount);
    }
    if (inquiry.has(VK_AMD_SHADER_CORE_PROPERTIES_2_EXTENSION_NAME)) {
        const auto amd = inquiry.properties<VkPhysicalDeviceShaderCoreProperties2AMD>(
            VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_2_AMD);
        return static_cast<int>(amd.activeComputeUnitCount);
    }
    return kind == DeviceKind::discrete_gpu ? 32 : 4;
}

void find_limits(Hardware& hardware, const VkPhysicalDeviceLimits& limits, const Inquiry& inquiry) {
    hardware.max_threads =
        static_cast<int>(std::min(limits.maxComputeWorkGroupInvocations, limits.maxComputeWorkGroupSize[0]));
    hardware.max_shared_bytes = limits.maxComputeSharedMemorySize;
    hardware.max_groups = limits.maxComputeWorkGroupCount[0];
    hardware.max_uniform_bytes = limits.maxUniformBufferRange;
    hardware.max_written_images = limits.maxPerStageDescriptorStorageImages;
    hardware.max_allocation_bytes = inquiry.properties11().maxMemoryAllocationSize;
    if (inquiry.has(VK_KHR_MAINTENANCE_4_EXTENSION_NAME)) {
        const auto buffers = inquiry.properties<VkPhysicalDeviceMaintenance4Properties>(
            VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES);
        hardware.max_allocation_bytes = std::min<std::size_t>(hardware.max_allocation_bytes, buffers.maxBufferSize);
    }
    hardware.max_submitted_work = hardware.processors * (hardware.kind == DeviceKind::discrete_gpu ? 4e9 : 1e9);
    if (!is_on(Switch::minimum_limits)) return;
    hardware.max_threads = 128;
    hardware.max_shared_bytes = 16384;
    hardware.max_groups = 65535;
    hardware.max_uniform_bytes = 16384;
    hardware.max_written_images = 4;
    hardware.max_allocation_bytes = std::size_t{1} << 30U;
    hardware.max_submitted_work = 1e8;
}

Hardware examine(VkInstance instance, VkPhysicalDevice handle) {
    VkPhysicalDeviceProperties properties{};
    vkGetPhysicalDeviceProperties(handle, &properties);
    Hardware hardware{
        .instance = instance, .handle = handle, .kind = kind_of(properties.deviceType), .name = properties.deviceName};
    if (properties.apiVersion < VK_API_VERSION_1_2) {
        hardware.lacks = "Vulkan 1.2";
        return hardware;
    }
    const Inquiry inquiry(handle);
    if (!inquiry.features12().bufferDeviceAddress) hardware.lacks = "the feature bufferDeviceAddress";
    const auto driver = inquiry.properties12();
    hardware.driver = fmt::format("{} {}", driver.driverName, driver.driverInfo);
    hardware.compiler_id = fmt::format("{} {} {} {}", properties.vendorID, properties.deviceID,
                                       properties.driverVersion, join(properties.pipelineCacheUUID, "."));
    hardware.timestamp_seconds = 1e-9 * properties.limits.timestampPeriod;
    vkGetPhysicalDeviceMemoryProperties(handle, &hardware.memory);
    hardware.features = find_features(handle, inquiry);
    hardware.binds_images = inquiry.has(VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME);
    VkPhysicalDeviceFeatures core{};
    vkGetPhysicalDeviceFeatures(handle, &core);
    hardware.writes_images = core.shaderStorageImageWriteWithoutFormat == VK_TRUE;
    hardware.processors = count_processors(hardware.kind, inquiry);
    hardware.clock = hardware.kind == DeviceKind::software_gpu ? 1e7 : 1.6e9;
    find_queue(hardware);
    find_matrix(hardware, inquiry);
    find_limits(hardware, properties.limits, inquiry);
    return hardware;
}

std::vector<VkPhysicalDevice> list_devices(VkInstance instance) {
    return list_of<VkPhysicalDevice>(
        [&](auto... list) { check(vkEnumeratePhysicalDevices(instance, list...), "listing devices"); });
}

}  // namespace

std::vector<Hardware> find_hardware(VkInstance instance) {
    std::vector<Hardware> usable;
    std::vector<std::string> reasons;
    for (VkPhysicalDevice const handle : list_devices(instance)) {
        Hardware hardware = examine(instance, handle);
        hardware.ordinal = static_cast<int>(usable.size());
        if (hardware.lacks.empty()) {
            usable.push_back(std::move(hardware));
        } else {
            reasons.push_back(fmt::format("{} lacks {}", hardware.name, hardware.lacks));
        }
    }
    require<DeviceError>(!usable.empty(), "{}",
                         reasons.empty() ? "no Vulkan driver has a device" : join(reasons, "; "));
    return usable;
}

Hardware examine_lent(VkInstance instance, VkPhysicalDevice handle, std::optional<std::uint32_t> queue_family) {
    require(instance != VK_NULL_HANDLE, "the Vulkan instance is null");
    load_functions(instance);
    require(std::ranges::count(list_devices(instance), handle) > 0, "the physical device is not one of the instance's");
    Hardware hardware = examine(instance, handle);
    require<DeviceError>(hardware.lacks.empty(), "{} lacks {}", hardware.name, hardware.lacks);
    const std::vector<Hardware> usable = find_hardware(instance);
    hardware.ordinal = std::ranges::find(usable, handle, &Hardware::handle)->ordinal;
    const std::vector families = list_families(handle);
    hardware.queue_family = queue_family.value_or(hardware.queue_family);
    require(hardware.queue_family < families.size() && is_usable(families[hardware.queue_family]),
            "{} has no queue family {} with compute and timestamps", hardware.name, hardware.queue_family);
    hardware.timestamp_bits = families[hardware.queue_family].timestampValidBits;
    // The application lends one queue.
    hardware.copy_family.reset();
    hardware.copy_queues = 0;
    return hardware;
}

}  // namespace ferrule::vulkan
