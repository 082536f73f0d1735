#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "backends/cuda/codegen/template_text.hpp"
#include "backends/cuda/codegen/templates.hpp"
#include "backends/gpu/hooks.hpp"
#include "base/math.hpp"
#include "embedded/plain_gemm.cuh.hpp"

namespace ferrule::cuda {
namespace {

using kernel::Contraction;
using kernel::Kernel;

constexpr int quad = 4;
constexpr int chunk_quads = 4;

/// kernels/plain_gemm.cuh explains the terms.
struct Tile {
    std::int64_t rows;
    std::int64_t columns;
    int squares_down;
    int squares_across;

    int threads() const {
        return static_cast<int>(rows * columns / (std::int64_t{16} * squares_down * squares_across));
    }
    std::int64_t column_sets(const Contraction& problem) const { return ceil_div(problem.out_channels, columns); }
    std::int64_t blocks(const Contraction& problem) const {
        return ceil_div(problem.rows(), rows) * column_sets(problem) * problem.groups;
    }
};

constexpr std::array<Tile, 6> plain_tiles{
    {{128, 128, 2, 2}, {128, 64, 2, 1}, {128, 32, 2, 1}, {64, 64, 1, 1}, {128, 16, 1, 1}, {32, 32, 1, 1}}};

std::int64_t count_chunks(const Contraction& problem) {
    return ceil_div(gpu::count_runs(problem, quad) * element_count(problem.window_extents()), chunk_quads);
}

bool fits_static_shared_memory(const Tile& tile, DType type) {
    return 2 * (tile.rows + 4 + tile.columns) * chunk_quads * quad * size_of(type) <= 49152;
}

double estimate(const Contraction& problem, const Tile& tile, const Chip& chip) {
    const double products_for_cycle =
        (problem.operand_type == f32 ? 50.0 : 20.0) + (10.0 * tile.squares_down * tile.squares_across);
    const auto products =
        static_cast<double>(ceil_div(tile.blocks(problem), chip.multiprocessors) * tile.rows * tile.columns * 16);
    constexpr double latency = 700;
    const double cycles = static_cast<double>(count_chunks(problem)) * std::max(latency, products / products_for_cycle);
    return 2e-6 + std::max(cycles / chip.clock_hertz, gpu::least_traffic(problem) / chip.memory_bytes_per_second);
}

/// [group][column set][depth][column].
Kernel pack(const Contraction& problem, const Tile& tile) {
    const Shape extents{problem.groups, tile.column_sets(problem), count_chunks(problem) * chunk_quads, quad,
                        tile.columns};
    kernel::Builder builder(extents);
    const kernel::Coordinates at = builder.axes();
    const kernel::Id weight =
        gpu::load_row_weight(builder, problem, at[0], (at[1] * tile.columns) + at[4], at[2], quad, at[3]);
    builder.store(problem.packed_slot, problem.operand_type, flatten(at, extents), weight);
    return std::move(builder).finish();
}

KernelSource write(const Contraction& problem, const Tile& tile) {
    const std::int64_t chunks = count_chunks(problem);
    const Kernel input = gpu::row_input(problem, quad, round_up(problem.rows(), tile.rows), chunks * chunk_quads);
    const Kernel output = gpu::row_output(problem, quad);
    TemplateText text(problem, {input, output});
    text.add_constants({{"kTileRows", tile.rows},
                        {"kColumns", tile.columns},
                        {"kSquaresDown", tile.squares_down},
                        {"kSquaresAcross", tile.squares_across}});
    text.add_constants(
        {{"kRows", problem.rows()}, {"kGroups", problem.groups}, {"kColumnSets", tile.column_sets(problem)}});
    text.add_constants({{"kChunks", chunks}, {"kOutputRuns", output.extents.back()}});
    text.add_hook("InputHook", input);
    text.add_hook("OutputHook", output);
    text.add_tile_test(output, {1, tile.rows, tile.columns / quad});
    text.add(embedded::plain_gemm_cuh);
    KernelSource source = std::move(text).finish(tile.blocks(problem), tile.threads());
    source.parts = source.blocks;
    return source;
}

}  // namespace

std::vector<Draft> draft_plain_gemm(const Contraction& original, const Chip& chip) {
    const auto problem = std::make_shared<const Contraction>(original);
    std::vector<Draft> drafts;
    for (const Tile& tile : plain_tiles) {
        if (!fits_static_shared_memory(tile, problem->operand_type)) continue;
        drafts.push_back({fmt::format("plain {}x{}", tile.rows, tile.columns), estimate(*problem, tile, chip),
                          pack(*problem, tile), [=] { return write(*problem, tile); }});
    }
    std::ranges::stable_sort(drafts, {}, &Draft::estimated_seconds);
    drafts.resize(3);
    return drafts;
}

}  // namespace ferrule::cuda
