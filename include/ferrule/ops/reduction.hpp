#pragma once

#include <initializer_list>
#include <optional>

#include "ferrule/graph.hpp"
#include "ferrule/shape.hpp"

namespace ferrule {

/// The axes that a reduction runs over: one, a list, or by default all. An empty `Axes` reduces nothing.
class AxisSet {
public:
    AxisSet() = default;
    AxisSet(int axis) : list_(Axes{axis}) {}
    AxisSet(std::initializer_list<int> axes) : list_(Axes(axes)) {}
    AxisSet(Axes axes) : list_(std::move(axes)) {}

    /// Nothing if the set holds all axes.
    const std::optional<Axes>& list() const { return list_; }

private:
    std::optional<Axes> list_;
};

struct ReduceOptions {
    /// Keeps each reduced axis, with extent 1.
    bool keep_dims = false;
};

/// The sum, or 0 of no elements.
FERRULE_API Value sum(const Value& x, const AxisSet& axes = {}, const ReduceOptions& options = {});
/// The product, or 1 of no elements.
FERRULE_API Value prod(const Value& x, const AxisSet& axes = {}, const ReduceOptions& options = {});
/// The smallest element: NaN if any is, and the type's highest value if there is none.
FERRULE_API Value min(const Value& x, const AxisSet& axes = {}, const ReduceOptions& options = {});
/// The largest element: NaN if any is, and the type's lowest value if there is none.
FERRULE_API Value max(const Value& x, const AxisSet& axes = {}, const ReduceOptions& options = {});
/// True if any element is not 0.
FERRULE_API Value any(const Value& x, const AxisSet& axes = {}, const ReduceOptions& options = {});
/// True if no element is 0.
FERRULE_API Value all(const Value& x, const AxisSet& axes = {}, const ReduceOptions& options = {});
/// The mean of floats.
FERRULE_API Value mean(const Value& x, const AxisSet& axes = {}, const ReduceOptions& options = {});
/// The mean squared distance of floats from their mean.
FERRULE_API Value variance(const Value& x, const AxisSet& axes = {}, const ReduceOptions& options = {});
/// The Euclidean length of floats.
FERRULE_API Value norm(const Value& x, const AxisSet& axes = {}, const ReduceOptions& options = {});
/// `log(sum(exp(x)))`, without overflow.
FERRULE_API Value logsumexp(const Value& x, const AxisSet& axes = {}, const ReduceOptions& options = {});

struct ArgOptions {
    bool keep_dims = false;
    /// Gives the last of several equal elements instead of the first.
    bool last = false;
};

/// The i64 index of the largest element along an axis that is not empty. NaN counts as the largest.
FERRULE_API Value argmax(const Value& x, int axis, const ArgOptions& options = {});
/// The i64 index of the smallest element along an axis that is not empty. NaN counts as the smallest.
FERRULE_API Value argmin(const Value& x, int axis, const ArgOptions& options = {});

struct ScanOptions {
    /// Leaves each element out of its own total.
    bool exclusive = false;
    /// Starts at the end of the axis.
    bool reverse = false;
};

/// The running sum along one axis.
FERRULE_API Value cumsum(const Value& x, int axis, const ScanOptions& options = {});
/// The running product along one axis.
FERRULE_API Value cumprod(const Value& x, int axis, const ScanOptions& options = {});
/// The running minimum along one axis.
FERRULE_API Value cummin(const Value& x, int axis, const ScanOptions& options = {});
/// The running maximum along one axis.
FERRULE_API Value cummax(const Value& x, int axis, const ScanOptions& options = {});

}  // namespace ferrule
