#pragma once

#include <optional>

#include "ferrule/ops/operand.hpp"

namespace ferrule {

// Operators whose results have as many elements as the data decides. A call of the program waits for the device and
// reads that number, so the program cannot be bound or recorded.

/// The i64 coordinates of the elements that are not 0, in row-major order, as [count, rank].
FERRULE_API Value nonzero(const Value& x);

/// The elements along one axis for which a vector of booleans is true. Those beyond the vector's end are left out.
FERRULE_API Value compress(const Value& x, const Value& keep, int axis = 0);

struct UniqueOptions {
    /// Compares whole slices along this axis. By default the tensor is flattened.
    std::optional<int> axis{};
    /// Ascending, or else in the order in which they first appear.
    bool sorted = true;
};

struct UniqueResult {
    Value values;
    /// For each of the values, the i64 index of its first appearance.
    Value first;
    /// For each element of the operand, the i64 index of its value.
    Value inverse;
    /// For each of the values, how often it appears, as i64.
    Value counts;
};

/// The distinct elements. No NaN equals another.
FERRULE_API UniqueResult unique(const Value& x, const UniqueOptions& options = {});

enum class BoxFormat : std::uint8_t {
    corners,  ///< two opposite corners
    center,   ///< the centre, and then the two lengths
};

/// Each limit is a number, or a value with one element.
struct SuppressionOptions {
    /// A box is dropped if its intersection over union with a chosen box is greater.
    Operand max_overlap = 0.5;
    /// Only boxes with a greater score are considered.
    std::optional<Operand> min_score{};
    std::optional<Operand> max_per_class{};
    BoxFormat format = BoxFormat::corners;
};

/// Chooses greedily, for each class, the boxes [batch, n, 4] with the best scores [batch, classes, n] that overlap no
/// better one. Gives i64 rows of (batch, class, box), sorted by batch and class, and then by falling score.
FERRULE_API Value non_max_suppression(const Value& boxes, const Value& scores, const SuppressionOptions& options = {});

}  // namespace ferrule
