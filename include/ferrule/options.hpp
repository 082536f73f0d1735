#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace ferrule {

/// The least precision in which convolutions and matrix products may take their operands, and in which the tensors
/// between them may be stored. Sums and elementwise arithmetic are always f32 or wider, f64 is never narrowed, and the
/// types of inputs and outputs never change. A device that gains nothing from a precision uses a wider one.
enum class Precision : std::uint8_t {
    graph,  ///< the types that the graph states
    f32,    ///< f32, also where the graph states a half type
    tf32,   ///< f32 tensors, whose products may be rounded to 10 bits of mantissa
    f16,
    bf16,
};

struct CompileOptions {
    Precision precision = Precision::graph;
    /// Chooses kernels by the cost model alone, without timing them, so that every process makes the same plan.
    bool reproducible = false;
    /// Providers to use wherever one of them can do the work. By default all compete. See `DeviceInfo::providers`.
    std::vector<std::string> preferred_providers{};
    /// Providers that are neither loaded nor used.
    std::vector<std::string> disabled_providers{};
    /// For a network that needs some extents to be multiples of a number, such as `{{"height", 16}, {"width", 16}}`.
    /// Inputs are padded at the end of those axes by repeating their edge, and outputs are cropped in proportion.
    std::map<std::string, std::int64_t> pad_to_multiple{};
    /// The most bytes of temporary memory that a plan may use, vendor libraries' workspaces included, or 0 for no
    /// limit. Inputs, outputs and weights do not count. Compiling throws OverBudget if no plan fits.
    std::uint64_t memory_budget = 0;
    /// Nodes whose operands and results `precision` does not narrow. An imported node has its name in the model, or
    /// else that of its first output. One that was built in C++ has its operator's, such as "conv". See
    /// `find_departure`.
    std::vector<std::string> f32_nodes{};
};

}  // namespace ferrule
