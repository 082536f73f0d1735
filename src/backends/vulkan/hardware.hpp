#pragma once

#include <optional>
#include <string>
#include <vector>

#include "backends/vulkan/instance.hpp"
#include "backends/vulkan/spirv.hpp"
#include "device/module.hpp"

namespace ferrule::vulkan {

/// One multiplication of cooperative matrices: f16 operands of `rows x depth` and `depth x columns`, summed in f32.
struct MatrixShape {
    int rows = 0;
    int columns = 0;
    int depth = 0;
    int subgroup_size = 0;
    /// The most in one group.
    std::int64_t max_subgroups = 0;
    /// True if a matrix of sums may also hold f16.
    bool holds_half_sums = false;
};

/// What a physical device can do, less whatever the test switches take away.
struct Hardware {
    VkInstance instance{};
    VkPhysicalDevice handle{};
    /// Its position among the instance's devices that this back end can use.
    int ordinal = 0;
    device::DeviceKind kind{};
    std::string name;
    std::string driver;
    /// Changes whenever the driver may compile a shader differently.
    std::string compiler_id;
    /// A requirement of this back end that the device does not meet, or nothing.
    std::string lacks;

    std::uint32_t queue_family = 0;
    /// The family that copies beside the work, and how many of its queues to open. With none, the work's is used.
    std::optional<std::uint32_t> copy_family;
    std::uint32_t copy_queues = 0;
    unsigned timestamp_bits = 0;
    double timestamp_seconds = 0;
    VkPhysicalDeviceMemoryProperties memory{};

    ShaderFeatures features;
    std::optional<MatrixShape> matrix;
    /// Why there is no `matrix`, and what to do about it.
    std::string why_no_matrix;
    bool binds_images = false;
    bool writes_images = false;

    int max_threads = 0;
    std::size_t max_shared_bytes = 0;
    std::int64_t max_groups = 0;
    std::size_t max_uniform_bytes = 0;
    std::size_t max_allocation_bytes = 0;
    /// In one shader.
    std::int64_t max_written_images = 0;
    /// The scalar operations that a slow device of this kind does well before a watchdog would end them.
    double max_submitted_work = 0;

    /// Rough figures for cost models: multiprocessors, and the cycles that each does in a second.
    int processors = 0;
    double clock = 0;

    double bytes_per_second() const { return 13 * processors * clock; }
    double launch_seconds() const { return 6000 / clock; }
};

/// The devices that this back end can use. Throws DeviceError, with the reasons, rather than give none.
std::vector<Hardware> find_hardware(VkInstance instance);

/// A device of the application's, with the queue family that it has chosen, if it has. Throws DeviceError if the device
/// cannot be used, and InvalidArgument if the arguments do not belong together.
Hardware examine_lent(VkInstance instance, VkPhysicalDevice handle, std::optional<std::uint32_t> queue_family);

}  // namespace ferrule::vulkan
