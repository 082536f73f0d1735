#include "backends/cpu/contraction/kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/contraction/winograd_loops.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/contraction/finish-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ferrule::cpu::HWY_NAMESPACE {
namespace {

constexpr float a = winograd_near;
constexpr float b = winograd_far;

/// `factor * x + y`
HWY_INLINE Floats add_scaled(float factor, Floats x, Floats y) {
    return hn::MulAdd(splat(factor), x, y);
}

/// `y - factor * x`
HWY_INLINE Floats sub_scaled(float factor, Floats x, Floats y) {
    return hn::NegMulAdd(splat(factor), x, y);
}

// The transforms along one axis. A point's input factors are the coefficients of the product of (x - q) over the other
// finite points q. Its output factors are its powers.

HWY_INLINE void to_points(const Floats (&x)[4], Floats (&y)[4]) {
    y[0] = hn::Sub(x[2], x[0]);
    y[1] = hn::Add(x[2], x[1]);
    y[2] = hn::Sub(x[2], x[1]);
    y[3] = hn::Sub(x[3], x[1]);
}

HWY_INLINE void from_points(const Floats (&y)[4], Floats (&x)[2]) {
    x[0] = hn::Add(y[0], hn::Add(y[1], y[2]));
    x[1] = hn::Add(y[3], hn::Sub(y[1], y[2]));
}

HWY_INLINE void to_points(const Floats (&x)[6], Floats (&y)[6]) {
    const Floats even_near = sub_scaled(b * b, x[2], x[4]);
    const Floats odd_near = sub_scaled(b * b, x[1], x[3]);
    const Floats even_far = sub_scaled(a * a, x[2], x[4]);
    const Floats odd_far = sub_scaled(a * a, x[1], x[3]);
    y[0] = sub_scaled(a * a, sub_scaled(b * b, x[0], x[2]), even_near);
    y[1] = add_scaled(a, odd_near, even_near);
    y[2] = sub_scaled(a, odd_near, even_near);
    y[3] = add_scaled(b, odd_far, even_far);
    y[4] = sub_scaled(b, odd_far, even_far);
    y[5] = sub_scaled(a * a, odd_near, sub_scaled(b * b, x[3], x[5]));
}

HWY_INLINE void from_points(const Floats (&y)[6], Floats (&x)[4]) {
    const Floats even_near = hn::Add(y[1], y[2]);
    const Floats odd_near = hn::Sub(y[1], y[2]);
    const Floats even_far = hn::Add(y[3], y[4]);
    const Floats odd_far = hn::Sub(y[3], y[4]);
    x[0] = hn::Add(y[0], hn::Add(even_near, even_far));
    x[1] = add_scaled(a, odd_near, hn::Mul(splat(b), odd_far));
    x[2] = add_scaled(a * a, even_near, hn::Mul(splat(b * b), even_far));
    x[3] = add_scaled(a * a * a, odd_near, add_scaled(b * b * b, odd_far, y[5]));
}

/// Bit `i` says whether `start + i` is in [first, end).
unsigned inside(std::int64_t start, int count, std::int64_t first, std::int64_t end) {
    unsigned bits = 0;
    for (int i = 0; i < count; ++i) bits |= start + i >= first && start + i < end ? 1U << i : 0;
    return bits;
}

/// Only a patch that is not `whole` looks at which of its rows and columns are inside the image.
template <int points, bool whole>
HWY_INLINE void forward_patch(const Image& image, std::int64_t corner, unsigned rows, unsigned columns, float* out,
                              const Spectrum& spectrum) {
    const float* const values = image.values;
    const std::int64_t row_stride = image.row_stride;
    const std::int64_t pixel_stride = image.pixel_stride;
    const std::int64_t point_stride = spectrum.point_stride;
    for (std::int64_t channel = 0; channel < spectrum.channels; channel += lanes) {
        Floats halfway[points][points];
        for (int row = 0; row < points; ++row) {
            const std::int64_t start = corner + (row * row_stride) + channel;
            const unsigned present = ((rows >> row) & 1U) != 0 ? columns : 0;
            Floats line[points];
            FERRULE_UNROLLED
            for (int i = 0; i < points; ++i) {
                line[i] = whole || ((present >> i) & 1U) != 0 ? load(values + (start + (i * pixel_stride))) : splat(0);
            }
            to_points(line, halfway[row]);
        }
        float* next = out + channel;
        for (int column = 0; column < points; ++column) {
            Floats line[points];
            Floats result[points];
            FERRULE_UNROLLED
            for (int i = 0; i < points; ++i) line[i] = halfway[i][column];
            to_points(line, result);
            FERRULE_UNROLLED
            for (int i = 0; i < points; ++i, next += point_stride) store(result[i], next);
        }
    }
}

/// Point (i, j), where `i` is along the rows and `j` along the columns, has the number `j * points + i`.
template <int side>
void forward(const Image& image, const Spectrum& spectrum) {
    constexpr int points = side + 2;
    constexpr unsigned all = (1U << points) - 1;
    float* out = spectrum.values;
    for (std::int64_t y = 0; y < spectrum.rows; y += side) {
        const unsigned rows = inside(y, points, image.first_row, image.end_row);
        for (std::int64_t x = 0; x < spectrum.columns; x += side, out += spectrum.patch_stride) {
            const std::int64_t corner = image.offset + (y * image.row_stride) + (x * image.pixel_stride);
            if (rows == all && x >= image.first_column && x + points <= image.end_column) {
                forward_patch<points, true>(image, corner, all, all, out, spectrum);
            } else {
                const unsigned columns = inside(x, points, image.first_column, image.end_column);
                forward_patch<points, false>(image, corner, rows, columns, out, spectrum);
            }
        }
    }
}

template <int side>
HWY_INLINE void backward_patch(const float* in, const Spectrum& spectrum, const Destination& to, std::int64_t y,
                               std::int64_t x) {
    constexpr int points = side + 2;
    const std::int64_t rows = HWY_MIN(side, spectrum.rows - y);
    const std::int64_t columns = HWY_MIN(side, spectrum.columns - x);
    const std::int64_t point_stride = spectrum.point_stride;
    std::int64_t offsets[side];
    FERRULE_UNROLLED
    for (int i = 0; i < side; ++i) offsets[i] = (y * to.row_stride) + ((x + i) * to.pixel_stride);

    for (std::int64_t channel = 0; channel < spectrum.channels; channel += lanes) {
        Floats halfway[points][side];
        const float* next = in + channel;
        for (auto& column : halfway) {
            Floats line[points];
            FERRULE_UNROLLED
            for (int i = 0; i < points; ++i, next += point_stride) line[i] = load(next);
            from_points(line, column);
        }
        for (std::int64_t row = 0; row < rows; ++row) {
            Floats line[points];
            Floats sums[side];
            std::int64_t places[side];
            FERRULE_UNROLLED
            for (int i = 0; i < points; ++i) line[i] = halfway[i][row];
            from_points(line, sums);
            FERRULE_UNROLLED
            for (int i = 0; i < side; ++i) places[i] = offsets[i] + (row * to.row_stride);
            if (columns == side) {
                finish<side, 1>(sums, to, places, channel);
                continue;
            }
            FERRULE_UNROLLED
            for (int i = 0; i < side - 1; ++i) {
                Floats sum[1] = {sums[i]};
                if (i < columns) finish<1, 1>(sum, to, places + i, channel);
            }
        }
    }
}

template <int side>
void backward(const Spectrum& spectrum, const Destination& destination) {
    // A copy, which stores cannot alias.
    const Destination to = destination;
    const float* in = spectrum.values;
    for (std::int64_t y = 0; y < spectrum.rows; y += side) {
        for (std::int64_t x = 0; x < spectrum.columns; x += side, in += spectrum.patch_stride) {
            backward_patch<side>(in, spectrum, to, y, x);
        }
    }
}

WinogradLoops find_winograd(int side) {
    return side == 2 ? WinogradLoops{forward<2>, backward<2>} : WinogradLoops{forward<4>, backward<4>};
}

}  // namespace
}  // namespace ferrule::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ferrule::cpu {

HWY_EXPORT(find_winograd);

WinogradLoops winograd_loops(int side) {
    return HWY_DYNAMIC_DISPATCH(find_winograd)(side);
}

}  // namespace ferrule::cpu
#endif
