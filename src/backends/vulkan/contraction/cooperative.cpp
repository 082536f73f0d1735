#include <algorithm>
#include <bit>

#include <fmt/core.h>

#include "backends/gpu/hooks.hpp"
#include "backends/vulkan/contraction/design.hpp"
#include "backends/vulkan/contraction/template_text.hpp"
#include "base/math.hpp"
#include "embedded/cooperative.glsl.hpp"

namespace ferrule::vulkan {
namespace {

using kernel::Contraction;
using kernel::SpatialAxis;

constexpr std::int64_t run_bytes = 16;

/// A problem as shaders/cooperative.glsl sees it: pictures with a halo, or else one line of rows.
struct Form {
    Problem problem;
    MatrixShape fragment;
    bool halo = false;
    std::int64_t images = 1;
    SpatialAxis y{};
    SpatialAxis x{};
    /// At one tap of the form's window.
    std::int64_t depth_runs = 0;
};

/// The template's parameters.
struct Tiling {
    std::int64_t subgroups_down;
    std::int64_t subgroups_across;
    std::int64_t split;
    std::int64_t fragments_down;
    std::int64_t fragments_across;
    std::int64_t chunk_runs;
    std::int64_t tiles_each;
    bool shares_weights;
};

class Cooperative {
public:
    Cooperative(const Form& form, const Tiling& tiling)
        : form_(form),
          tiling_(tiling),
          lines_(tiling.subgroups_down * tiling.fragments_down),
          columns_(tiling.subgroups_across * tiling.fragments_across * form.fragment.columns),
          tiles_y_(form.halo ? ceil_div(form.y.output, lines_) : 1),
          tiles_x_(ceil_div(form.x.output, form.halo ? form.fragment.rows : rows())),
          column_tiles_(ceil_div(form.problem->out_channels, columns_)),
          chunks_(ceil_div(form.depth_runs, tiling.chunk_runs)) {}

    /// False if half of a tile or of a chunk would lie outside the problem, or registers could not hold a chunk.
    bool is_sensible() const {
        const std::int64_t useful_lines = form_.halo ? form_.y.output : ceil_div(form_.x.output, form_.fragment.rows);
        const std::int64_t step_runs = form_.fragment.depth / half_lanes;
        return lines_ < 2 * useful_lines && columns_ < 2 * round_up(problem().out_channels, form_.fragment.columns) &&
               tiling_.chunk_runs < 2 * round_up(form_.depth_runs, step_runs) && items_each() <= 24 &&
               (tiling_.tiles_each == 1 || can_take_turns()) && (tiling_.shares_weights || form_.halo);
    }

    Design design() const {
        return {fmt::format("{} {}{}x{}", form_.halo ? "halo" : "cooperative",
                            tiling_.tiles_each > 1 ? fmt::format("{} of ", tiling_.tiles_each) : "", rows(), columns_),
                fmt::format("x{}, {}x{}x{} subgroups{}", tiling_.chunk_runs * half_lanes, tiling_.subgroups_down,
                            tiling_.subgroups_across, tiling_.split, tiling_.shares_weights ? "" : ", cached weights"),
                load(),
                problem().groups * column_tiles_ * chunks_ * weight_items() * half_lanes,
                [*this] { return packing(); },
                [*this] { return source(); }};
    }

private:
    const Contraction& problem() const { return *form_.problem; }
    std::int64_t rows() const { return lines_ * form_.fragment.rows; }
    std::int64_t subgroups() const { return tiling_.subgroups_down * tiling_.subgroups_across * tiling_.split; }
    std::int64_t threads() const { return subgroups() * form_.fragment.subgroup_size; }
    std::int64_t taps() const { return form_.y.window * form_.x.window; }
    static std::int64_t reach(const SpatialAxis& axis, std::int64_t outputs) {
        return ((outputs - 1) * axis.stride) + axis.span();
    }
    std::int64_t patch_points() const { return reach(form_.y, lines_) * reach(form_.x, form_.fragment.rows); }
    std::int64_t weight_items() const { return columns_ * taps() * tiling_.chunk_runs; }
    std::int64_t items() const {
        return (patch_points() * tiling_.chunk_runs) + (tiling_.shares_weights ? weight_items() : 0);
    }
    std::int64_t items_each() const { return ceil_div(items(), threads()); }

    std::int64_t tiles() const { return form_.images * tiles_y_ * tiles_x_; }
    bool can_take_turns() const { return chunks_ == 1 && problem().groups == 1 && !problem().is_bounded(); }

    std::int64_t weight_stage_runs() const {
        return tiling_.shares_weights ? columns_ * ((taps() * tiling_.chunk_runs) | 1) : 0;
    }
    std::int64_t chunk_stage_runs() const { return weight_stage_runs() + (patch_points() * (tiling_.chunk_runs | 1)); }
    /// With the weights before them, if those must last.
    std::int64_t sum_stage_runs(std::int64_t fragments) const {
        return (tiling_.tiles_each > 1 ? weight_stage_runs() : 0) +
               (tiling_.split * tiling_.subgroups_down * fragments * form_.fragment.rows * ((columns_ / 4) + 1));
    }
    /// As many lines of accumulators as fit where the chunks were, but at least one.
    std::int64_t pass_fragments() const {
        std::int64_t fragments = tiling_.fragments_down;
        while (fragments > 1 && sum_stage_runs(fragments) > chunk_stage_runs()) fragments /= 2;
        return fragments;
    }
    std::int64_t stage_runs() const { return std::max(chunk_stage_runs(), sum_stage_runs(pass_fragments())); }

    std::int64_t registers() const {
        const MatrixShape& fragment = form_.fragment;
        const std::int64_t sums = tiling_.fragments_down * tiling_.fragments_across * fragment.rows * fragment.columns;
        const std::int64_t operands = (reach(form_.y, tiling_.fragments_down) + 2) * fragment.rows * fragment.depth / 2;
        const std::int64_t multiplying = (sums + operands) / fragment.subgroup_size;
        // Each run in flight takes four registers, and its address one more.
        if (tiling_.tiles_each > 1)
            return 28 + multiplying + (5 * ceil_div(patch_points() * tiling_.chunk_runs, threads()));
        return 28 + (chunks_ > 1 ? multiplying + (5 * items_each()) : std::max(multiplying, 4 * items_each()));
    }

    Load load() const {
        const MatrixShape& fragment = form_.fragment;
        const std::int64_t depth = chunks_ * tiling_.chunk_runs * half_lanes;
        const auto products = static_cast<double>(rows() * columns_ * taps() * depth);
        const std::int64_t fragment_rows =
            (reach(form_.y, tiling_.fragments_down) * fragment.rows * form_.x.stride) +
            (form_.y.window * tiling_.fragments_across * fragment.columns * (tiling_.shares_weights ? 1 : 2));
        const auto operand_bytes = static_cast<double>(tiling_.subgroups_down * tiling_.subgroups_across *
                                                       form_.x.window * fragment_rows * depth * 2);
        const auto turns = static_cast<double>(tiling_.tiles_each);
        const double fetched_bytes =
            run_bytes *
            static_cast<double>(chunks_ * (items() + ((tiling_.tiles_each - 1) * patch_points() * tiling_.chunk_runs)));
        const auto sum_bytes = static_cast<double>(rows() * columns_ * tiling_.split * 4);
        const auto passes = static_cast<double>(ceil_div(tiling_.fragments_down, pass_fragments()));
        // A subgroup issues to one quarter of a multiprocessor.
        const double own_cycles = ((products / 340) + (operand_bytes / 64)) / static_cast<double>(subgroups()) +
                                  (30 * static_cast<double>(chunks_ * items_each()));
        return {.groups = problem().groups * ceil_div(tiles(), tiling_.tiles_each) * column_tiles_,
                .threads = static_cast<int>(threads()),
                .registers = registers(),
                .shared_bytes = static_cast<std::size_t>(stage_runs() * run_bytes),
                .arithmetic_cycles = turns * products / 1350,
                .shared_cycles = ((turns * (operand_bytes + (3 * sum_bytes))) + (2 * fetched_bytes)) / 128,
                .fetched_bytes = fetched_bytes,
                .latency_cycles =
                    fetch_cycles + (turns * ((fetch_cycles * passes) + (150 * static_cast<double>(chunks_)) +
                                             std::max(own_cycles, fetch_cycles * static_cast<double>(chunks_ - 1))))};
    }

    /// (group, column tile, chunk, tap y, tap x, step, column, run, lane): each chunk is one stretch of memory.
    kernel::Kernel packing() const {
        const std::int64_t step_runs = form_.fragment.depth / half_lanes;
        const Shape extents{problem().groups, column_tiles_,  chunks_,
                            form_.y.window,   form_.x.window, tiling_.chunk_runs / step_runs,
                            columns_,         step_runs,      half_lanes};
        kernel::Builder builder(extents);
        const kernel::Coordinates at = builder.axes();
        const kernel::Index channel = (at[1] * columns_) + at[6];
        const kernel::Index run = (at[2] * tiling_.chunk_runs) + (at[5] * step_runs) + at[7];
        builder.store(problem().packed_slot, problem().operand_type, kernel::flatten(at, extents),
                      form_.halo ? gpu::load_lane_weight(builder, problem(), at[0], channel, {at[3], at[4]}, run,
                                                         half_lanes, at[8])
                                 : gpu::load_row_weight(builder, problem(), at[0], channel, run, half_lanes, at[8]));
        return std::move(builder).finish();
    }

    void add_hooks(TemplateText& text) const {
        const std::int64_t runs = chunks_ * tiling_.chunk_runs;
        text.add_weights(problem().packed_slot,
                         problem().groups * column_tiles_ * chunks_ * weight_items() * half_lanes);
        text.add_weights_address(problem().packed_slot);
        if (!form_.halo) {
            text.add_input({{gpu::row_input(problem(), half_lanes, tiles_x_ * rows(), runs)}});
            text.add_output(gpu::row_output(problem(), half_lanes), {1, rows(), columns_ / half_lanes});
            return;
        }
        const Shape positions{reach(form_.y, tiles_y_ * lines_), reach(form_.x, tiles_x_ * form_.fragment.rows)};
        std::vector<kernel::Kernel> inputs;
        for (std::size_t i = 0; i < problem().inputs.size(); ++i) {
            inputs.push_back(gpu::image_input(problem(), half_lanes, positions, runs, i, i + 1));
        }
        text.add_input(inputs, gpu::run_boundaries(problem(), half_lanes));
        text.add_output(gpu::image_output(problem(), half_lanes),
                        {1, 1, lines_, form_.fragment.rows, columns_ / half_lanes});
    }

    Source source() const {
        TemplateText text(problem().operand_type);
        text.define({{"HALO", form_.halo ? 1 : 0},
                     {"IMAGES", form_.images},
                     {"OUTPUT_RUNS", ceil_div(problem().out_channels, half_lanes)},
                     {"OUTPUT_Y", form_.y.output},
                     {"OUTPUT_X", form_.x.output},
                     {"WINDOW_Y", form_.y.window},
                     {"WINDOW_X", form_.x.window},
                     {"STRIDE_Y", form_.y.stride},
                     {"STRIDE_X", form_.x.stride},
                     {"DILATION_Y", form_.y.dilation},
                     {"DILATION_X", form_.x.dilation},
                     {"FRAGMENT_ROWS", form_.fragment.rows},
                     {"FRAGMENT_COLUMNS", form_.fragment.columns},
                     {"FRAGMENT_DEPTH", form_.fragment.depth},
                     {"THREADS", threads()},
                     {"SUBGROUPS_DOWN", tiling_.subgroups_down},
                     {"SUBGROUPS_ACROSS", tiling_.subgroups_across},
                     {"SPLIT", tiling_.split},
                     {"FRAGMENTS_DOWN", tiling_.fragments_down},
                     {"FRAGMENTS_ACROSS", tiling_.fragments_across},
                     {"PASS_FRAGMENTS", pass_fragments()},
                     {"TILE_COLUMNS", columns_},
                     {"PATCH_HEIGHT", reach(form_.y, lines_)},
                     {"PATCH_WIDTH", reach(form_.x, form_.fragment.rows)},
                     {"STAGE_RUNS", stage_runs()},
                     {"CHUNK_RUNS", tiling_.chunk_runs},
                     {"CHUNKS", chunks_},
                     {"TILES_EACH", tiling_.tiles_each},
                     {"SHARES_WEIGHTS", tiling_.shares_weights ? 1 : 0},
                     {"TILES_Y", tiles_y_},
                     {"TILES_X", tiles_x_},
                     {"COLUMN_TILES", column_tiles_}});
        add_hooks(text);
        Source source = std::move(text).finish(embedded::cooperative_glsl);
        source.cooperative = true;
        return source;
    }

    Form form_;
    Tiling tiling_;
    /// Of fragments, down the tile.
    std::int64_t lines_;
    std::int64_t columns_;
    std::int64_t tiles_y_;
    std::int64_t tiles_x_;
    std::int64_t column_tiles_;
    std::int64_t chunks_;
};

/// Adds the designs that lay subgroups over the tile in one way.
void add_designs(const Form& form, int down, int across, int split, std::vector<Design>& designs) {
    for (const int fragments_down : {1, 2, 4, 8}) {
        for (int fragments_across = 1; fragments_across <= std::min(7, 16 / fragments_down); ++fragments_across) {
            for (const int steps : {1, 2, 3, 4, 8}) {
                // In a row form, a thread keeps one run of the chunk, and so one tap, only if they are a power of two.
                if (!form.halo && !std::has_single_bit(static_cast<unsigned>(steps))) continue;
                const std::int64_t chunk_runs = steps * split * form.fragment.depth / half_lanes;
                for (const auto& [tiles_each, shares_weights] : {std::pair(1, true), {4, true}, {1, false}}) {
                    const Cooperative choice(form, {down, across, split, fragments_down, fragments_across, chunk_runs,
                                                    tiles_each, shares_weights});
                    if (choice.is_sensible()) designs.push_back(choice.design());
                }
            }
        }
    }
}

}  // namespace

std::vector<Design> design_cooperative(const Problem& problem, const MatrixShape& fragment) {
    const std::int64_t taps = element_count(problem->window_extents());
    const std::int64_t runs = gpu::count_runs(*problem, half_lanes);
    std::vector<Form> forms{{problem, fragment, false, 1, {}, {.output = problem->rows()}, taps * runs}};
    if (problem->spatial.size() == 2 && taps > 1) {
        forms.push_back({problem, fragment, true, problem->batch, problem->spatial[0], problem->spatial[1], runs});
    }
    std::vector<Design> designs;
    for (const Form& form : forms) {
        for (const int subgroups : {1, 2, 4, 8}) {
            for (int split = 1; split <= subgroups; split *= 2) {
                for (int across = 1; across * split <= subgroups; across *= 2) {
                    add_designs(form, subgroups / split / across, across, split, designs);
                }
            }
        }
    }
    return designs;
}

}  // namespace ferrule::vulkan
