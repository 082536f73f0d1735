#pragma once

#include <memory>
#include <string>
#include <string_view>

#include <cuda.h>

#include "base/error.hpp"

namespace ferrule::cuda {

/// Throws DeviceError or OutOfMemory, saying what was being done.
inline void check(CUresult result, std::string_view action) {
    if (result == CUDA_SUCCESS) return;
    // The driver gives null for a code that it does not know.
    const char* text = nullptr;
    cuGetErrorString(result, &text);
    const std::string reason = text != nullptr ? text : fmt::format("CUresult {}", static_cast<int>(result));
    if (result == CUDA_ERROR_OUT_OF_MEMORY) fail<OutOfMemory>("CUDA could not {}: {}", action, reason);
    fail<DeviceError>("CUDA could not {}: {}", action, reason);
}

template <auto Destroy>
struct Destroyer {
    void operator()(auto handle) const { Destroy(handle); }
};

/// Owns an opaque handle of a C library.
template <class Handle, auto Destroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<Destroy>>;

/// Makes a context current, and afterwards restores the application's.
class Current {
public:
    explicit Current(CUcontext context) : pushed_(cuCtxPushCurrent(context) == CUDA_SUCCESS) {}
    Current(const Current&) = delete;
    Current& operator=(const Current&) = delete;
    ~Current() {
        if (pushed_) cuCtxPopCurrent(nullptr);
    }

private:
    bool pushed_;
};

}  // namespace ferrule::cuda
