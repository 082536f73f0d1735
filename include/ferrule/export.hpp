#pragma once

/// Marks what the shared library exports. Everything else is hidden.
#if defined(_WIN32)
#if defined(FERRULE_BUILDING)
#define FERRULE_API __declspec(dllexport)
#else
#define FERRULE_API __declspec(dllimport)
#endif
#else
#define FERRULE_API __attribute__((visibility("default")))
#endif
