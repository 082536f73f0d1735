#pragma once

#include "ferrule/c/base.h"

#ifdef __cplusplus
extern "C" {
#endif

/// A way to end long calls early: loading, compiling, and loops that the host runs. Work that a device has been given
/// runs to its end.
typedef struct ferrule_cancellation ferrule_cancellation;

FERRULE_API ferrule_status ferrule_cancellation_create(ferrule_cancellation** cancellation);
/// No thread may still be watching it.
FERRULE_API void ferrule_cancellation_destroy(ferrule_cancellation* cancellation);

/// Calls `work`, and gives its status. Soon after the cancellation is requested, the long calls that `work` makes on
/// this thread fail with `FERRULE_ERROR_CANCELLED`.
FERRULE_API ferrule_status ferrule_cancellation_watch(const ferrule_cancellation* cancellation,
                                                      ferrule_status (*work)(void* user), void* user);
/// Cannot be taken back. It never blocks, takes null, and may be called from a signal handler.
FERRULE_API void ferrule_cancellation_request(ferrule_cancellation* cancellation);

#ifdef __cplusplus
}
#endif
