#pragma once

#include "ferrule/c/base.h"

#ifdef __cplusplus
extern "C" {
#endif

/// A processor with its memory and one queue of work. It closes, and waits for its work, with the last handle that
/// depends on it.
typedef struct ferrule_device ferrule_device;

typedef struct ferrule_device_options {
    size_t size;
    /// Threads that run CPU plans and compile kernels. By default, one for each core.
    size_t threads;
    /// Where compiled kernels and tuning results are kept, or "" to keep none. By default, in the user's cache folder.
    const char* cache_folder;
    /// Turns on slow checks, and takes what they find, with `user`, until the device closes. It may be called on
    /// several threads at once, and must not call Ferrule.
    void (*debug)(const char* message, void* user);
    void* user;
} ferrule_device_options;

/// Calls `visit`, on this thread, for every device and for each back end that has none. `detail` describes the hardware
/// or says why it is not usable. Opens each device, so it blocks.
FERRULE_API ferrule_status ferrule_list_devices(void (*visit)(const char* id, bool usable, const char* detail,
                                                              void* user),
                                                void* user);

/// Opens "cpu", "cuda[:N]", "vulkan[:N]" or "auto", which takes CUDA, else a hardware Vulkan device, else the CPU.
/// Blocks while drivers load.
FERRULE_API ferrule_status ferrule_device_open(const char* id, const ferrule_device_options* options,
                                               ferrule_device** device);
FERRULE_API void ferrule_device_destroy(ferrule_device* device);

/// Such as "cuda:0", for as long as the handle lives. Null for null.
FERRULE_API const char* ferrule_device_id(const ferrule_device* device);
/// Blocks until all submitted work has ended.
FERRULE_API ferrule_status ferrule_device_synchronize(const ferrule_device* device);

// The rest opens devices whose plans run on the application's memory. docs/embedding.md has the rules.

/// The CPU for an audio callback: its plans run on one thread, with no allocation, lock or system call. Blocks.
FERRULE_API ferrule_status ferrule_cpu_open_real_time(const ferrule_device_options* options, ferrule_device** device);

struct CUctx_st;
struct CUstream_st;

/// The context and the stream must outlive the device.
typedef struct ferrule_cuda_adoption {
    size_t size;
    /// By default, the calling thread's current context.
    struct CUctx_st* context;
    /// For loading weights, timing kernels and ordinary calls. By default Ferrule makes one.
    struct CUstream_st* stream;
    /// Any of the following.
    uint64_t flags;
} ferrule_cuda_adoption;
enum {
    FERRULE_CUDA_VENDOR_LIBRARIES = 1,  ///< Lets cuDNN and cuBLASLt compete, which allocate and lock as they launch.
};

/// A device in the application's CUDA context. Blocks.
FERRULE_API ferrule_status ferrule_cuda_adopt(const ferrule_cuda_adoption* adoption,
                                              const ferrule_device_options* options, ferrule_device** device);

struct VkInstance_T;
struct VkPhysicalDevice_T;
struct VkDevice_T;
struct VkDeviceCreateInfo;
struct VkSubmitInfo;

/// The structures that `ferrule_vulkan_enable_features` has put into the description of a device.
typedef struct ferrule_vulkan_features ferrule_vulkan_features;

/// Turns on all that Ferrule can use in the description of a device that is about to be made. Keep `features` for as
/// long as `info` is used. Blocks.
FERRULE_API ferrule_status ferrule_vulkan_enable_features(struct VkInstance_T* instance,
                                                          struct VkPhysicalDevice_T* physical_device,
                                                          struct VkDeviceCreateInfo* info,
                                                          ferrule_vulkan_features** features);
FERRULE_API void ferrule_vulkan_features_destroy(ferrule_vulkan_features* features);

/// The handles, `submit` and `user` must outlive the device.
typedef struct ferrule_vulkan_adoption {
    size_t size;
    struct VkInstance_T* instance;
    struct VkPhysicalDevice_T* physical_device;
    struct VkDevice_T* device;
    /// The family of `submit`'s queue, and of the command buffers that plans are recorded into.
    size_t queue_family;
    /// What the device was made from.
    const struct VkDeviceCreateInfo* create_info;
    /// Calls `vkQueueSubmit` at once, always for the same queue and under the application's lock, and gives its result.
    int32_t (*submit)(const struct VkSubmitInfo* work, void* user);
    void* user;
} ferrule_vulkan_adoption;

/// A device on the application's Vulkan device. Blocks.
FERRULE_API ferrule_status ferrule_vulkan_adopt(const ferrule_vulkan_adoption* adoption,
                                                const ferrule_device_options* options, ferrule_device** device);

#ifdef __cplusplus
}
#endif
