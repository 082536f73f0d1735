#include <algorithm>
#include <numeric>

#include <fmt/core.h>

#include "backends/gpu/hooks.hpp"
#include "backends/gpu/lanes.hpp"
#include "backends/vulkan/contraction/design.hpp"
#include "backends/vulkan/contraction/template_text.hpp"
#include "base/math.hpp"
#include "embedded/chain.glsl.hpp"

namespace ferrule::vulkan {
namespace {

using kernel::Kernel;

/// The template's parameters. shaders/chain.glsl explains the terms.
struct ChainTiling {
    int fragments_down;
    int subgroups;
    int turns;
    bool shares_weights;
};

class ChainDesign {
public:
    ChainDesign(std::shared_ptr<const kernel::Chain> chain, const MatrixShape& fragment, const ChainTiling& tiling)
        : chain_(std::move(chain)), fragment_(fragment), tiling_(tiling) {
        std::int64_t depth =
            gpu::count_runs(first(), half_lanes) * element_count(first().window_extents()) * half_lanes;
        for (const kernel::Contraction& layer : *chain_) {
            steps_.push_back(ceil_div(depth, side()));
            depth = round_up(layer.out_channels, side());
            columns_.push_back(depth / side());
            first_fragments_.push_back(first_fragments_.back() + (steps_.back() * columns_.back()));
        }
    }

    Design design() const {
        return {fmt::format("chain {} of {}", tiling_.turns, rows()),
                fmt::format(", {} subgroups{}", tiling_.subgroups, tiling_.shares_weights ? "" : ", cached weights"),
                load(),
                weight_count(),
                [*this] { return packing(); },
                [*this] { return source(); }};
    }

private:
    const kernel::Contraction& first() const { return chain_->front(); }
    std::int64_t side() const { return fragment_.depth; }
    std::int64_t rows() const { return std::int64_t{tiling_.fragments_down} * fragment_.rows; }
    std::int64_t group_rows() const { return rows() * tiling_.subgroups * tiling_.turns; }
    std::int64_t groups() const { return ceil_div(first().rows(), group_rows()); }
    std::int64_t side_runs() const { return side() / half_lanes; }
    std::int64_t weight_count() const { return first_fragments_.back() * side() * side(); }
    /// A row of the stage holds the first input, or one fragment's sums. It is odd, so that the 8 rows which are read
    /// together lie in different banks.
    std::int64_t pitch() const { return (std::max<std::int64_t>(steps_[0], 2) * side_runs()) | 1; }

    Load load() const {
        const auto weights = static_cast<double>(weight_count());
        const auto channels = static_cast<double>(std::reduce(steps_.begin(), steps_.end()) * side());
        const auto points = static_cast<double>(group_rows());
        const std::int64_t held = rows() * side() * (std::ranges::max(steps_) + (2 * std::ranges::max(columns_))) / 2;
        const std::int64_t shared_runs =
            (tiling_.shares_weights ? weight_count() / half_lanes : 0) + (tiling_.subgroups * fragment_.rows * pitch());
        const double weight_reads = tiling_.subgroups * tiling_.turns * (tiling_.shares_weights ? 4 : 8);
        return {.groups = groups(),
                .threads = tiling_.subgroups * fragment_.subgroup_size,
                .registers = 40 + (held / fragment_.subgroup_size),
                .shared_bytes = static_cast<std::size_t>(shared_runs * 16),
                .arithmetic_cycles = points * weights / 1350,
                .shared_cycles = ((weight_reads * weights) + (2 * points * channels)) / 128,
                .fetched_bytes =
                    (2 * points * static_cast<double>(steps_[0] * side())) + (tiling_.shares_weights ? 2 * weights : 0),
                .latency_cycles =
                    fetch_cycles + (tiling_.turns * (fetch_cycles + (static_cast<double>(rows()) * weights / 200)))};
    }

    /// For each layer (column, step, channel of the column, run of the step, lane).
    Kernel packing() const {
        std::vector<Kernel> parts;
        for (const kernel::Contraction& layer : *chain_) {
            kernel::Builder builder({columns_[parts.size()], steps_[parts.size()], side(), side_runs(), half_lanes});
            const kernel::Coordinates at = builder.axes();
            const kernel::Index channel = (at[0] * side()) + at[2];
            const kernel::Index run = (at[1] * side_runs()) + at[3];
            builder.result(parts.empty() ? gpu::load_row_weight(builder, layer, 0, channel, run, half_lanes, at[4])
                                         : gpu::load_link_weight(builder, layer, channel, (run * half_lanes) + at[4]));
            parts.push_back(std::move(builder).finish());
        }
        return gpu::pack_in_turn(first(), parts);
    }

    Source source() const {
        const Kernel input = gpu::row_input(first(), half_lanes, groups() * group_rows(), steps_[0] * side_runs());
        const Kernel& hook = first().inputs[0];
        TemplateText text(f16);
        text.define({{"POINTS", first().rows()},
                     {"PLANAR_INPUT", gpu::contiguous_axis(hook) == hook.rank() - 1 ? 0 : 1},
                     {"OUTPUT_RUNS", ceil_div(chain_->back().out_channels, half_lanes)},
                     {"FRAGMENT_ROWS", fragment_.rows},
                     {"SIDE", side()},
                     {"FRAGMENTS_DOWN", tiling_.fragments_down},
                     {"THREADS", fragment_.subgroup_size},
                     {"SUBGROUPS", tiling_.subgroups},
                     {"TURNS", tiling_.turns},
                     {"SHARES_WEIGHTS", tiling_.shares_weights ? 1 : 0},
                     {"PITCH", pitch()},
                     {"LAYERS", std::ssize(*chain_)},
                     {"MAX_STEPS", std::ranges::max(steps_)},
                     {"MAX_COLUMNS", std::ranges::max(columns_)}});
        text.define_table("STEPS", steps_);
        text.define_table("COLUMNS", columns_);
        text.define_table("FIRST_FRAGMENT", first_fragments_);
        text.add_weights_address(first().packed_slot);
        text.add_input({{input}});
        std::vector<Kernel> links;
        for (std::size_t i = 0; i + 1 < chain_->size(); ++i)
            links.push_back(gpu::row_output(gpu::padded_link((*chain_)[i], columns_[i] * side()), 1));
        text.add_links(links);
        text.add_output(gpu::row_output(chain_->back(), half_lanes),
                        {1, tiling_.subgroups * rows(), ceil_div(chain_->back().out_channels, half_lanes)});
        Source source = std::move(text).finish(embedded::chain_glsl);
        source.cooperative = true;
        return source;
    }

    std::shared_ptr<const kernel::Chain> chain_;
    MatrixShape fragment_;
    ChainTiling tiling_;
    /// For each layer: its depth and width in fragments, and where its weights start. The last has one entry more.
    Shape steps_;
    Shape columns_;
    Shape first_fragments_{0};
};

}  // namespace

std::vector<Design> design_chain(const kernel::Chain& chain, const MatrixShape& fragment) {
    // One subgroup takes a layer's whole width and depth, which gains only while both are small.
    constexpr std::int64_t max_channels = 128;
    const auto is_narrow = [](const kernel::Contraction& layer) {
        return layer.out_channels <= max_channels && layer.depth() <= max_channels;
    };
    if (chain[0].operand_type != f16 || !fragment.holds_half_sums || fragment.columns != fragment.depth ||
        chain.size() > 8 || !std::ranges::all_of(chain, is_narrow)) {
        return {};
    }
    const auto shared = std::make_shared<const kernel::Chain>(chain);
    std::vector<Design> designs;
    for (const int fragments_down : {1, 2, 4}) {
        for (const int subgroups : {2, 4, 8, 12}) {
            designs.push_back(ChainDesign(shared, fragment, {fragments_down, subgroups, 1, false}).design());
            for (const int turns : {1, 6})
                designs.push_back(ChainDesign(shared, fragment, {fragments_down, subgroups, turns, true}).design());
        }
    }
    return designs;
}

}  // namespace ferrule::vulkan
