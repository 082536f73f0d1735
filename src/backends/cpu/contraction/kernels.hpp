#pragma once

#include <cstdint>
#include <span>

#include "base/dtype.hpp"
#include "kernel/contraction.hpp"

// The vector loops of contractions. All strides and offsets are in floats.

namespace ferrule::cpu {

/// Where sums go, and what happens to them on the way, in this order: bias, residual, clamp, leak.
struct Destination {
    float* values = nullptr;
    std::int64_t row_stride = 0;
    std::int64_t pixel_stride = 0;
    /// By channel, or null.
    const float* bias = nullptr;
    /// Laid out like `values`, or null.
    const float* residual = nullptr;
    bool clamps = false;
    float lowest = 0;
    float highest = 0;
    /// Whether negative values are scaled: by `slopes`, which go by channel, or by `slope` if that is null.
    bool leaks = false;
    const float* slopes = nullptr;
    float slope = 0;
};

/// Terms of a sum whose inputs are neighbours in memory.
struct Segment {
    std::int64_t offset;
    std::int64_t length;
};

/// Multiplies some pixels by one *panel* of packed weights: a few vectors of output channels for each term in turn.
struct Product {
    std::int64_t pixels = 0;
    /// The inputs of pixel `p` are the segments of `input + input_offsets[p]`.
    const float* input = nullptr;
    const std::int64_t* input_offsets = nullptr;
    std::span<const Segment> segments;
    const float* weights = nullptr;
    /// The floats from one term's weights to the next's, and from one pixel's `carried` sums to the next's.
    std::int64_t panel_width = 0;
    /// The sums of earlier terms, or null.
    const float* carried = nullptr;
    /// Pixel `p` goes to `output_offsets[p] + channel` in the destination.
    const Destination* destination = nullptr;
    const std::int64_t* output_offsets = nullptr;
    std::int64_t channel = 0;
    /// The weights of the next product, which are fetched into the cache meanwhile.
    const float* upcoming = nullptr;
};

using ProductLoop = void (*)(const Product& product);

/// The most vectors in a panel.
int widest_panel();
/// The pixels whose sums fit in registers, for a panel of this many vectors.
int pixels_at_once(int vectors);
/// A wider panel for a product of just one pixel, which with fewer sums would wait on its own additions.
inline constexpr int lone_pixel_panel = 8;
/// With factors of bf16, each float of the inputs and the weights holds two, and a term is the sum of both products.
ProductLoop product_loop(int vectors, DType factor_type = f32);
/// True if the processor has the instruction for that.
bool multiplies_bf16();

/// The floats that some factors fill.
inline std::int64_t floats_for(std::int64_t factors, DType type) {
    return factors * static_cast<std::int64_t>(size_of(type)) / std::int64_t{sizeof(float)};
}

/// Pixels with their channels side by side. Outside the rows and columns given, the image is 0 and is not read.
struct Image {
    const float* values = nullptr;
    std::int64_t offset = 0;
    std::int64_t row_stride = 0;
    std::int64_t pixel_stride = 0;
    std::int64_t first_row = 0;
    std::int64_t end_row = 0;
    std::int64_t first_column = 0;
    std::int64_t end_column = 0;
};

/// A filter for each channel, applied to `rows` by `columns` outputs. The first output's first tap is at (0, 0).
struct Depthwise {
    /// As [tap][channel].
    const float* weights;
    std::int64_t tap_stride;
    kernel::SpatialAxis down;
    kernel::SpatialAxis across;
    std::int64_t rows;
    std::int64_t columns;
    /// Rounded up to whole vectors when read or written.
    std::int64_t channels;
};

using DepthwiseLoop = void (*)(const Image& image, const Depthwise& filter, const Destination& destination);

DepthwiseLoop depthwise_loop();

/// Winograd's transforms of the patches that cover `rows` by `columns` outputs, as [point][patch][channel].
struct Spectrum {
    float* values;
    std::int64_t point_stride;
    std::int64_t patch_stride;
    std::int64_t rows;
    std::int64_t columns;
    /// Rounded up to whole vectors when read or written.
    std::int64_t channels;
};

struct WinogradLoops {
    void (*forward)(const Image& image, const Spectrum& spectrum);
    void (*backward)(const Spectrum& spectrum, const Destination& destination);
};

/// F(4x4, 3x3) evaluates at 0, ±near, ±far and infinity. These have short mantissas, and err less than 1 and 2 do.
inline constexpr float winograd_near = 0.625F;
inline constexpr float winograd_far = 1.5F;

/// For patches that give 2 or 4 outputs a side. F(2x2, 3x3) evaluates at 0, ±1 and infinity.
WinogradLoops winograd_loops(int side);

}  // namespace ferrule::cpu
