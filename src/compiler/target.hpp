#pragma once

#include <string>
#include <vector>

#include "base/disk_cache.hpp"
#include "device/backend.hpp"

namespace ferrule::compiler {

struct NamedProvider {
    std::string name;
    device::Provider* provider = nullptr;
};

/// Everything outside the graph that a plan depends on.
struct Target {
    device::Backend& backend;
    std::vector<NamedProvider> providers;
    const DiskCache& cache;
    int threads = 1;
    const CompileOptions& options;
};

/// Where an input's elements lie in its binding, counted in elements. No stride is negative.
struct InputLayout {
    Shape shape;
    Shape strides;
    std::int64_t offset = 0;

    friend bool operator==(const InputLayout&, const InputLayout&) = default;
};

}  // namespace ferrule::compiler
