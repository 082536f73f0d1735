#pragma once

#include <optional>
#include <vector>

#include "ferrule/ops/operand.hpp"
#include "ferrule/shape.hpp"

namespace ferrule {

/// The same elements, in row-major order, with another shape. One extent may be -1.
FERRULE_API Value reshape(const Value& x, const Extents& shape);
/// Merges the axes from `first` to `last`, both included.
FERRULE_API Value flatten(const Value& x, int first = 0, int last = -1);
/// Removes axes of extent 1.
FERRULE_API Value squeeze(const Value& x, const Axes& axes);
/// Adds axes of extent 1. They are counted in the result.
FERRULE_API Value expand_dims(const Value& x, const Axes& axes);
/// A tensor whose axis `i` is the axis `order[i]` of `x`.
FERRULE_API Value permute(const Value& x, const Axes& order);
/// Swaps two axes.
FERRULE_API Value transpose(const Value& x, int a = -2, int b = -1);
/// Repeats axes of extent 1, and adds leading axes, as NumPy does.
FERRULE_API Value broadcast_to(const Value& x, const Extents& shape);
/// Repeats the whole tensor, `counts[i]` times along axis `i`.
FERRULE_API Value tile(const Value& x, const Extents& counts);
/// Repeats each element, `counts[i]` times along axis `i`.
FERRULE_API Value repeat(const Value& x, const Extents& counts);

/// Python's `start:stop:step`. A negative bound counts from the end, and one that is out of range is clamped.
struct Range {
    std::optional<Extent> start{};
    std::optional<Extent> stop{};
    std::int64_t step = 1;
};

/// The elements in a range along one axis.
FERRULE_API Value slice(const Value& x, int axis, const Range& range);
/// Reverses one axis.
FERRULE_API Value flip(const Value& x, int axis);
/// Cuts one axis into parts whose extents add up to its own.
FERRULE_API std::vector<Value> split(const Value& x, int axis, const Extents& extents);
/// Joins tensors along an axis that they have.
FERRULE_API Value concat(const std::vector<Value>& parts, int axis);
/// Joins tensors of one shape along a new axis.
FERRULE_API Value stack(const std::vector<Value>& parts, int axis);

enum class PadMode : std::uint8_t {
    constant,   ///< the number `fill`
    edge,       ///< a a | a b c | c c
    reflect,    ///< c b | a b c | b a
    symmetric,  ///< b a | a b c | c b
    wrap,       ///< b c | a b c | a b
};

struct PadOptions {
    PadMode mode = PadMode::constant;
    Number fill = 0;
};

/// Adds elements at both ends of the last `before.size()` axes. A negative amount first removes elements.
FERRULE_API Value pad(const Value& x, const Extents& before, const Extents& after, const PadOptions& options = {});

/// How the channel axis is divided when it holds blocks of pixels.
enum class BlockOrder : std::uint8_t {
    channel_major,  ///< [channel, row, column], as in PyTorch's pixel shuffle and ONNX's CRD
    block_major,    ///< [row, column, channel], as in TensorFlow and ONNX's DCR
};

/// Turns [n, c * block * block, h, w] into [n, c, h * block, w * block].
FERRULE_API Value depth_to_space(const Value& x, std::int64_t block, BlockOrder order = BlockOrder::channel_major);
/// The inverse of `depth_to_space`.
FERRULE_API Value space_to_depth(const Value& x, std::int64_t block, BlockOrder order = BlockOrder::channel_major);

}  // namespace ferrule
