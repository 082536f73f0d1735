#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "ferrule/export.hpp"

#ifdef __cplusplus
extern "C" {
#endif

/// A later version may add failures, so treat all but `FERRULE_OK` as one.
typedef int32_t ferrule_status;
enum {
    FERRULE_OK = 0,
    FERRULE_ERROR_OTHER = 1,             ///< None of the following.
    FERRULE_ERROR_INVALID_ARGUMENT = 2,  ///< A shape, type, option or order of calls that cannot be right.
    FERRULE_ERROR_FILE = 3,              ///< A file or model that is missing, malformed or cannot be written.
    FERRULE_ERROR_UNSUPPORTED = 4,       ///< A valid request that this library or device cannot carry out.
    FERRULE_ERROR_OVER_BUDGET = 5,       ///< No plan fits `memory_budget`.
    FERRULE_ERROR_DEVICE = 6,            ///< A device that is absent, or a driver that failed.
    FERRULE_ERROR_OUT_OF_MEMORY = 7,     ///< On the host or on a device, which stays usable.
    FERRULE_ERROR_CANCELLED = 8,         ///< On request. Whatever the call was given stays usable.
};

/// Why this thread's last failed call failed, naming the file, node or input at fault; at first "". It is valid until
/// the thread's next failure.
FERRULE_API const char* ferrule_last_error(void);

/// The type of a tensor's elements. A boolean, and each type after `FERRULE_F64`, takes one byte.
typedef int32_t ferrule_dtype;
enum {
    FERRULE_BOOLEAN = 1,
    FERRULE_I8 = 2,
    FERRULE_U8 = 3,
    FERRULE_I16 = 4,
    FERRULE_U16 = 5,
    FERRULE_I32 = 6,
    FERRULE_U32 = 7,
    FERRULE_I64 = 8,
    FERRULE_U64 = 9,
    FERRULE_F16 = 10,
    FERRULE_BF16 = 11,
    FERRULE_F32 = 12,
    FERRULE_F64 = 13,
    FERRULE_F8E4M3FN = 14,
    FERRULE_F8E4M3FNUZ = 15,
    FERRULE_F8E5M2 = 16,
    FERRULE_F8E5M2FNUZ = 17,
    FERRULE_F8E8M0 = 18,
    FERRULE_F4E2M1 = 19,
    FERRULE_I4 = 20,
    FERRULE_U4 = 21,
    FERRULE_I2 = 22,
    FERRULE_U2 = 23,
};

/// A timeout that never ends.
#define FERRULE_FOREVER UINT64_MAX

/// A number for each axis of the input or output that has a name.
typedef struct ferrule_named_shape {
    const char* name;
    const int64_t* extents;
    size_t rank;
} ferrule_named_shape;

/// A number for an extent that the graph leaves open under a name.
typedef struct ferrule_named_extent {
    const char* name;
    int64_t extent;
} ferrule_named_extent;

#ifdef __cplusplus
}
#endif
