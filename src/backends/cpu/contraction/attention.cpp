#include "backends/cpu/contraction/attention.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "backends/cpu/contraction/multiplier.hpp"
#include "backends/cpu/contraction/output.hpp"
#include "backends/cpu/contraction/planar.hpp"
#include "backends/cpu/contraction/tile_input.hpp"
#include "backends/cpu/executable.hpp"
#include "backends/cpu/strips/tiling.hpp"
#include "base/math.hpp"
#include "kernel/attention.hpp"
#include "kernel/builder.hpp"
#include "kernel/transform.hpp"

// A task is some rows of one group. Their scores go into the thread's scratch memory, turn into shares where they lie,
// and are multiplied by the values, all within the cache. Each thread packs the keys and values of its present group.

namespace ferrule::cpu {
namespace {

using kernel::Contraction;

/// The most floats that a thread's copy of one group's keys and values may take.
constexpr std::int64_t most_packed_floats = std::int64_t{1} << 21;
/// The limit on a task's rows is a multiple of this, which is a whole number of blocks in any product loop.
constexpr std::int64_t row_unit = 24;
constexpr std::int64_t most_rows = 4 * row_unit;

std::int64_t choose_rows(const Contraction& scores, int threads) {
    const auto in_cache = static_cast<std::int64_t>(cache_floats) / 2 / scores.out_channels;
    // A few tasks for each thread leave little to wait for at the end.
    const std::int64_t shared = scores.groups * scores.batch / (std::int64_t{4} * threads);
    const std::int64_t rows = std::clamp(std::min(in_cache, shared) / row_unit * row_unit, row_unit, most_rows);
    return ceil_div(scores.batch, ceil_div(scores.batch, rows));
}

/// A thread's copy of one group's right-hand matrix, in panels. What lies past the last column goes into sums that
/// nothing reads.
class LocalPanels {
public:
    LocalPanels(const Contraction& planar, const Blocking& blocking, ScratchPlan& plan)
        : columns_(planar.out_channels),
          panel_{.rows = 1, .columns = planar.in_channels, .channels = blocking.panel_width},
          hook_(terms_first(planar.weights), planar.groups, {panel_, 0, panel_.channels}, plan),
          copy_(plan, blocking.panels() * panel_.columns * panel_.channels) {}

    void start(const Thread& thread) const { hook_.start(thread); }
    const float* weights(const Thread& thread) const { return copy_.in(thread.scratch); }

    /// Copies the matrix's first rows and columns.
    void fill(const Thread& thread, std::int64_t group, std::int64_t rows, std::int64_t columns) const {
        for (std::int64_t column = 0; column < columns; column += panel_.channels) {
            const Tile tile{.channel = (group * columns_) + column,
                            .rows = 1,
                            .columns = rows,
                            .channels = std::min(panel_.channels, columns - column)};
            hook_.run(thread, tile, copy_.in(thread.scratch) + (column * panel_.columns));
        }
    }

private:
    static kernel::Kernel terms_first(const kernel::Kernel& weights) {
        const Shape extents{1, 1, weights.extents.back(), weights.extents.front()};
        const kernel::Coordinates at = kernel::Builder(extents).axes();
        return kernel::reindex(weights, extents, 0, std::array{at[3], at[0], at[1], at[2]});
    }

    std::int64_t columns_;
    Tile panel_;
    TileHook hook_;
    Local<float> copy_;
};

/// Turns the scores in a tile, whose rows are `pitch` apart, into shares.
Routine shares_routine(const kernel::Kernel& hook, std::int64_t rows, std::int64_t pitch) {
    kernel::Builder builder(hook.extents, 1);
    const kernel::Index place = kernel::offset_of(builder.axes(), {0, pitch, 1});
    const kernel::Id score = builder.load(tile_slot, f32, place);
    builder.store(tile_slot, f32, place, builder.splice(hook, builder.axes(), std::span(&score, 1))[0]);
    const std::int64_t keys = hook.extents.back();
    return {std::move(builder).finish(), {1, std::clamp<std::int64_t>(strip_points / keys, 1, rows), keys}};
}

class AttentionInCache final : public Executable {
public:
    AttentionInCache(const Contraction& scores, const kernel::Kernel& shares, const Contraction& mixture,
                     std::int64_t rows)
        : scoring_(Blocking::with_all_channels(scores, 1, rows)),
          mixing_(Blocking::with_all_channels(mixture, 1, rows)),
          depth_(scores.in_channels),
          pitch_(round_up(scores.out_channels, vector_lanes())),
          live_keys_(shares.live.without(~shares.row_axes()), shares.extents, shares.extents),
          queries_(scores, scoring_, plan_),
          keys_(scores, scoring_, plan_),
          score_(scores, scoring_, 0, queries_.pixel_stride(), plan_),
          matrix_(plan_, rows * pitch_),
          shares_(shares_routine(shares, rows, pitch_), plan_),
          values_(mixture, mixing_, plan_),
          mix_(mixture, mixing_, 0, pitch_, plan_),
          output_(mixture, mixing_.largest, plan_) {}

    std::size_t scratch_bytes() const override { return plan_.bytes(); }
    std::int64_t parts() const override { return mixing_.tasks(); }

    void run(const Context& context) const override {
        context.team.run(parts(), [&](Worker& worker) {
            const Thread thread{context.buffers, worker.scratch()};
            start(thread);
            const std::int64_t keys = count_keys(thread);
            std::int64_t packed = -1;
            while (const auto task = worker.next()) {
                const Tile tile = output_.needed(thread, mixing_.tile(*task));
                if (tile.is_empty()) continue;
                const std::int64_t group = mixing_.group_of(tile);
                if (std::exchange(packed, group) != group) {
                    keys_.fill(thread, group, depth_, keys);
                    values_.fill(thread, group, keys, tile.channels);
                }
                attend(thread, group, tile, keys);
            }
        });
    }

private:
    void start(const Thread& thread) const {
        const auto start_all = [&](const auto&... stages) { (stages.start(thread), ...); };
        start_all(queries_, keys_, score_, shares_, values_, mix_, output_);
    }

    /// Those that are live in this run. If none is, the first gives the sums their zeros.
    std::int64_t count_keys(const Thread& thread) const {
        Box box{{}, {1, 1, scoring_.whole.channels}};
        return live_keys_.clip(box.origin.data(), box.size.data(), thread.buffers) ? box.size[2] : 1;
    }

    void attend(const Thread& thread, std::int64_t group, const Tile& tile, std::int64_t keys) const {
        float* const matrix = matrix_.in(thread.scratch);
        const float* queries = queries_.open(thread, tile.with_channels(group * scoring_.whole.channels, keys));
        score_.run(thread, tile.with_channels(0, keys), queries, keys_.weights(thread), {matrix, 0, pitch_});
        shares_.cover(thread, {{group, tile.column, 0}, {1, tile.columns, keys}}, matrix);
        mix_.run(thread, tile, matrix, values_.weights(thread), output_.open(thread, tile), keys);
        output_.close(thread, tile);
    }

    ScratchPlan plan_;
    Blocking scoring_;
    Blocking mixing_;
    std::int64_t depth_;
    std::int64_t pitch_;
    LiveRegion live_keys_;
    TileInput queries_;
    LocalPanels keys_;
    Multiplier score_;
    Local<float> matrix_;
    LocalRoutine shares_;
    LocalPanels values_;
    Multiplier mix_;
    Output output_;
};

}  // namespace

std::vector<device::Candidate> propose_attention_in_cache(const kernel::Attention& problem, int threads) {
    const auto& [scores, shares, mixture] = problem;
    const std::int64_t rows = choose_rows(scores, threads);
    const std::int64_t packed = scores.out_channels * (scores.in_channels + mixture.out_channels);
    // Separate kernels can also share out the keys, which a few rows against many keys need.
    const bool idles = 2 * scores.groups * ceil_div(scores.batch, rows) <= threads && packed > task_points;
    // Where a group has a single term, its channels are better taken side by side with the other groups'.
    if (scores.operand_type != f32 || mixture.operand_type != f32 || scores.in_channels == 1 ||
        mixture.in_channels == 1 || packed > most_packed_floats || idles) {
        return {};
    }
    const double operations = scores.operations() + mixture.operations();
    return {{fmt::format("attention {}", rows), operations / 4 / vector_lanes() / cycles_per_second / threads,
             std::nullopt, [problem, rows] {
                 return std::make_shared<AttentionInCache>(as_planar(problem.scores), problem.shares,
                                                           as_planar(problem.mixture), rows);
             }}};
}

}  // namespace ferrule::cpu
