#pragma once

#include "ferrule/graph.hpp"

namespace ferrule {

// Every order here is stable: equal elements stay as they were. NaN counts as the largest, and -0 equals 0.

struct SortOptions {
    bool descending = false;
};

/// The elements in order along one axis.
FERRULE_API Value sort(const Value& x, int axis = -1, const SortOptions& options = {});
/// The i64 index along that axis from which `sort` takes each element.
FERRULE_API Value argsort(const Value& x, int axis = -1, const SortOptions& options = {});

struct TopKOptions {
    /// Takes the smallest elements, and puts the smallest first.
    bool smallest = false;
};

struct TopKResult {
    Value values;
    /// Where along the axis each was found, as i64.
    Value indices;
};

/// The `k` largest elements along one axis, the largest first. The axis must have at least `k`.
FERRULE_API TopKResult top_k(const Value& x, const Extent& k, int axis = -1, const TopKOptions& options = {});

}  // namespace ferrule
