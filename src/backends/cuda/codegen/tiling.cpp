#include "backends/cuda/codegen/tiling.hpp"

#include <algorithm>
#include <numeric>

#include <fmt/core.h>

#include "backends/gpu/hooks.hpp"
#include "base/math.hpp"

namespace ferrule::cuda {
namespace {

using kernel::Contraction;

constexpr std::int64_t max_stages = 12;
constexpr std::int64_t barrier_bytes = 256;
/// Bounds the unrolled main loop.
constexpr std::int64_t max_multiplications_in_chunk = 400;

Halo lay_out_halo(const Contraction& problem, const Tiling& tiling) {
    const kernel::SpatialAxis& y = problem.spatial[0];
    const kernel::SpatialAxis& x = problem.spatial[1];
    const auto shaped = [&](std::int64_t across) {
        const std::int64_t down = tiling.slabs() / across;
        return Halo{across, ceil_div(y.output, 8 * down), ceil_div(x.output, 8 * across),
                    ((8 * down - 1) * y.stride) + y.span(), ((8 * across - 1) * x.stride) + x.span()};
    };
    const auto loaded = [](const Halo& halo) { return halo.tiles_down * halo.tiles_across * halo.height * halo.width; };
    Halo best = shaped(1);
    for (std::int64_t across = 2; across <= tiling.slabs(); across *= 2) {
        if (loaded(shaped(across)) <= loaded(best)) best = shaped(across);
    }
    best.line_pitch = round_up(best.width, x.stride);
    // Eight neighbouring threads write to as many planes as there are, and must meet different banks.
    const std::int64_t skew = tiling.chunk_runs % 8;
    best.plane_pitch = round_up((best.height * best.line_pitch * tiling.row_runs()) - skew, 8) + skew;
    return best;
}

void lay_out_input(const Contraction& problem, Geometry& g) {
    const Tiling& tiling = g.tiling;
    const std::int64_t taps = element_count(problem.window_extents());
    const std::int64_t runs = gpu::count_runs(problem, run_lanes) * (tiling.halo ? 1 : taps);
    g.chunks = ceil_div(runs, std::int64_t{tiling.chunk_runs} * tiling.parts);
    if (tiling.halo) {
        g.halo = lay_out_halo(problem, tiling);
        g.tiles = problem.batch * g.halo.tiles_down * g.halo.tiles_across;
        g.points = g.halo.height * g.halo.width;
        g.steps = ceil_div(taps * tiling.chunk_runs, 2);
        g.input_bytes = round_up(g.halo.plane_pitch * (tiling.chunk_runs / tiling.row_runs()) * 16,
                                 std::int64_t{128} * tiling.row_runs());
    } else {
        g.points = std::int64_t{tiling.slabs()} * 64;
        g.tiles = ceil_div(problem.rows(), g.points);
        g.steps = tiling.chunk_runs / 2;
        g.input_bytes = g.points * ceil_div(tiling.chunk_runs, 8) * 128;
    }
}

void lay_out_chain(const kernel::Chain& chain, Geometry& g) {
    g.tile_registers = g.tiling.sums();
    for (std::size_t layer = 1; layer < chain.size(); ++layer) {
        const int depth = chain_columns(chain, layer - 1);
        const int columns = chain_columns(chain, layer);
        g.chain_bytes += std::int64_t{2} * depth * columns;
        g.tile_registers = std::max(g.tile_registers, g.tiling.own_slabs * ((depth / 4) + (columns / 2)));
    }
}

/// Keeps the weights resident if that leaves a ring deep enough to hide the latency of memory.
bool lay_out_ring(const Chip& chip, Geometry& g) {
    // compute-sanitizer takes a left operand for 2 KiB in one piece, though a halo's overlapping rows may span only
    // half.
    const std::int64_t tail_bytes = std::max(barrier_bytes, 1024 - g.weight_bytes());
    const std::int64_t room =
        (chip.shared_bytes / g.tiling.blocks_at_once) - 1024 - tail_bytes - g.partial_bytes - g.chain_bytes;
    const std::int64_t positions = ceil_div(g.tiles, g.lanes) * g.chunks;
    const std::int64_t wanted = std::min(max_stages, positions);
    const std::int64_t streamed = std::min(wanted, room / (g.input_bytes + g.weight_bytes()));
    const std::int64_t resident = std::min(wanted, (room - (g.chunks * g.weight_bytes())) / g.input_bytes);
    g.resident = g.tiles > g.lanes && resident >= std::min<std::int64_t>(std::max<std::int64_t>(streamed, 2), 4);
    g.stages = g.resident ? resident : streamed;
    g.shared_bytes = (g.stages * g.input_bytes) + ((g.resident ? g.chunks : g.stages) * g.weight_bytes()) +
                     g.partial_bytes + g.chain_bytes + tail_bytes;
    return g.stages >= std::min<std::int64_t>(positions, 2);
}

}  // namespace

int Tiling::registers() const {
    return std::min(65536 / (threads() * blocks_at_once) / 8 * 8, 248);
}

int lanes_out(int columns) {
    return std::gcd(columns / 4, 8);
}

int chain_columns(const kernel::Chain& chain, std::size_t layer) {
    const std::int64_t channels = chain[layer].out_channels;
    return static_cast<int>(round_up(channels, channels <= 8 && layer + 1 == chain.size() ? 8 : 16));
}

int Tiling::row_runs() const {
    return halo ? std::gcd(chunk_runs, 8) : 8;
}

std::string to_string(const Tiling& t) {
    return fmt::format("{} {}x{}x{}, {}x{}+{} warpgroups, {} at once{}", t.halo ? "halo" : "rows", t.slabs() * 64,
                       t.columns, t.chunk_runs * run_lanes, t.teams, t.team_groups, t.loaders / 128, t.blocks_at_once,
                       t.parts > 1 ? fmt::format(", {} parts", t.parts) : "");
}

bool can_use_halo(const Contraction& problem) {
    if (problem.spatial.size() != 2 || element_count(problem.window_extents()) == 1) return false;
    // Sorting a line by x % stride keeps the taps in the order of their addresses only for these.
    const kernel::SpatialAxis& x = problem.spatial[1];
    return x.stride == 1 || (x.stride == 2 && x.dilation == 1);
}

std::optional<Geometry> lay_out(const kernel::Chain& chain, const Tiling& tiling, const Chip& chip) {
    constexpr int registers_besides_sums = 40;
    const Contraction& problem = chain.front();
    Geometry g{tiling};
    lay_out_input(problem, g);
    lay_out_chain(chain, g);
    g.column_sets = ceil_div(problem.out_channels, tiling.columns);
    const std::int64_t blocks_for_tile = problem.groups * g.column_sets * tiling.parts;
    const std::int64_t most_lanes =
        std::max<std::int64_t>(std::int64_t{chip.multiprocessors} * tiling.blocks_at_once / blocks_for_tile, 1);
    g.lanes = std::min(g.tiles, most_lanes);
    g.blocks = g.lanes * blocks_for_tile;
    if (tiling.parts > 1) {
        if (!chip.has_wgmma() || tiling.teams > 1 || g.lanes < g.tiles || chain.size() > 1) return std::nullopt;
        g.partial_bytes = round_up(4 * tiling.team_groups, tiling.parts) * std::int64_t{32} * tiling.sums() * 4;
    }
    const bool fits = g.tile_registers + registers_besides_sums <= tiling.registers() &&
                      g.steps * tiling.own_slabs <= max_multiplications_in_chunk &&
                      (tiling.teams == 1 || g.tiles > g.lanes) && lay_out_ring(chip, g);
    return fits ? std::optional(g) : std::nullopt;
}

}  // namespace ferrule::cuda
