#pragma once

#include <optional>

#include "kernel/contraction.hpp"

// Recognises the few hooks that vendor libraries can take over.

namespace ferrule::kernel {

/// A buffer seen as an array over a hook's axes, in elements. An axis of extent 1 has stride 0.
struct View {
    int slot = 0;
    DType type = f32;
    std::int64_t offset = 0;
    Shape strides;

    /// True if the view starts at its buffer's start, and is row-major over `extents` without gaps.
    bool is_dense(const Shape& extents) const;
    /// True if it is dense and holds `wanted`: the one form of tensor that every vendor library takes.
    bool is_plain(DType wanted, const Shape& extents) const { return type == wanted && is_dense(extents); }
};

/// What a load hook reads, if it does nothing but read.
std::optional<View> match_view(const Kernel& hook);
/// What a store of a hook with `rank` axes writes, if it writes at every point.
std::optional<View> match_view(const Store& store, int rank);

/// The slot of a contraction's input, if it has one load hook, which reads a plain tensor of the operand type.
std::optional<int> match_plain_input(const Contraction& problem);

/// A store hook of the form `destination = clamp(sum + bias + residual, lowest, highest)`.
struct Epilogue {
    View destination;
    /// Varies along the last axis alone, with stride 1.
    std::optional<View> bias;
    std::optional<View> residual;
    std::optional<double> lowest;
    std::optional<double> highest;

    bool is_clamped() const { return lowest || highest; }
    bool is_relu() const { return lowest == 0.0 && !highest; }
};

std::optional<Epilogue> match_epilogue(const Kernel& hook);

}  // namespace ferrule::kernel
