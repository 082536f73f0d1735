#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/disk_cache.hpp"
#include "device/backend.hpp"

namespace ferrule {
class ThreadPool;
}

namespace ferrule::compiler {

/// The name that generated kernels have as a provider.
inline constexpr std::string_view generated = "generated";

struct NamedProvider {
    std::string name;
    device::Provider* provider = nullptr;
};

/// For each layer of a program, the ways in which its earlier plans packed the weights.
using Precedents = std::map<std::string, std::set<std::string>>;

/// By the name of an input or output.
using PortStrides = std::map<std::string, Shape>;

/// Everything outside the graph that a plan depends on.
struct Target {
    device::Backend& backend;
    std::vector<NamedProvider> providers;
    const DiskCache& cache;
    ThreadPool& workers;
    const CompileOptions& options;
    /// Read and added to, if there are any.
    Precedents* precedents = nullptr;
    /// Times nothing: precedents, which there must be, and the cost model decide.
    bool hasty = false;
    /// In a bounded plan: inputs and outputs are dense at each call's own shapes, and have no room beyond those.
    bool packs_ports = false;
    /// They take the place of those that these inputs and outputs would have.
    PortStrides strides{};
    /// A convolution with a larger tensor is split, since vendor libraries count elements in 32 bits.
    std::int64_t most_elements = (std::int64_t{1} << 31) - 1;
};

/// True if `takes` holds for one of the preferred providers or, where none is preferred, for any.
bool is_taken(const Target& target, const std::function<bool(device::Provider&)>& takes);

/// Where an input's elements lie in its binding, counted in elements. No stride is negative.
struct InputLayout {
    Shape shape;
    Shape strides;
    std::int64_t offset = 0;

    friend bool operator==(const InputLayout&, const InputLayout&) = default;
};

}  // namespace ferrule::compiler
