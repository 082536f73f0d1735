#include "backends/cpu/contraction/filter_gradient.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "backends/cpu/contraction/kernels.hpp"
#include "backends/cpu/contraction/tile.hpp"
#include "backends/cpu/executable.hpp"
#include "backends/cpu/strips/loops.hpp"
#include "base/math.hpp"

// The loop of a direct convolution with the roles exchanged: the filter's elements are its pixels, the pixels of a
// patch of the batch are its terms, and the result's gradient is its weights. Each thread copies one patch at a time:
// the input as a plane for each channel, so that a row's terms lie side by side, and the gradient as a panel.

namespace ferrule::cpu {
namespace {

using kernel::FilterGradient;

/// A panel of this many floats stays in the first-level cache.
constexpr std::int64_t panel_floats = 4096;
/// The sums of one task stay in the second.
constexpr std::int64_t task_floats = 40 * 1024;
/// It does not depend on the threads, so neither does the order of the sums.
constexpr std::int64_t wanted_tasks = 64;
/// Fewer would not be worth the sums of a part of their own.
constexpr std::int64_t least_patches = 4;

/// A run of one axis.
struct Stretch {
    std::int64_t first;
    std::int64_t count;
};

/// An axis in pieces of equal size, but for the last.
struct Division {
    Division(std::int64_t whole, std::int64_t most)
        : extent(whole), count(ceil_div(whole, std::max<std::int64_t>(most, 1))), size(ceil_div(whole, count)) {
        count = ceil_div(whole, size);
    }

    /// The piece that the lowest digit of `number` names, which it removes.
    Stretch take(std::int64_t& number) const {
        const std::int64_t first = std::exchange(number, number / count) % count * size;
        return {first, std::min(size, extent - first)};
    }

    std::int64_t extent;
    std::int64_t count;
    std::int64_t size;
};

struct Patch {
    Stretch columns;
    Stretch rows;
    Stretch images;
};

/// The count that leaves the fewest lanes empty. One vector alone spends as long on loading as on multiplying.
int choose_vectors(std::int64_t channels) {
    const auto cost = [&](int vectors) {
        return round_up(channels, std::int64_t{vectors} * vector_lanes()) * (vectors == 1 ? 3 : 2);
    };
    int best = 1;
    for (int vectors = 2; vectors <= widest_panel(); ++vectors) best = cost(vectors) < cost(best) ? vectors : best;
    return best;
}

/// A task sums some patches, which are a part, for some input channels and some panels.
struct FilterCut {
    explicit FilterCut(const FilterGradient& problem)
        : vectors(choose_vectors(problem.out_channels)),
          width(std::int64_t{vectors} * vector_lanes()),
          taps(problem.spatial[0].window * problem.spatial[1].window),
          columns(problem.spatial[1].output, pixels()),
          rows(problem.spatial[0].output, pixels() / columns.size),
          images(problem.batch, pixels() / (columns.size * rows.size)),
          channels(problem.in_channels, std::min<std::int64_t>(task_floats / (taps * 128), 128)),
          panels(ceil_div(problem.out_channels, width), task_floats / (channels.size * taps * width)),
          patches(columns.count * rows.count * images.count, 1) {
        const std::int64_t parts = ceil_div(wanted_tasks, channels.count * panels.count);
        patches = {patches.extent, std::max(ceil_div(patches.extent, parts), least_patches)};
    }

    std::int64_t pixels() const { return std::max<std::int64_t>(panel_floats / width, 128); }
    std::int64_t tasks() const { return channels.count * panels.count * patches.count; }
    /// Each part has sums of its own, as [panel][input channel][tap][channel of the panel].
    std::int64_t part_floats() const { return panels.extent * channels.extent * taps * width; }

    int vectors;
    std::int64_t width;
    std::int64_t taps;
    Division columns;
    Division rows;
    Division images;
    Division channels;
    Division panels;
    Division patches;
};

class FilterSums final : public Executable {
public:
    FilterSums(const FilterGradient& problem, const FilterCut& cut)
        : problem_(problem),
          down_(problem.spatial[0]),
          across_(problem.spatial[1]),
          cut_(cut),
          phases_(std::min(across_.stride, across_.span())),
          row_floats_(cut.columns.size + ((across_.span() - 1) / across_.stride)),
          image_floats_(reached_rows(cut.rows.size) * row_floats_),
          // An odd number of cache lines keeps the planes out of each other's sets.
          plane_floats_((ceil_div(cut.images.size * image_floats_, 16) | 1) * 16),
          planes_(plan_, cut.channels.size * phases_ * plane_floats_),
          panel_(plan_, cut.pixels() * cut.width),
          segments_(plan_, cut.images.size * cut.rows.size) {
        for (std::int64_t element = 0; element < cut.channels.size * cut.taps; ++element) {
            const std::int64_t tap = element % cut.taps;
            const std::int64_t column = tap % across_.window * across_.dilation;
            const std::int64_t plane = (element / cut.taps * phases_) + (column % across_.stride);
            input_offsets_.push_back((plane * plane_floats_) + (tap / across_.window * down_.dilation * row_floats_) +
                                     (column / across_.stride));
            sum_offsets_.push_back(element * cut.width);
        }
    }

    std::size_t scratch_bytes() const override { return plan_.bytes(); }
    std::size_t workspace_bytes() const override { return cut_.patches.count * cut_.part_floats() * sizeof(float); }

    void run(const Context& context) const override {
        auto* const sums = reinterpret_cast<float*>(context.workspace);
        context.team.run(cut_.tasks(), [&](Worker& worker) {
            while (const auto task = worker.next()) sum_part({context.buffers, worker.scratch()}, *task, sums);
        });
        const Division channels(problem_.in_channels, 16);
        context.team.run(cut_.panels.extent * channels.count, [&](Worker& worker) {
            while (auto task = worker.next()) {
                const Stretch inputs = channels.take(*task);
                add_parts({context.buffers, worker.scratch()}, *task, inputs, sums);
            }
        });
    }

private:
    std::int64_t reached_rows(std::int64_t rows) const { return ((rows - 1) * down_.stride) + down_.span(); }
    std::int64_t sums_offset(std::int64_t panel, Stretch inputs) const {
        return ((panel * problem_.in_channels) + inputs.first) * cut_.taps * cut_.width;
    }
    void copy(const StripShape& size, float* to, const StripShape& to_strides, float* from,
              const StripShape& from_strides) const {
        move_({size,
               reinterpret_cast<std::byte*>(to),
               to_strides,
               reinterpret_cast<std::byte*>(from),
               0,
               from_strides,
               nullptr,
               {}});
    }

    void sum_part(const Thread& thread, std::int64_t task, float* sums) const {
        const Stretch panels = cut_.panels.take(task);
        const Stretch inputs = cut_.channels.take(task);
        sums += task * cut_.part_floats();
        const Stretch patches = cut_.patches.take(task);
        for (std::int64_t i = 0; i < patches.count; ++i) {
            std::int64_t number = patches.first + i;
            const Patch patch{cut_.columns.take(number), cut_.rows.take(number), cut_.images.take(number)};
            fill_planes(thread, patch, inputs);
            const std::span<const Segment> segments = list_rows(thread, patch);
            for (std::int64_t panel = panels.first; panel < panels.first + panels.count; ++panel) {
                const Destination destination{sums + sums_offset(panel, inputs)};
                const float* const gradient = fill_panel(thread, patch, panel);
                multiply_({.pixels = inputs.count * cut_.taps,
                           .input = planes_.in(thread.scratch),
                           .input_offsets = input_offsets_.data(),
                           .segments = segments,
                           .weights = gradient,
                           .panel_width = cut_.width,
                           .carried = i > 0 ? destination.values : nullptr,
                           .destination = &destination,
                           .output_offsets = sum_offsets_.data(),
                           .upcoming = gradient});
            }
        }
    }

    /// Columns that are a stride apart go into one plane, so each channel has one for each phase.
    void fill_planes(const Thread& thread, const Patch& patch, Stretch inputs) const {
        float* const planes = planes_.in(thread.scratch);
        std::fill_n(planes, inputs.count * phases_ * plane_floats_, 0.0F);
        const std::int64_t pixel = problem_.in_channels;
        const std::int64_t row = across_.input * pixel;
        const std::int64_t top = (patch.rows.first * down_.stride) - down_.padding;
        const std::int64_t first_row = std::max<std::int64_t>(-top, 0);
        const std::int64_t end_row = std::min(reached_rows(patch.rows.count), down_.input - top);
        for (std::int64_t phase = 0; phase < phases_; ++phase) {
            const std::int64_t left = (patch.columns.first * across_.stride) + phase - across_.padding;
            const std::int64_t first = ceil_div(std::max<std::int64_t>(-left, 0), across_.stride);
            const std::int64_t end = std::min(row_floats_, floor_div(across_.input - 1 - left, across_.stride) + 1);
            if (first >= end || first_row >= end_row) continue;
            const std::int64_t start = (((patch.images.first * down_.input) + top + first_row) * row) +
                                       ((left + (first * across_.stride)) * pixel) + inputs.first;
            copy({patch.images.count, end_row - first_row, inputs.count, end - first},
                 planes + (phase * plane_floats_) + (first_row * row_floats_) + first,
                 {image_floats_, row_floats_, phases_ * plane_floats_, 1}, thread.floats(problem_.input_slot) + start,
                 {down_.input * row, row, 1, across_.stride * pixel});
        }
    }

    std::span<const Segment> list_rows(const Thread& thread, const Patch& patch) const {
        Segment* const first = segments_.in(thread.scratch);
        Segment* next = first;
        for (std::int64_t image = 0; image < patch.images.count; ++image) {
            for (std::int64_t row = 0; row < patch.rows.count; ++row)
                *next++ = {(image * image_floats_) + (row * down_.stride * row_floats_), patch.columns.count};
        }
        return {first, next};
    }

    const float* fill_panel(const Thread& thread, const Patch& patch, std::int64_t panel) const {
        float* const values = panel_.in(thread.scratch);
        const std::int64_t pixel = problem_.out_channels;
        const std::int64_t channels = std::min(cut_.width, pixel - (panel * cut_.width));
        if (channels < cut_.width) std::fill_n(values, cut_.pixels() * cut_.width, 0.0F);
        const std::int64_t row = across_.output * pixel;
        const std::int64_t start = (((patch.images.first * down_.output) + patch.rows.first) * row) +
                                   (patch.columns.first * pixel) + (panel * cut_.width);
        const std::int64_t packed_row = patch.columns.count * cut_.width;
        copy({patch.images.count, patch.rows.count, patch.columns.count, channels}, values,
             {patch.rows.count * packed_row, packed_row, cut_.width, 1}, thread.floats(problem_.gradient_slot) + start,
             {down_.output * row, row, pixel, 1});
        return values;
    }

    void add_parts(const Thread& thread, std::int64_t panel, Stretch inputs, float* sums) const {
        float* const totals = sums + sums_offset(panel, inputs);
        for (std::int64_t part = 1; part < cut_.patches.count; ++part)
            add_(inputs.count * cut_.taps * cut_.width, totals, totals, totals + (part * cut_.part_floats()), nullptr);
        const std::int64_t filter = cut_.taps * problem_.in_channels;
        copy({1, cut_.taps, std::min(cut_.width, problem_.out_channels - (panel * cut_.width)), inputs.count},
             thread.floats(problem_.result_slot) + (panel * cut_.width * filter) + inputs.first,
             {0, problem_.in_channels, filter, 1}, totals, {0, cut_.width, 1, cut_.taps * cut_.width});
    }

    FilterGradient problem_;
    kernel::SpatialAxis down_;
    kernel::SpatialAxis across_;
    FilterCut cut_;
    std::int64_t phases_;
    std::int64_t row_floats_;
    std::int64_t image_floats_;
    std::int64_t plane_floats_;
    ScratchPlan plan_;
    Local<float> planes_;
    Local<float> panel_;
    Local<Segment> segments_;
    /// By input channel and tap.
    std::vector<std::int64_t> input_offsets_;
    std::vector<std::int64_t> sum_offsets_;
    ProductLoop multiply_ = product_loop(cut_.vectors);
    MoveLoop move_ = load_loop(sizeof(float));
    MapLoop add_ = map_loop(Op::add, f32);
};

}  // namespace

device::Candidate propose_filter_sums(FilterGradient problem, int threads) {
    if (problem.spatial.size() == 1) problem.spatial.insert(problem.spatial.begin(), kernel::SpatialAxis{});
    const FilterCut cut(problem);
    const double fill = static_cast<double>(problem.out_channels) / static_cast<double>(cut.panels.extent * cut.width);
    const double cycles = (problem.operations() / (fill * 3.6 * vector_lanes())) +
                          static_cast<double>(element_count(problem.input_extents()) * cut.panels.count) +
                          (0.25 * static_cast<double>(element_count(problem.gradient_extents()) * cut.channels.count));
    return {fmt::format("filter {}x{}x{}/{}", cut.images.size, cut.rows.size, cut.columns.size, cut.width),
            cycles / cycles_per_second / static_cast<double>(std::min<std::int64_t>(threads, cut.tasks())),
            std::nullopt, [problem, cut] { return std::make_shared<FilterSums>(problem, cut); }};
}

}  // namespace ferrule::cpu
