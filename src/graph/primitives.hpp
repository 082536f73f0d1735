#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "base/host_array.hpp"
#include "base/op.hpp"
#include "ferrule/extent.hpp"
#include "graph/control.hpp"
#include "kernel/index.hpp"

// The primitives that every public operator is lowered onto. Nothing broadcasts or converts by itself, and every axis
// is in [0, rank).

namespace ferrule::kernel {
struct Recurrence;
}

namespace ferrule::ir {

/// One of the graph's inputs.
struct Input {
    DType dtype;
    Extents shape;
};

struct Constant {
    HostArray array;
    /// Its point is its small size, so what follows from it is worked out in every run, and never kept as weights.
    bool compact = false;
};

/// Extents as data: an i64 tensor with one axis. It becomes a constant once the input shapes are known.
struct ExtentList {
    Extents values;
};

/// 0, 1, ..., count - 1, as i64.
struct Iota {
    Extent count;
};

/// `op` at each element of operands that all have one shape. Not for `Op::cast`.
struct Map {
    Op op;
};

/// `Op::cast` at each element.
struct Cast {
    DType dtype;
    /// False where an operator only returns to its operand's half type, so that a kernel may keep the wider value.
    bool rounds = true;
};

/// Between a storage type and its code, a u8. Apart from this, values of those types are only moved and selected.
struct Reinterpret {
    DType dtype;
};

/// The same elements in the same row-major order.
struct Reshape {
    Extents shape;
};

/// The result's axis `i` is the operand's axis `order[i]`.
struct Permute {
    Axes order;
};

/// Repeats the axes of extent 1. The rank stays.
struct Broadcast {
    Extents shape;
};

/// Along each axis, `shape` elements from `starts` on, `steps` apart. A step may be negative. All must be in range.
struct Slice {
    Extents starts;
    Shape steps;
    Extents shape;
};

enum class PadMode : std::uint8_t {
    constant,   ///< `fill`
    edge,       ///< a a | a b c | c c
    reflect,    ///< c b | a b c | b a
    symmetric,  ///< b a | a b c | c b
    wrap,       ///< b c | a b c | a b
};

/// Adds elements, never a negative number, at both ends of each axis. They may be more than the axis has.
struct Pad {
    Extents before;
    Extents after;
    PadMode mode = PadMode::constant;
    /// Converted to the operand's type.
    Literal fill{};
};

struct Concat {
    int axis;
};

/// Sliding windows over the last `sizes.size()` axes: [..., x, y] becomes [..., windows in x, windows in y, size in x,
/// size in y]. Only whole windows count.
struct Window {
    Shape sizes;
    Shape strides;
    Shape dilations;
};

/// Of (data, indices): replaces one axis of the data by all axes of the integer indices, as NumPy's `take` does.
/// A negative index counts from the end, and one that is still out of range is clamped.
struct Gather {
    int axis;
};

/// Of (data, indices, updates): the data, with each update written to where `Gather` would read it from. The last one
/// wins, unless `op` combines it with what is there. An index that is out of range is dropped, not clamped.
struct Scatter {
    int axis;
    std::optional<Op> op{};
};

/// The operand's element at coordinates that are functions of the result's axes, or 0 where they are out of range.
/// Only the compiler makes it, once every extent is a number.
struct Lookup {
    Shape shape;
    kernel::Coordinates at;
};

/// The i64 positions of the first `count` elements in a stable order along one axis. NaN is the largest.
struct Sort {
    int axis;
    bool descending;
    Extent count;
};

/// Combines along `axes`, in ascending order, each of which stays with extent 1. See `is_reduction`.
struct Reduce {
    Op op;
    Axes axes;
};

/// The running total along one axis, each element included in its own.
struct Scan {
    Op op;
    int axis;
};

/// [batch..., m, k] times [batch..., k, n]. The right operand may instead be one matrix, [k, n].
struct Matmul {};

/// Cross-correlates [batch, channels, spatial...] with [out channels, channels / groups, window...], padding with 0.
struct Conv {
    Shape strides;
    Shape dilations;
    Extents pad_before;
    /// A negative amount leaves out the end of the input.
    Extents pad_after;
    std::int64_t groups = 1;
};

struct Procedure;

/// Runs a traced kernel at each point of `space`. It has a result of that shape for each value that the procedure
/// returns, and then one for each tensor that it writes.
struct Custom {
    std::shared_ptr<const Procedure> procedure;
    Extents space;
    /// Those that the procedure refers to.
    Extents extents;
};

/// Of (input, gradient of the result): the gradient of a convolution's weights, [out channels, channels / groups,
/// window...]. With no spatial axes, that of the weights of a linear layer. The compiler lowers it onto contractions.
struct FilterGradient {
    Conv conv;
    Extents window;
};

/// A `Loop` that the compiler has found to be a recurrent layer. The problem's hooks read operand `i`, dense, from slot
/// `i`, and write the f32 result to the next slot.
struct Recurrence {
    std::shared_ptr<const kernel::Recurrence> problem;
    Shape shape;
};

/// A named operator, such as "softmax", whose first region computes its results from its operands. A second, if it
/// has one, computes the operands' gradients from the operands, the results and the results' gradients.
struct Composite {
    std::string name;
};

using Primitive =
    std::variant<Input, Constant, ExtentList, Iota, Map, Cast, Reinterpret, Reshape, Permute, Broadcast, Slice, Pad,
                 Concat, Window, Gather, Scatter, Lookup, Sort, Reduce, Scan, Matmul, Conv, FilterGradient, Custom,
                 Recurrence, Composite, Argument, Loop, Measure, If, While, Deferred>;

/// A word for messages, such as "reshape" or "add".
std::string_view name_of(const Primitive& primitive);

}  // namespace ferrule::ir
