#pragma once

#include <string>
#include <vector>

#include "kernel/kernel.hpp"

namespace ferrule::kernel {

/// One spatial axis of a convolution. Output `o` with tap `t` reads input `o * stride + t * dilation - padding`, or 0
/// where that is outside the input.
struct SpatialAxis {
    std::int64_t input = 1;
    std::int64_t output = 1;
    std::int64_t window = 1;
    std::int64_t stride = 1;
    std::int64_t dilation = 1;
    std::int64_t padding = 0;

    /// The inputs that one output reaches across.
    std::int64_t span() const { return ((window - 1) * dilation) + 1; }
};

/// True if the windows reach across a vast image that is nearly all padding. A provider that copies tiles with their
/// padding, or steps across it in 32 bits, must leave such a problem to the plain reduction.
bool is_mostly_padding(std::span<const SpatialAxis> spatial);

/// A convolution or matrix product with its fused neighbours: the problem that providers are offered.
///
///     sum(b, o..., g * out_channels + n) = Σ input(b, i(o, t)..., g * in_channels + k) * weights(g * out_channels + n,
///     t..., k)
///
/// A matrix product has no spatial axes: its rows are `batch`, and a stack of right-hand matrices is `groups`.
/// The hooks share one numbering of buffers, take and give values held in `arithmetic_type(operand_type)`, and may be
/// called only at points inside their space.
struct Contraction {
    std::int64_t groups = 1;
    std::int64_t batch = 1;
    std::int64_t in_channels = 1;   ///< in each group
    std::int64_t out_channels = 1;  ///< in each group
    std::vector<SpatialAxis> spatial;

    /// What both operands may be rounded to. Sums are made in its arithmetic type.
    DType operand_type = f32;
    /// These let f32 operands be rounded to TF32, or to bf16, on their way into the products.
    bool allow_tf32 = false;
    bool allow_bf16 = false;

    /// Load hooks over (batch, input..., channel). Their channels, one hook after another, are the input's: a
    /// concatenation is never written out. There are several only when there is one group.
    /// Where a hook's `live` does not hold, the input is padding. That is a condition on spatial axes, one at a time.
    std::vector<Kernel> inputs;
    /// A load hook over (groups * out_channels, window..., in_channels).
    Kernel weights;
    /// True if the weights are the same in every run, so that packing them costs a run nothing.
    bool constant_weights = false;
    /// The store hook, over (batch, output..., groups * out_channels). Its argument is the sum.
    Kernel output;

    /// The hooks use slots below this. The slot with this number holds the weights as a provider packed them.
    int packed_slot = 0;

    Shape input_extents() const;
    Shape window_extents() const;
    /// The points of the output in one channel: batch times all spatial extents.
    std::int64_t rows() const;
    /// The terms in one sum: taps times `in_channels`.
    std::int64_t depth() const;
    /// Floating-point operations, counting a multiply and an add as two.
    double operations() const;
    /// True if each point of the output reads only the same point of the input.
    bool is_pointwise() const;
    /// True if the call's extents decide how much of the problem there is.
    bool is_bounded() const { return !output.live.always() || !inputs[0].live.always(); }
};

/// Contractions of one operand type and one group, with constant weights and one numbering of buffers. Each after the
/// first is pointwise and has no load hooks: its input is what the store hook before it gives in place of storing.
using Chain = std::vector<Contraction>;

class Builder;

/// Adds code that reads the input at (batch, input..., channel), through whichever hook has that channel.
/// The result is 0 where the coordinates are outside the input, or `guard` does not hold.
Id load_input(Builder& builder, const Contraction& problem, const Coordinates& at, const Guard& guard = {});

/// Adds code that reads the weight at (out channel, tap..., in channel), or gives 0 where `guard` does not hold.
Id load_weight(Builder& builder, const Contraction& problem, const Coordinates& at, const Guard& guard = {});

/// The whole problem as an ordinary kernel with one reduction. It serves every type and shape on every device.
Kernel as_kernel(const Contraction& problem);

/// A few words for people, such as "conv 3x3 32->64".
std::string summarize(const Contraction& problem);
/// The whole problem as text. It serves as a cache key.
std::string to_string(const Contraction& problem);
std::string to_string(const Chain& chain);

}  // namespace ferrule::kernel
