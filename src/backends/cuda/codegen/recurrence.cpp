#include "kernel/recurrence.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "backends/cuda/codegen/template_text.hpp"
#include "backends/cuda/codegen/templates.hpp"
#include "base/math.hpp"
#include "embedded/async.cuh.hpp"
#include "embedded/recurrence.cuh.hpp"
#include "kernel/builder.hpp"

namespace ferrule::cuda {
namespace {

using kernel::Recurrence;

/// kernels/recurrence.cuh explains the terms.
struct Spread {
    Spread(const Recurrence& layer, int cluster_blocks, int unit_split)
        : blocks(cluster_blocks),
          split(unit_split),
          block_units(round_up(ceil_div(layer.units, blocks), 32 / split)),
          quads(ceil_div(layer.units, 4 * split)),
          state_quads(std::max(quads * split, ceil_div(blocks * block_units, 4))),
          held_quads(std::min(quads, spare_registers() / (4 * std::int64_t{layer.gates}))),
          spilled_bytes((quads - held_quads) * layer.gates * threads() * 4 *
                        static_cast<std::int64_t>(size_of(layer.weight_type))) {}

    std::int64_t threads() const { return block_units * split; }
    /// The hooks and the sums take the others.
    std::int64_t spare_registers() const { return std::min<std::int64_t>(65536 / round_up(threads(), 128), 248) - 56; }

    int blocks;
    int split;
    std::int64_t block_units;
    std::int64_t quads;
    std::int64_t state_quads;
    std::int64_t held_quads;
    std::int64_t spilled_bytes;
};

double step_cycles(const Recurrence& layer, const Spread& spread, const Chip& chip) {
    const auto products =
        static_cast<double>(std::max<std::int64_t>(spread.threads(), 256) * spread.quads * layer.gates);
    const double cycles = 400 + (spread.blocks > 1 ? 300 : 0) + (30 * std::log2(spread.split)) + (products / 24) +
                          (static_cast<double>(spread.spilled_bytes) / 100);
    // A cluster must lie in one part of the chip, so not all multiprocessors get a block.
    return cycles * static_cast<double>(ceil_div(layer.batch * spread.blocks, chip.multiprocessors * 7 / 8));
}

/// The best first. A step that is slower than these does better as a matrix product of its own, on tensor cores.
std::vector<Spread> find_spreads(const Recurrence& layer, const Chip& chip) {
    constexpr double max_step_cycles = 6000;
    constexpr int max_hook_values = 8;
    std::vector<Spread> spreads;
    for (int blocks = 1; blocks <= (chip.architecture >= 90 ? 8 : 1); blocks *= 2) {
        for (int split = 1; split <= 32; split *= 2) {
            const Spread spread(layer, blocks, split);
            if (spread.threads() <= 512 && spread.held_quads > 0 && layer.gates + layer.states <= max_hook_values &&
                spread.spilled_bytes + (32 * spread.state_quads) + 2048 <= chip.shared_bytes &&
                step_cycles(layer, spread, chip) <= max_step_cycles) {
                spreads.push_back(spread);
            }
        }
    }
    std::ranges::stable_sort(spreads, {}, [&](const Spread& spread) { return step_cycles(layer, spread, chip); });
    return spreads;
}

kernel::Kernel pack(const Recurrence& problem, const Spread& spread) {
    const Shape extents{spread.blocks, spread.quads, problem.gates, spread.block_units, spread.split, 4};
    kernel::Builder builder(extents);
    const kernel::Coordinates at = builder.axes();
    const kernel::Index unit = (at[0] * spread.block_units) + at[3];
    const kernel::Index term = (((at[1] * spread.split) + at[4]) * 4) + at[5];
    builder.store(problem.packed_slot, problem.weight_type, flatten(at, extents),
                  load_weight(builder, problem, (at[2] * problem.units) + unit, term,
                              kernel::Guard::less(unit, problem.units) && kernel::Guard::less(term, problem.units)));
    return std::move(builder).finish();
}

KernelSource write(const Recurrence& problem, const Spread& spread) {
    TemplateText text(problem.packed_slot, problem.weight_type, {problem.start, problem.cell});
    text.add_constants(
        {{"kSteps", problem.steps}, {"kUnits", problem.units}, {"kGates", problem.gates}, {"kStates", problem.states}});
    text.add_constants({{"kBlocks", spread.blocks}, {"kBlockUnits", spread.block_units}, {"kSplit", spread.split}});
    text.add_constants(
        {{"kQuads", spread.quads}, {"kHeldQuads", spread.held_quads}, {"kStateQuads", spread.state_quads}});
    text.add_hook("StartHook", problem.start);
    text.add_hook("CellHook", problem.cell);
    text.add(embedded::async_cuh);
    text.add(embedded::recurrence_cuh);
    KernelSource source = std::move(text).finish(problem.batch * spread.blocks, static_cast<int>(spread.threads()));
    source.shared_bytes = spread.spilled_bytes;
    source.cluster_blocks = spread.blocks;
    return source;
}

}  // namespace

std::vector<Draft> draft_recurrence(const Recurrence& original, const Chip& chip) {
    constexpr std::size_t max_drafts = 4;
    const auto problem = std::make_shared<const Recurrence>(original);
    std::vector<Draft> drafts;
    for (const Spread& spread : find_spreads(original, chip)) {
        if (drafts.size() == max_drafts) break;
        drafts.push_back({fmt::format("persistent, {} blocks, {} threads a unit", spread.blocks, spread.split),
                          static_cast<double>(original.steps) * step_cycles(original, spread, chip) / chip.clock_hertz,
                          pack(original, spread), [=] { return write(*problem, spread); }});
    }
    return drafts;
}

}  // namespace ferrule::cuda
