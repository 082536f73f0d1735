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

/// shaders/chain.glsl explains the terms.
class ChainDesign {
public:
    ChainDesign(std::shared_ptr<const kernel::Chain> chain, const MatrixShape& fragment, int fragments_down,
                int subgroups)
        : chain_(std::move(chain)), fragment_(fragment), fragments_down_(fragments_down), subgroups_(subgroups) {
        std::int64_t depth =
            gpu::count_runs(first(), half_lanes) * element_count(first().window_extents()) * half_lanes;
        for (const kernel::Contraction& layer : *chain_) {
            steps_.push_back(ceil_div(depth, fragment.depth));
            // Every channel that the next layer reads must have been written.
            depth = round_up(layer.out_channels,
                             &layer == &chain_->back() ? fragment.columns : std::lcm(fragment.columns, fragment.depth));
            columns_.push_back(depth / fragment.columns);
            first_fragments_.push_back(first_fragments_.back() + (steps_.back() * columns_.back()));
        }
    }

    Design design() const {
        return {fmt::format("chain {}", rows()),
                fmt::format(", {} subgroups", subgroups_),
                load(),
                first_fragments_.back() * fragment_.depth * fragment_.columns,
                [*this] { return packing(); },
                [*this] { return source(); }};
    }

private:
    const kernel::Contraction& first() const { return chain_->front(); }
    std::int64_t rows() const { return std::int64_t{fragments_down_} * fragment_.rows; }
    std::int64_t groups() const { return ceil_div(first().rows(), rows() * subgroups_); }
    std::int64_t step_runs() const { return fragment_.depth / half_lanes; }
    /// Odd, so that the 8 rows which are read together lie in different banks.
    std::int64_t pitch() const {
        return std::max<std::int64_t>(std::ranges::max(steps_) * step_runs(), fragment_.columns / 4) | 1;
    }

    Load load() const {
        const auto weights = static_cast<double>(first_fragments_.back() * fragment_.depth * fragment_.columns);
        const auto channels = static_cast<double>(std::reduce(steps_.begin(), steps_.end()) * fragment_.depth);
        const auto points = static_cast<double>(rows() * subgroups_);
        const std::int64_t held = rows() * ((std::ranges::max(steps_) * fragment_.depth) + fragment_.columns);
        return {.groups = groups(),
                .threads = subgroups_ * fragment_.subgroup_size,
                .registers = 48 + (held / fragment_.subgroup_size),
                .shared_bytes = static_cast<std::size_t>(subgroups_ * rows() * pitch() * 16),
                .arithmetic_cycles = points * weights / 1350,
                .shared_cycles = ((4 * subgroups_ * weights) + (5 * points * channels)) / 128,
                .fetched_bytes = 2 * points * static_cast<double>(steps_[0] * fragment_.depth),
                .latency_cycles = (2 * fetch_cycles) + (static_cast<double>(rows()) * weights / 200)};
    }

    /// For each layer (column, step, channel of the column, run of the step, lane).
    Kernel packing() const {
        std::vector<Kernel> parts;
        for (const kernel::Contraction& layer : *chain_) {
            kernel::Builder builder(
                {columns_[parts.size()], steps_[parts.size()], fragment_.columns, step_runs(), half_lanes});
            const kernel::Coordinates at = builder.axes();
            const kernel::Index channel = (at[0] * fragment_.columns) + at[2];
            const kernel::Index run = (at[1] * step_runs()) + at[3];
            builder.result(parts.empty() ? gpu::load_row_weight(builder, layer, 0, channel, run, half_lanes, at[4])
                                         : gpu::load_link_weight(builder, layer, channel, (run * half_lanes) + at[4]));
            parts.push_back(std::move(builder).finish());
        }
        return gpu::pack_in_turn(first(), parts);
    }

    Source source() const {
        const Kernel input =
            gpu::row_input(first(), half_lanes, groups() * subgroups_ * rows(), steps_[0] * step_runs());
        const Kernel& hook = first().inputs[0];
        TemplateText text(f16);
        text.define({{"POINTS", first().rows()},
                     {"PLANAR_INPUT", gpu::contiguous_axis(hook) == hook.rank() - 1 ? 0 : 1},
                     {"OUTPUT_RUNS", ceil_div(chain_->back().out_channels, half_lanes)},
                     {"FRAGMENT_ROWS", fragment_.rows},
                     {"FRAGMENT_COLUMNS", fragment_.columns},
                     {"FRAGMENT_DEPTH", fragment_.depth},
                     {"FRAGMENTS_DOWN", fragments_down_},
                     {"THREADS", fragment_.subgroup_size},
                     {"SUBGROUPS", subgroups_},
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
            links.push_back(gpu::row_output(gpu::padded_link((*chain_)[i], columns_[i] * fragment_.columns), 1));
        text.add_links(links);
        text.add_output(gpu::row_output(chain_->back(), half_lanes),
                        {1, subgroups_ * rows(), ceil_div(chain_->back().out_channels, half_lanes)});
        Source source = std::move(text).finish(embedded::chain_glsl);
        source.cooperative = true;
        return source;
    }

    std::shared_ptr<const kernel::Chain> chain_;
    MatrixShape fragment_;
    int fragments_down_;
    int subgroups_;
    /// For each layer, in fragments: its depth, its width, and where its weights start. The last has one entry more.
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
    if (chain[0].operand_type != f16 || !fragment.holds_half_sums || chain.size() > 8 ||
        !std::ranges::all_of(chain, is_narrow)) {
        return {};
    }
    const auto shared = std::make_shared<const kernel::Chain>(chain);
    std::vector<Design> designs;
    for (const int fragments_down : {1, 2, 4}) {
        for (const int subgroups : {1, 2, 4})
            designs.push_back(ChainDesign(shared, fragment, fragments_down, subgroups).design());
    }
    return designs;
}

}  // namespace ferrule::vulkan
