#pragma once

#include "ferrule/export.hpp"

/// The version of these headers. The build and the Python package read it from here.
#define FERRULE_VERSION "0.1.0"

#ifdef __cplusplus
extern "C" {
#endif

/// The version of the library that is loaded, such as "0.1.0".
FERRULE_API const char* ferrule_version(void);

#ifdef __cplusplus
}
#endif
