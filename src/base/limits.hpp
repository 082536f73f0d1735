#pragma once

#include <cstddef>
#include <cstdint>

// Sizes above anything real, past which a request is refused before it can take the application's memory or time.
// docs/faults.md states them.

namespace ferrule::limits {

inline constexpr std::uint64_t file_bytes = std::uint64_t{1} << 40U;
inline constexpr std::int64_t picture_pixels = std::int64_t{1} << 28U;
/// The numbers that are read from each row of a table. A fit's memory grows with their square.
inline constexpr std::size_t table_columns = 4096;
/// In an ONNX model, with each function written out wherever it is called.
inline constexpr std::int64_t model_nodes = 1'000'000;
/// Primitives in one graph, with its loops unrolled.
inline constexpr std::size_t graph_nodes = std::size_t{1} << 22U;
/// Of graphs and functions within each other.
inline constexpr int nesting = 64;
/// A kernel's axes are the bits of a word.
inline constexpr std::size_t rank = 63;
/// In any value, also one that is never stored.
inline constexpr std::int64_t elements = std::int64_t{1} << 40U;
/// In a formula for an extent: the names in all its terms once they are multiplied out, and how deep its divisions,
/// minima and maxima lie within each other.
inline constexpr std::size_t extent_factors = 1 << 16;
inline constexpr int extent_depth = 4096;
/// What the host works through to find one constant. A larger one is left to the device.
inline constexpr std::int64_t folded_elements = std::int64_t{1} << 25U;
/// What the device works through for a plan's constants while it is compiled, and how much more for each byte of the
/// constants that the graph holds. So a large model may merge or convert its weights, but a small one is soon done.
inline constexpr double constant_operations = 0x1p37;
inline constexpr double constant_operations_per_byte = 4096;
/// Of a loop that one plan holds.
inline constexpr std::int64_t unrolled_steps = 1 << 16;
/// Of a loop that the host runs.
inline constexpr std::int64_t loop_steps = 1 << 20;

}  // namespace ferrule::limits
