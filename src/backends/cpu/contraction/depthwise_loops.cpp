#include "backends/cpu/contraction/kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/contraction/depthwise_loops.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/contraction/finish-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::cpu::HWY_NAMESPACE {
namespace {

/// The taps along one axis that fall inside the image.
struct Taps {
    std::int64_t first;
    std::int64_t end;
};

HWY_INLINE Taps taps_inside(const kernel::SpatialAxis& axis, std::int64_t output, std::int64_t first,
                            std::int64_t end) {
    const std::int64_t start = output * axis.stride;
    Taps taps{0, axis.window};
    while (taps.first < taps.end && start + (taps.first * axis.dilation) < first) ++taps.first;
    while (taps.first < taps.end && start + ((taps.end - 1) * axis.dilation) >= end) --taps.end;
    return taps;
}

/// Neighbouring outputs of one row that have the same taps.
struct Run {
    std::int64_t y;
    std::int64_t x;
    Taps down;
    Taps across;
};

/// Does `vectors` vectors of channels at a time, from `channel` on, while there are that many. Gives the next channel.
template <int pixels, int vectors>
HWY_INLINE std::int64_t filter_channels(const Image& image, const Depthwise& filter, const Destination& to,
                                        const Run& run, std::int64_t channel) {
    const std::int64_t pixel_step = filter.across.stride * image.pixel_stride;
    const std::int64_t row_step = filter.down.dilation * image.row_stride;
    const std::int64_t tap_step = filter.across.dilation * image.pixel_stride;
    const std::int64_t corner = image.offset + (run.y * filter.down.stride * image.row_stride) + (run.x * pixel_step) +
                                (run.down.first * row_step) + (run.across.first * tap_step);
    const std::int64_t weight_row = filter.across.window * filter.tap_stride;
    const float* const first_weights =
        filter.weights + (run.down.first * weight_row) + (run.across.first * filter.tap_stride);
    std::int64_t offsets[pixels];
    FERRULE_UNROLLED
    for (int p = 0; p < pixels; ++p) offsets[p] = (run.y * to.row_stride) + ((run.x + p) * to.pixel_stride);

    for (; channel + ((vectors - 1) * lanes) < filter.channels; channel += vectors * lanes) {
        Floats sums[pixels * vectors];
        FERRULE_UNROLLED
        for (Floats& sum : sums) sum = splat(0);
        for (std::int64_t row = 0; row < run.down.end - run.down.first; ++row) {
            const float* inputs = image.values + (corner + (row * row_step) + channel);
            const float* weights = first_weights + (row * weight_row) + channel;
            for (std::int64_t tap = run.across.first; tap < run.across.end; ++tap) {
                FERRULE_UNROLLED
                for (int v = 0; v < vectors; ++v) {
                    const Floats weight = load(weights + (v * lanes));
                    FERRULE_UNROLLED
                    for (int p = 0; p < pixels; ++p) {
                        Floats& sum = sums[(p * vectors) + v];
                        sum = hn::MulAdd(load(inputs + (p * pixel_step) + (v * lanes)), weight, sum);
                    }
                }
                inputs += tap_step;
                weights += filter.tap_stride;
            }
        }
        finish<pixels, vectors>(sums, to, offsets, channel);
    }
    return channel;
}

template <int pixels, int vectors>
HWY_NOINLINE void filter_run(const Image& image, const Depthwise& filter, const Destination& to, const Run& run) {
    const std::int64_t channel = filter_channels<pixels, vectors>(image, filter, to, run, 0);
    if (channel < filter.channels) filter_channels<pixels, 1>(image, filter, to, run, channel);
}

void filter_tile(const Image& image, const Depthwise& filter, const Destination& to) {
    constexpr int together = 4;
    const kernel::SpatialAxis& across = filter.across;
    for (std::int64_t y = 0; y < filter.rows; ++y) {
        const Taps down = taps_inside(filter.down, y, image.first_row, image.end_row);
        for (std::int64_t x = 0; x < filter.columns;) {
            const std::int64_t last = x + together - 1;
            if (last < filter.columns && x * across.stride >= image.first_column &&
                (last * across.stride) + across.span() <= image.end_column) {
                filter_run<together, 2>(image, filter, to, {y, x, down, {0, across.window}});
                x += together;
            } else {
                filter_run<1, 4>(image, filter, to,
                                 {y, x, down, taps_inside(across, x, image.first_column, image.end_column)});
                ++x;
            }
        }
    }
}

DepthwiseLoop find_depthwise() {
    return filter_tile;
}

}  // namespace
}  // namespace ferrule::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ferrule::cpu {

HWY_EXPORT(find_depthwise);

DepthwiseLoop depthwise_loop() {
    return HWY_DYNAMIC_DISPATCH(find_depthwise)();
}

}  // namespace ferrule::cpu
#endif
