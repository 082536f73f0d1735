#pragma once

#include "ferrule/c/device.h"

#ifdef __cplusplus
extern "C" {
#endif

/// Elements in row-major order, which move between the host and devices by themselves, and only when they must.
typedef struct ferrule_tensor ferrule_tensor;

/// A tensor on the host with a copy of `bytes` of `elements`, which must fill it, or of zeros if they are null.
FERRULE_API ferrule_status ferrule_tensor_create(ferrule_dtype dtype, const int64_t* shape, size_t rank,
                                                 const void* elements, size_t bytes, ferrule_tensor** tensor);
/// A tensor of zeros that has no memory on the host until the host accesses it. Does not block.
FERRULE_API ferrule_status ferrule_tensor_create_on_device(const ferrule_device* device, ferrule_dtype dtype,
                                                           const int64_t* shape, size_t rank, ferrule_tensor** tensor);
/// Work that has been submitted keeps the memory that it uses.
FERRULE_API void ferrule_tensor_destroy(ferrule_tensor* tensor);

// These give 0 or null for null. The shape lasts as long as the handle.
FERRULE_API ferrule_dtype ferrule_tensor_dtype(const ferrule_tensor* tensor);
FERRULE_API size_t ferrule_tensor_rank(const ferrule_tensor* tensor);
FERRULE_API const int64_t* ferrule_tensor_shape(const ferrule_tensor* tensor);
FERRULE_API size_t ferrule_tensor_bytes(const ferrule_tensor* tensor);

/// Copies all elements out, which must take just `bytes`. Blocks until they are computed.
FERRULE_API ferrule_status ferrule_tensor_read(const ferrule_tensor* tensor, void* elements, size_t bytes);
/// Replaces all elements. Earlier calls still see the old ones, so it may block.
FERRULE_API ferrule_status ferrule_tensor_write(ferrule_tensor* tensor, const void* elements, size_t bytes);
/// Blocks until the last call that writes to the tensor has ended, or for `nanoseconds`. `done`, unless it is null,
/// says which.
FERRULE_API ferrule_status ferrule_tensor_wait(const ferrule_tensor* tensor, uint64_t nanoseconds, bool* done);

/// A tensor's elements on the host, with no copy. Until it is destroyed no call may write to the tensor or, unless the
/// access only reads, take it at all.
typedef struct ferrule_access ferrule_access;

typedef int32_t ferrule_intent;
enum {
    FERRULE_INTENT_READ = 0,
    FERRULE_INTENT_WRITE = 1,      ///< Reads too.
    FERRULE_INTENT_OVERWRITE = 2,  ///< The caller sets every element, so the old ones are not fetched.
};

/// Blocks as reading or writing does.
FERRULE_API ferrule_status ferrule_tensor_access(const ferrule_tensor* tensor, ferrule_intent intent,
                                                 ferrule_access** access);
/// The first element. Null for null.
FERRULE_API void* ferrule_access_elements(const ferrule_access* access);
FERRULE_API void ferrule_access_destroy(ferrule_access* access);

typedef int32_t ferrule_image_layout;
enum { FERRULE_LAYOUT_NCHW = 0, FERRULE_LAYOUT_NHWC = 1 };

typedef int32_t ferrule_channel_order;
enum { FERRULE_CHANNELS_RGB = 0, FERRULE_CHANNELS_BGR = 1, FERRULE_CHANNELS_GREY = 2 };

typedef int32_t ferrule_transfer_curve;
enum { FERRULE_TRANSFER_SRGB = 0, FERRULE_TRANSFER_LINEAR = 1 };

/// How a picture's pixels map to a tensor's elements. A colour `c` in [0, 1], on the transfer curve, becomes
/// `(low + c * (high - low) - mean) / deviation`.
typedef struct ferrule_image_format {
    size_t size;
    ferrule_image_layout layout;
    ferrule_channel_order channels;
    ferrule_transfer_curve transfer;
    /// By default f32.
    ferrule_dtype dtype;
    /// Any of the following.
    uint64_t flags;
    /// Low and high. By default 0 and 1, or for integers 0 and 255.
    const float* range;
    /// Three each. By default 0 and 1.
    const float* mean;
    const float* deviation;
} ferrule_image_format;
enum {
    FERRULE_IMAGE_ALPHA = 1,  ///< The tensor has a last channel of opacity.
};

/// Reads a PNG or JPEG file as a batch of one: by default f32, 1 x 3 x height x width, RGB in [0, 1]. Blocks.
FERRULE_API ferrule_status ferrule_load_image(const char* path, const ferrule_image_format* format,
                                              ferrule_tensor** image);
/// Writes a batch of one as PNG or JPEG, by the path's extension, clamped and rounded to 8 bits. Blocks.
FERRULE_API ferrule_status ferrule_save_image(const char* path, const ferrule_tensor* image,
                                              const ferrule_image_format* format);

#ifdef __cplusplus
}
#endif
