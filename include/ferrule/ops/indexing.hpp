#pragma once

#include "ferrule/ops/operand.hpp"

namespace ferrule {

// Indices are integers of any type. A negative one counts from the end, and one that is still out of range is clamped.

/// Replaces one axis of `x` by all axes of `indices`, as NumPy's `take` does.
FERRULE_API Value take(const Value& x, const Value& indices, int axis = 0);
/// For each index, the element of `x` at the same coordinates, but with the index along `axis`. The two have one rank,
/// and along the other axes `indices` is no longer than `x`.
FERRULE_API Value take_along_axis(const Value& x, const Value& indices, int axis);
/// Takes what each tuple of coordinates, along the last axis of `indices`, names in the leading axes of `x`. The two
/// first share `batch_axes` axes.
FERRULE_API Value gather_nd(const Value& x, const Value& indices, int batch_axes = 0);
/// Booleans with a new axis of extent `depth`, which are true at each index. An index out of range sets none.
FERRULE_API Value one_hot(const Value& indices, const Extent& depth, int axis = -1);
/// Reverses the first `lengths` elements of each run along one axis. The lengths broadcast to `x`, with extent 1 there.
FERRULE_API Value reverse_subsequences(const Value& x, const Value& lengths, int axis);

struct UpdateSliceOptions {
    /// What lies beyond one end of the axis continues at the other, instead of being dropped.
    bool wrap = false;
};

/// A copy of `x` with `update`, which may be shorter along one axis, written from `starts` on. The starts broadcast to
/// `x`, with extent 1 there. They are no indices: a negative one lies before the beginning.
FERRULE_API Value update_slice(const Value& x, const Value& update, const Value& starts, int axis,
                               const UpdateSliceOptions& options = {});

/// Zeroes each matrix above one diagonal: the main one, or that many places above it, as a number or an i64 value.
FERRULE_API Value tril(const Value& x, const Operand& diagonal = 0);
/// Zeroes each matrix below one diagonal.
FERRULE_API Value triu(const Value& x, const Operand& diagonal = 0);

}  // namespace ferrule
