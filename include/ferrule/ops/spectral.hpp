#pragma once

#include <cstdint>
#include <optional>

#include "ferrule/graph.hpp"

namespace ferrule {

// A signal's last axis holds the parts of each element: 1 for real numbers, or 2 for the real and imaginary parts.

struct DftOptions {
    /// The signal is cut or padded with zeros to this length. By default it is the axis's extent n, or 2 (n - 1) for a
    /// one-sided inverse.
    std::optional<std::int64_t> length{};
    /// Transforms back, and divides by the length.
    bool inverse = false;
    /// The signal is real, and the spectrum holds only the first `length / 2 + 1` frequencies. The inverse then gives
    /// one part.
    bool onesided = false;
};

/// The discrete Fourier transform along any axis but the last, in O(n log n) steps for every length. Throws
/// Unsupported if the length is a named extent, or above 2^26.
FERRULE_API Value dft(const Value& x, int axis = -2, const DftOptions& options = {});

struct StftOptions {
    /// [frame length], which multiplies each frame.
    std::optional<Value> window{};
    bool onesided = true;
};

/// Turns [..., samples, parts] into [..., frames, frequencies, 2]: the `dft` of each whole frame, `step` samples apart.
FERRULE_API Value stft(const Value& x, std::int64_t frame_length, std::int64_t step, const StftOptions& options = {});

enum class WindowKind : std::uint8_t { hann, hamming, blackman };

struct WindowOptions {
    /// The first `size` elements of a symmetric window of `size + 1`, as frames that overlap need.
    bool periodic = true;
    DType dtype = f32;
};

/// A window of `size` elements. Hamming's has the coefficient 25/46.
FERRULE_API Value cosine_window(const Graph& graph, WindowKind kind, const Extent& size,
                                const WindowOptions& options = {});

struct MelOptions {
    std::int64_t bands = 0;
    std::int64_t dft_length = 0;
    /// These three are in hertz.
    double sample_rate = 0;
    double lowest = 0;
    double highest = 0;
    DType dtype = f32;
};

/// [dft_length / 2 + 1, bands]: triangular filters that are evenly spaced in mel, with their corners on whole
/// frequencies, as ONNX defines them.
FERRULE_API Value mel_filters(const Graph& graph, const MelOptions& options);

}  // namespace ferrule
