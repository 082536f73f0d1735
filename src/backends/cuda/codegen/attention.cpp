#include <algorithm>

#include <fmt/core.h>

#include "backends/cuda/codegen/dialect.hpp"
#include "backends/cuda/codegen/template_text.hpp"
#include "backends/cuda/codegen/templates.hpp"
#include "backends/cuda/codegen/tiling.hpp"
#include "backends/gpu/attention_hooks.hpp"
#include "backends/gpu/exactness.hpp"
#include "backends/gpu/hooks.hpp"
#include "base/dtype.hpp"
#include "base/math.hpp"
#include "embedded/async.cuh.hpp"
#include "embedded/attention.cuh.hpp"
#include "embedded/attention_parts.cuh.hpp"
#include "embedded/warp_product.cuh.hpp"

namespace ferrule::cuda {
namespace {

using kernel::Attention;
using kernel::Id;
using kernel::Kernel;

/// Beyond these, a thread's part of the mixture and of the totals leaves too few registers.
constexpr std::int64_t widest_head = 128;
constexpr std::int64_t most_totals = 4;

/// kernels/attention.cuh explains the terms. With `whole`, all keys are one chunk if the registers allow it.
struct AttentionTile {
    AttentionTile(const Attention& problem, bool is_softmax, std::int64_t down, std::int64_t across, bool whole)
        : row_warps(down),
          key_warps(across),
          depth(round_up(problem.scores.in_channels, 16)),
          width(round_up(problem.mixture.out_channels, 16)),
          totals(std::ssize(gpu::reductions_of(problem.shares))),
          own_keys(round_up(ceil_div(problem.scores.out_channels, across), 16)),
          tiles(ceil_div(problem.scores.batch, rows())),
          blocks(tiles * problem.scores.groups) {
        // With several chunks, what a thread has fetched of the next one stays in registers while it works.
        if (!whole || own_keys > 128 || runs_for_thread() > 24) {
            while (own_keys > 16 && (own_keys > 64 || runs_for_thread() > 8))
                own_keys = std::min<std::int64_t>(own_keys - 16, 64);
        }
        chunks = ceil_div(problem.scores.out_channels, chunk_keys());
        streams = chunks > 1 && is_softmax;
    }

    std::int64_t rows() const { return 16 * row_warps; }
    std::int64_t warps() const { return row_warps * key_warps; }
    std::int64_t chunk_keys() const { return own_keys * key_warps; }
    /// Of one chunk's keys and values.
    std::int64_t runs_for_thread() const { return ceil_div(chunk_keys() * (depth + width) / run_lanes, 32 * warps()); }

    std::int64_t shared_bytes() const {
        const std::int64_t panels = 2 * (((rows() + chunk_keys()) * (depth + 8)) + (chunk_keys() * (width + 8)));
        return (4 * (totals + 1) * key_warps * rows()) + std::max(panels, 4 * key_warps * rows() * (width + 8));
    }

    friend bool operator==(const AttentionTile&, const AttentionTile&) = default;

    std::int64_t row_warps;
    std::int64_t key_warps;
    std::int64_t depth;
    std::int64_t width;
    std::int64_t totals;
    std::int64_t own_keys;
    std::int64_t tiles;
    std::int64_t blocks;
    std::int64_t chunks = 1;
    bool streams = false;
};

double estimate(const AttentionTile& t, const Chip& chip) {
    // In cycles: one of a multiprocessor's four schedulers takes these for a score, a product and a loaded run.
    constexpr std::int64_t for_score = 12;
    constexpr std::int64_t for_product = 8;
    constexpr std::int64_t for_run = 30;
    constexpr std::int64_t latency = 700;
    const std::int64_t scorings = t.chunks == 1 || t.streams ? 1 : t.totals + 1;
    const std::int64_t terms = (scorings * t.depth) + t.width;
    const std::int64_t for_warp =
        t.chunks * t.own_keys *
        (((scorings + 1) * for_score / 2) + (terms * for_product / 128) + (terms * for_run / 256 / t.row_warps));
    const std::int64_t own_blocks = ceil_div(t.blocks, chip.multiprocessors);
    const std::int64_t at_once = std::clamp<std::int64_t>(chip.shared_bytes / t.shared_bytes(), 1, 16 / t.warps());
    const std::int64_t waits = ceil_div(own_blocks, at_once) * ((t.chunks * scorings) + 2) * latency;
    const std::int64_t cycles = (for_warp * ceil_div(own_blocks * t.warps(), 4)) + waits;
    return 2e-6 + (static_cast<double>(cycles) / chip.clock_hertz);
}

/// The two products and the kernel between them, each with the packing that it needs.
double estimate_apart(const Attention& problem, const Chip& chip) {
    const auto scores = static_cast<double>(element_count(problem.shares.extents));
    const double operations = problem.scores.operations() + problem.mixture.operations();
    return (5 * 3e-6) + (4 * 2 * scores / chip.memory_bytes_per_second) +
           (operations / (2000 * chip.multiprocessors * chip.clock_hertz));
}

/// `identity` and `combine`, which take the number of a sweep.
std::string print_reductions(const Kernel& shares) {
    std::string identities;
    std::string functions;
    int sweep = 0;
    for (const Id id : gpu::reductions_of(shares)) {
        const Op op = shares.code[id].op;
        identities += fmt::format("sweep == {} ? {} : ", sweep, dialect().literal(identity(op, f32)));
        functions += fmt::format("sweep == {} ? op_{}(a, b) : ", sweep++, to_string(op));
    }
    return fmt::format(
        "inline float identity(int sweep) {{ return {}0; }}\n"
        "inline float combine(int sweep, float a, float b) {{ return {}0; }}",
        identities, functions);
}

/// The share hook itself does not show what is made of its terms.
bool has_exact_total(const Kernel& shares) {
    const std::vector<bool> exact = gpu::find_exact(shares);
    return std::ranges::any_of(gpu::reductions_of(shares), [&](Id id) { return exact[id]; });
}

KernelSource write(const Attention& problem, const AttentionTile& t) {
    const std::int64_t keys = t.chunks * t.chunk_keys();
    const Kernel query = gpu::row_input(problem.scores, run_lanes, t.tiles * t.rows(), t.depth / run_lanes);
    const Kernel key = gpu::key_input(problem, run_lanes, keys, t.depth / run_lanes);
    const Kernel value = gpu::value_input(problem, run_lanes, keys, t.width / run_lanes);
    const Kernel share = gpu::share_terms(problem.shares, t.tiles * t.rows(), keys);
    const Kernel output = gpu::row_output(problem.mixture, run_lanes);
    const DType type = problem.scores.operand_type;
    TemplateText text(std::nullopt, type, {query, key, value, share, output});
    text.add_constants({{"kRowWarps", t.row_warps}, {"kKeyWarps", t.key_warps}, {"kOwnKeys", t.own_keys}});
    text.add_constants({{"kRows", problem.scores.batch}, {"kTiles", t.tiles}, {"kChunks", t.chunks}});
    text.add_constants({{"kDepth", t.depth}, {"kWidth", t.width}, {"kOutputRuns", output.extents.back()}});
    text.add_constants({{"kTotals", t.totals}, {"kStreams", t.streams}, {"kSharedBytes", t.shared_bytes()}});
    text.add_hook("QueryHook", query);
    text.add_hook("KeyHook", key);
    text.add_hook("ValueHook", value);
    text.add_hook("ShareHook", share, has_exact_total(problem.shares));
    // Its loads are among those of the share hook.
    text.add_hook("FactorHook", gpu::softmax_factor(problem.shares, t.tiles * t.rows()).value_or(Kernel{}));
    text.add_hook("OutputHook", output);
    text.add_tile_test(output, {1, t.rows(), output.extents.back()});
    text.add_live_test("has_live_keys", share, {1, t.rows(), t.chunk_keys()});
    text.add(print_reductions(problem.shares));
    for (const auto part :
         {embedded::async_cuh, embedded::warp_product_cuh, embedded::attention_parts_cuh, embedded::attention_cuh})
        text.add(part);

    KernelSource source = std::move(text).finish(t.blocks, static_cast<int>(32 * t.warps()));
    source.shared_bytes = t.shared_bytes();
    source.parts = t.blocks;
    return source;
}

bool suits_template(const Attention& problem) {
    const auto& [scores, shares, mixture] = problem;
    const std::vector<Id> reductions = gpu::reductions_of(shares);
    return is_half(scores.operand_type) && mixture.operand_type == scores.operand_type &&
           std::max(scores.in_channels, mixture.out_channels) <= widest_head &&
           scores.out_channels <= (std::int64_t{1} << 30) && std::ssize(reductions) <= most_totals &&
           std::ranges::all_of(reductions, [&](Id id) { return problem.shares.code[id].type == f32; });
}

std::vector<AttentionTile> list_tiles(const Attention& problem, const Chip& chip) {
    const bool is_softmax = gpu::softmax_factor(problem.shares, problem.scores.batch).has_value();
    std::vector<AttentionTile> tiles;
    const auto consider = [&](const AttentionTile& t) {
        // Half as many warps would take all the queries, or all the keys.
        const bool idles = (t.row_warps > 1 && t.rows() / 2 >= problem.scores.batch) ||
                           (t.key_warps > 1 && t.chunk_keys() / 2 >= problem.scores.out_channels);
        const bool is_new = tiles.empty() || t != tiles.back();
        if (is_new && !idles && t.shared_bytes() <= chip.shared_bytes - 1024) tiles.push_back(t);
    };
    for (const std::int64_t down : {1, 2, 4, 8}) {
        for (std::int64_t across = 1; down * across <= 8; across *= 2) {
            for (const bool whole : {true, false}) consider({problem, is_softmax, down, across, whole});
        }
    }
    return tiles;
}

}  // namespace

std::vector<Draft> draft_attention(const Attention& original, const Chip& chip) {
    if (!suits_template(original)) return {};
    const auto problem = std::make_shared<const Attention>(original);
    std::vector<Draft> drafts;
    for (const AttentionTile& t : list_tiles(original, chip)) {
        drafts.push_back(
            {fmt::format("attention {}x{}, {}x{} warps", t.rows(), t.chunk_keys(), t.row_warps, t.key_warps),
             estimate(t, chip), std::nullopt, [=] { return write(*problem, t); }});
    }
    std::ranges::stable_sort(drafts, {}, &Draft::estimated_seconds);
    // Separate kernels also share out the keys among blocks, which a few queries against many keys need.
    if (drafts.empty() || drafts[0].estimated_seconds > estimate_apart(original, chip)) return {};
    drafts.resize(std::min<std::size_t>(drafts.size(), 8));
    return drafts;
}

}  // namespace ferrule::cuda
