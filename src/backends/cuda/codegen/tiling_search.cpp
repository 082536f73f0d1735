#include "backends/cuda/codegen/tiling_search.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "backends/gpu/hooks.hpp"
#include "base/math.hpp"

namespace ferrule::cuda {
namespace {

using kernel::Contraction;

constexpr std::size_t most_proposed = 10;

/// The widths that divide the channels into equal sets with little left over.
std::set<int> column_choices(const kernel::Chain& chain) {
    if (chain.size() > 1) return {chain_columns(chain, 0)};
    const std::int64_t channels = chain[0].out_channels;
    std::set<int> choices;
    for (const std::int64_t widest : {16, 32, 64, 128, 256}) {
        const std::int64_t even = ceil_div(channels, ceil_div(channels, widest));
        choices.insert(static_cast<int>(round_up(even, even <= 8 ? 8 : 16)));
    }
    return choices;
}

std::set<int> chunk_choices(const Contraction& problem, bool halo) {
    const std::int64_t runs = gpu::count_runs(problem, run_lanes);
    std::set<int> choices;
    if (halo) {
        for (const std::int64_t most : {2, 4, 8, 16}) {
            const std::int64_t even = ceil_div(runs, ceil_div(runs, most));
            choices.insert(static_cast<int>(even == 1 ? 1 : round_up(even, 2)));
        }
    } else {
        const std::int64_t all = runs * element_count(problem.window_extents());
        for (const std::int64_t most : {8, 16}) choices.insert(static_cast<int>(std::min(round_up(all, 2), most)));
    }
    return choices;
}

template <class Visit>
void for_each_tiling(const kernel::Chain& chain, Visit visit) {
    const Contraction& problem = chain[0];
    // Teams, warpgroups in a team, and slabs for a warpgroup.
    static constexpr std::array<std::array<int, 3>, 12> crews{{{1, 1, 1},
                                                               {1, 1, 2},
                                                               {1, 1, 4},
                                                               {2, 1, 1},
                                                               {2, 1, 2},
                                                               {2, 1, 4},
                                                               {1, 2, 1},
                                                               {1, 2, 2},
                                                               {2, 2, 1},
                                                               {2, 2, 2},
                                                               {3, 1, 2},
                                                               {4, 1, 1}}};
    // Blocks at once, and loaders in each.
    static constexpr std::array<std::array<int, 2>, 5> occupancies{{{1, 128}, {2, 128}, {3, 128}, {1, 256}, {2, 256}}};
    for (const bool halo : {false, true}) {
        if (halo && !can_use_halo(problem)) continue;
        for (const int columns : column_choices(chain)) {
            for (const int chunk_runs : chunk_choices(problem, halo)) {
                for (const auto& [teams, team_groups, own_slabs] : crews) {
                    // More than two teams pay only when each spends most of its time outside the main loop.
                    if (teams > 2 && chain.size() == 1) continue;
                    for (const int parts : {1, 2, 4, 8}) {
                        for (const auto& [at_once, loaders] : occupancies) {
                            visit(Tiling{halo, columns, teams, team_groups, own_slabs, chunk_runs, parts, at_once,
                                         loaders});
                        }
                    }
                }
            }
        }
    }
}

/// What a warpgroup spends on a tile after its main loop.
double hook_cycles(const kernel::Chain& chain, const Tiling& t) {
    double cycles = 0;
    for (std::size_t layer = 0; layer < chain.size(); ++layer) {
        const int columns = layer == 0 ? t.columns : chain_columns(chain, layer);
        const double for_sum =
            (6 + (4.0 * static_cast<double>(chain[layer].output.code.size()))) * (lanes_out(columns) < 8 ? 0.6 : 0.4);
        cycles += 200 + (t.own_slabs * columns * for_sum / 2);
    }
    return cycles;
}

/// Clock cycles on the busiest multiprocessor. Its tensor cores, its loaders and its path to the L2 cache work side by
/// side, and so does the store hook when another team or block is there to multiply meanwhile.
double estimate_cycles(const kernel::Chain& chain, const Geometry& g, const Chip& chip, double computed_share) {
    constexpr double latency = 900;
    const Contraction& problem = chain.back();
    const Tiling& t = g.tiling;
    const auto real = [](auto number) { return static_cast<double>(number); };
    const double sharers = real(ceil_div(g.blocks, chip.multiprocessors));
    const double together = std::min(sharers, real(t.blocks_at_once));
    // A cluster must fit in one part of the chip, so a grid of them that nearly fills it takes a second wave.
    const bool spills = t.parts > 2 && g.blocks * 8 > std::int64_t{7} * chip.multiprocessors * t.blocks_at_once;
    const double tiles = real(ceil_div(g.tiles, g.lanes));
    const double chunks = real(g.chunks);

    // A step is bound by the tensor cores, or for a narrow tile by reading its operands from shared memory.
    const double step = std::max(t.columns / 2.0, 16 + (t.columns / 4.0)) * (chip.has_wgmma() ? 1 : 2);
    const double multiply = chunks * ((real(g.steps * t.slabs()) * step) + 40);
    const double items = real(g.points * t.chunk_runs);
    const double streamed = g.resident ? 0 : real(g.weight_bytes());
    const double bandwidth =
        std::min(48.0, 28.0 * chip.multiprocessors / std::min(real(g.blocks), real(chip.multiprocessors)));
    const double outputs = t.slabs() * 64.0 * t.columns / t.parts;
    const double transfer =
        ((chunks * ((items * 16) + streamed)) + (outputs * real(slots_used(problem.output).size() > 2 ? 4 : 2))) /
        bandwidth;
    const double load = chunks * (60 + (items / t.loaders * ((t.halo ? 50 : 25) + (computed_share * latency / 3))));
    const double ring = chunks * latency / real(std::max<std::int64_t>(g.stages - 1, 1));
    const double hook = hook_cycles(chain, t);

    const double alone = std::max({(multiply + hook) / t.teams, load, tiles * chunks > real(g.stages) ? ring : 0});
    const double shared = together * std::max(multiply, transfer);
    const double tile = std::max(alone, shared) + (0.15 * std::min(alone, shared));
    const double start = latency + (g.resident ? chunks * real(g.weight_bytes()) / bandwidth / 2 : 0);
    const double end = (t.teams > 1 || together > 1 || multiply < transfer ? hook : 0) +
                       (t.parts > 1 ? 900 + (t.sums() * t.team_groups * 28.0) : 0);
    return std::max(std::ceil(sharers / together), spills ? 1.6 : 1) * (start + (tiles * tile) + end);
}

/// Tilings that differ only in small ways would waste the few places that there are for timing.
auto family_of(const Geometry& g) {
    const Tiling& t = g.tiling;
    return std::tuple(t.halo, t.columns, t.slabs(), t.parts, t.teams, t.loaders,
                      g.tiles > g.lanes ? t.blocks_at_once : 0);
}

}  // namespace

std::vector<RatedGeometry> search_tilings(const kernel::Chain& chain, const Chip& chip, double computed_share) {
    constexpr double launch_seconds = 1e-6;
    const double memory_seconds = gpu::least_traffic(chain[0]) / chip.memory_bytes_per_second;
    std::vector<RatedGeometry> all;
    for_each_tiling(chain, [&](const Tiling& tiling) {
        const std::optional<Geometry> geometry = lay_out(chain, tiling, chip);
        if (!geometry) return;
        const double chip_seconds = estimate_cycles(chain, *geometry, chip, computed_share) / chip.clock_hertz;
        all.push_back({*geometry, launch_seconds + std::max(chip_seconds, memory_seconds) +
                                      (0.1 * std::min(chip_seconds, memory_seconds))});
    });
    // Among equals the one with less shared memory comes first: the next kernel can then start beside it.
    std::ranges::stable_sort(
        all, {}, [](const RatedGeometry& rated) { return std::pair(rated.seconds, rated.geometry.shared_bytes); });
    std::vector<RatedGeometry> best;
    std::set<decltype(family_of({}))> families;
    for (const RatedGeometry& rated : all) {
        if (best.size() < most_proposed && families.insert(family_of(rated.geometry)).second) best.push_back(rated);
    }
    return best;
}

}  // namespace ferrule::cuda
