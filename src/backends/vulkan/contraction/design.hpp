#pragma once

#include <functional>

#include "backends/vulkan/pipeline.hpp"
#include "kernel/contraction.hpp"

namespace ferrule::vulkan {

using Problem = std::shared_ptr<const kernel::Contraction>;

/// What one thread group of a template takes. Times are in cycles of one multiprocessor.
struct Load {
    std::int64_t groups = 0;
    int threads = 0;
    /// For each thread.
    std::int64_t registers = 0;
    std::size_t shared_bytes = 0;
    /// How long it keeps each of three units busy. They work side by side.
    double arithmetic_cycles = 0;
    double shared_cycles = 0;
    double fetched_bytes = 0;
    /// From its start to its end, with the multiprocessor to itself.
    double latency_cycles = 0;
};

/// A template with its parameters chosen for one problem.
struct Design {
    /// The template and the size of its tile, which is all that many designs differ little in.
    std::string shape;
    std::string details;
    Load load;
    /// The elements of the packed weights.
    std::int64_t packed_elements = 0;
    std::function<kernel::Kernel()> packing;
    std::function<Source()> source;
};

/// These give every design that suits the problem's form, whether or not it fits the device. The last two need operands
/// of a type that its matrices take.
std::vector<Design> design_tiled(const Problem& problem);
std::vector<Design> design_cooperative(const Problem& problem, const MatrixShape& fragment);
std::vector<Design> design_chain(const kernel::Chain& chain, const MatrixShape& fragment);

/// The cycles that a trip to the last cache or to memory takes on a busy device.
inline constexpr double fetch_cycles = 700;

}  // namespace ferrule::vulkan
