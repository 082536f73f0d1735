#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "backends/cuda/codegen/packing.hpp"
#include "backends/cuda/codegen/template_text.hpp"
#include "backends/cuda/codegen/templates.hpp"
#include "backends/cuda/codegen/tiling_search.hpp"
#include "backends/gpu/block.hpp"
#include "backends/gpu/hooks.hpp"
#include "backends/gpu/runs.hpp"
#include "base/math.hpp"
#include "base/text.hpp"
#include "embedded/async.cuh.hpp"
#include "embedded/epilogue.cuh.hpp"
#include "embedded/halo_tile.cuh.hpp"
#include "embedded/loader.cuh.hpp"
#include "embedded/mma_sync.cuh.hpp"
#include "embedded/ring.cuh.hpp"
#include "embedded/row_tile.cuh.hpp"
#include "embedded/tensor_core.cuh.hpp"
#include "embedded/warp_product.cuh.hpp"
#include "embedded/wgmma.cuh.hpp"

namespace ferrule::cuda {
namespace {

using kernel::Chain;
using kernel::Contraction;
using kernel::Kernel;

/// Load hooks [first, last).
struct HookRange {
    std::size_t first = 0;
    std::size_t last = 0;
};

/// Which load hooks are copied and which computed. Each kind is one range, so one of them starts at the first hook.
struct InputSplit {
    HookRange copied;
    HookRange computed;
};

InputSplit split_inputs(const Contraction& problem) {
    const Shape extents = problem.input_extents();
    const Shape positions(extents.begin() + 1, extents.end() - 1);
    const auto is_copy = [&](std::size_t i) {
        const Kernel hook =
            gpu::image_input(problem, run_lanes, positions, gpu::count_runs(problem, run_lanes), i, i + 1);
        return match_copy(hook, problem.operand_type).has_value();
    };
    const std::size_t count = problem.inputs.size();
    std::size_t prefix = 0;
    while (prefix < count && is_copy(prefix)) ++prefix;
    if (prefix > 0) return {{0, prefix}, {prefix, count}};
    std::size_t suffix = count;
    while (suffix > 1 && is_copy(suffix - 1)) --suffix;
    return {{suffix, count}, {0, suffix}};
}

/// The input's two hooks, and the runs that each serves.
struct InputHooks {
    Kernel copied;
    Kernel computed;
    std::pair<std::int64_t, std::int64_t> copied_runs{};
    std::pair<std::int64_t, std::int64_t> computed_runs{};
};

InputHooks halo_hooks(const Contraction& problem, const Geometry& g, const InputSplit& split) {
    const Halo& halo = g.halo;
    const std::int64_t slabs_down = g.tiling.slabs() / halo.slabs_across;
    const Shape positions{((halo.tiles_down - 1) * slabs_down * 8 * problem.spatial[0].stride) + halo.height,
                          ((halo.tiles_across - 1) * halo.slabs_across * 8 * problem.spatial[1].stride) + halo.width};
    Shape boundaries = gpu::run_boundaries(problem, run_lanes);
    boundaries.back() = g.all_runs();
    const auto hook = [&](HookRange range) {
        return gpu::image_input(problem, run_lanes, positions, g.all_runs(), range.first, range.last);
    };
    const auto runs = [&](HookRange range) { return std::pair(boundaries[range.first], boundaries[range.last]); };
    return {hook(split.copied), hook(split.computed), runs(split.copied), runs(split.computed)};
}

/// Gathered rows mix all hooks in every chunk, so they are either all copied or all computed.
InputHooks row_hooks(const Contraction& problem, const Geometry& g) {
    const Kernel hook = gpu::row_input(problem, run_lanes, g.tiles * g.points, g.all_runs());
    InputHooks hooks{hook, hook};
    (match_copy(hook, problem.operand_type) ? hooks.copied_runs : hooks.computed_runs).second = g.all_runs();
    return hooks;
}

/// How many calls of a hook can have their loads in flight within a budget of registers.
std::int64_t batch_size(const Kernel& hook, std::int64_t registers) {
    std::int64_t for_each_call = 0;
    const kernel::AxisSet point_axes = (kernel::AxisSet{1} << (hook.rank() - 1)) - 2;
    for (const gpu::Run& run : gpu::find_load_runs(hook)) {
        const kernel::Instruction& load = hook.code[run[0]];
        // What does not depend on the point, such as a bias, is loaded once for at least two calls.
        for_each_call += ceil_div(std::ssize(run) * static_cast<std::int64_t>(size_of(load.type)),
                                  (load.axes & point_axes) != 0 ? 4 : 8);
    }
    return std::clamp<std::int64_t>(registers / std::max<std::int64_t>(for_each_call, 1) / 2 * 2, 2, 16);
}

/// With its left operand in shared memory, or in four registers.
std::string print_wgmma(int columns, bool from_registers) {
    const std::size_t count = columns / 2;
    const std::vector<std::string> names = gpu::numbered("%", count + 5);
    const std::string left = from_registers ? "{" + join(std::span(names).last(4), ", ") + "}" : names[count + 1];
    return fmt::format(
        "inline void wgmma(float (&sums)[{0}], {1} left, uint64_t right) {{\n"
        "asm volatile(\"wgmma.mma_async.sync.aligned.m64n{2}k16.f32.\" ELEMENT \".\" ELEMENT \" {{{3}}}, {4}, %{0}, 1, "
        "1, 1, {5};\"\n"
        ": {6} : \"l\"(right), {7});\n}}",
        count, from_registers ? "const uint*" : "uint64_t", columns, join(std::span(names).first(count), ", "), left,
        from_registers ? "0" : "0, 0", join(gpu::numbered("\"+f\"(sums[", count, "])"), ", "),
        from_registers ? join(gpu::numbered("\"r\"(left[", 4, "])"), ", ") : "\"l\"(left)");
}

int columns_of(const Chain& chain, const Tiling& tiling, std::size_t layer) {
    return layer == 0 ? tiling.columns : chain_columns(chain, layer);
}

void add_multiplier(TemplateText& text, const Chain& chain, const Tiling& tiling, const Chip& chip) {
    if (!chip.has_wgmma()) {
        text.add(embedded::warp_product_cuh);
        text.add(embedded::mma_sync_cuh);
        return;
    }
    std::set<std::string> instructions;
    for (std::size_t layer = 0; layer < chain.size(); ++layer)
        instructions.insert(print_wgmma(columns_of(chain, tiling, layer), layer > 0));
    text.add(join(instructions, "\n"));
    text.add(embedded::wgmma_cuh);
}

Kernel output_hook(Contraction layer, int columns, bool halo) {
    if (!layer.output.results.empty()) layer = gpu::padded_link(std::move(layer), columns);
    return halo ? gpu::image_output(layer, lanes_out(columns)) : gpu::row_output(layer, lanes_out(columns));
}

/// `Layer<n>` describes the store hook of each contraction in the chain.
void add_layers(TemplateText& text, const Chain& chain, const Geometry& g, std::span<const Kernel> hooks) {
    text.add_constants({{"kLayers", chain.size()}, {"kChainBytes", g.chain_bytes}});
    text.add("template <int> struct Layer;");
    std::int64_t weights_at = 0;
    for (std::size_t layer = 0; layer < chain.size(); ++layer) {
        const int columns = columns_of(chain, g.tiling, layer);
        text.add(fmt::format("template <> struct Layer<{}> {{", layer));
        text.add_constants({{"kColumns", columns}, {"kLanesOut", lanes_out(columns)}, {"kWeightsAt", weights_at}});
        text.add_constants({{"kRuns", hooks[layer].extents.back()},
                            {"kBatch", batch_size(hooks[layer], g.tiling.registers() - g.tile_registers - 32)}});
        text.add_hook("Hook", hooks[layer]);
        text.add("};");
        if (layer > 0) weights_at += std::int64_t{2} * columns * columns_of(chain, g.tiling, layer - 1);
    }
}

void add_tile(TemplateText& text, const Contraction& problem, const Geometry& g) {
    if (!g.tiling.halo) {
        text.add_constants({{"kRows", problem.rows()}});
        text.add(embedded::row_tile_cuh);
        return;
    }
    const kernel::SpatialAxis& y = problem.spatial[0];
    const kernel::SpatialAxis& x = problem.spatial[1];
    text.add_constants(
        {{"kOutputHeight", y.output}, {"kWindowHeight", y.window}, {"kStrideY", y.stride}, {"kDilationY", y.dilation}});
    text.add_constants(
        {{"kOutputWidth", x.output}, {"kWindowWidth", x.window}, {"kStrideX", x.stride}, {"kDilationX", x.dilation}});
    text.add_constants({{"kSlabsAcross", g.halo.slabs_across},
                        {"kTilesDown", g.halo.tiles_down},
                        {"kTilesAcross", g.halo.tiles_across}});
    text.add_constants({{"kHaloHeight", g.halo.height}, {"kHaloWidth", g.halo.width}});
    text.add_constants({{"kLinePitch", g.halo.line_pitch}, {"kPlanePitch", g.halo.plane_pitch}});
    text.add(embedded::halo_tile_cuh);
}

/// The size of a tile in the space of the last layer's store hook.
Shape output_tile(const Chain& chain, const Geometry& g) {
    const int columns = columns_of(chain, g.tiling, chain.size() - 1);
    const int runs = columns / lanes_out(columns);
    if (!g.tiling.halo) return {1, g.points, runs};
    return {1, 1, g.tiling.slabs() / g.halo.slabs_across * 8, g.halo.slabs_across * 8, runs};
}

void add_geometry(TemplateText& text, const Contraction& problem, const Geometry& g) {
    const Tiling& t = g.tiling;
    text.add_constants(
        {{"kColumns", t.columns}, {"kSlabs", t.slabs()}, {"kTeams", t.teams}, {"kTeamGroups", t.team_groups}});
    text.add_constants({{"kLoaders", t.loaders}, {"kBlocksAtOnce", t.blocks_at_once}});
    text.add_constants(
        {{"kGroups", problem.groups}, {"kColumnSets", g.column_sets}, {"kTiles", g.tiles}, {"kLanes", g.lanes}});
    text.add_constants({{"kParts", t.parts}, {"kChunks", g.chunks}, {"kChunkRuns", t.chunk_runs}, {"kSteps", g.steps}});
    text.add_constants({{"kStages", g.stages}, {"kInputBytes", g.input_bytes}, {"kPartialBytes", g.partial_bytes}});
    text.add_constants({{"kRowRuns", t.row_runs()},
                        {"kAllRuns", g.all_runs()},
                        {"kResident", g.resident},
                        {"kConstantWeights", problem.constant_weights}});
}

KernelSource write(const Chain& chain, const Geometry& g, const InputSplit& split, const Chip& chip) {
    const Contraction& problem = chain[0];
    const Tiling& t = g.tiling;
    const InputHooks input = t.halo ? halo_hooks(problem, g, split) : row_hooks(problem, g);
    std::vector<Kernel> hooks{input.copied, input.computed};
    for (std::size_t layer = 0; layer < chain.size(); ++layer)
        hooks.push_back(output_hook(chain[layer], columns_of(chain, t, layer), t.halo));
    TemplateText text(problem, hooks);
    add_geometry(text, problem, g);
    text.add_constants({{"kCopiedBegin", input.copied_runs.first}, {"kCopiedEnd", input.copied_runs.second}});
    text.add_constants({{"kComputedBegin", input.computed_runs.first}, {"kComputedEnd", input.computed_runs.second}});
    text.add_constants({{"kInputBatch", batch_size(input.computed, t.registers() / 2)}});
    text.add_locator(match_copy(input.copied, problem.operand_type).value_or(std::vector<CopySource>{}));
    text.add_hook("InputHook", input.computed);
    add_layers(text, chain, g, std::span(hooks).last(chain.size()));
    text.add_tile_test(hooks.back(), output_tile(chain, g));

    text.add(embedded::async_cuh);
    text.add(embedded::ring_cuh);
    add_tile(text, problem, g);
    add_multiplier(text, chain, t, chip);
    for (const auto part : {embedded::loader_cuh, embedded::epilogue_cuh, embedded::tensor_core_cuh}) text.add(part);

    KernelSource source = std::move(text).finish(g.blocks, t.threads());
    source.shared_bytes = g.shared_bytes;
    source.cluster_blocks = t.parts;
    source.parts = g.tiles;
    source.blocks_for_part = g.blocks / g.lanes;
    return source;
}

}  // namespace

std::vector<Draft> draft_tensor_core(const Chain& original, const Chip& chip) {
    const auto chain = std::make_shared<const Chain>(original);
    const InputSplit split = split_inputs(chain->front());
    const Shape boundaries = gpu::run_boundaries(chain->front(), run_lanes);
    const auto computed_runs = static_cast<double>(boundaries[split.computed.last] - boundaries[split.computed.first]);
    std::vector<Draft> drafts;
    for (const RatedGeometry& rated :
         search_tilings(*chain, chip, computed_runs / static_cast<double>(boundaries.back()))) {
        const Geometry& geometry = rated.geometry;
        drafts.push_back({to_string(geometry.tiling), rated.seconds, pack_weights(*chain, geometry),
                          [=] { return write(*chain, geometry, split, chip); }});
    }
    return drafts;
}

}  // namespace ferrule::cuda
