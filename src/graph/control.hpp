#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/host_array.hpp"
#include "ferrule/extent.hpp"

// The primitives of control flow, and the types that they are stated in.

namespace ferrule::ir {

struct Type {
    DType dtype = f32;
    Extents shape;

    friend bool operator==(const Type&, const Type&) = default;
};

class Graph;

/// A nested graph. It sees only its own inputs, but shares the names of extents with the graph around it.
using Region = std::shared_ptr<const Graph>;

/// Stands for an input of a region while the region is traced in the graph around it. No output may depend on one.
struct Argument {
    Type type;
};

/// Runs its one region `count` times. The operands, and likewise the region's inputs, are the carried values, the
/// sequences, and then what is the same in each step. A step sees its own element along axis 0 of each sequence.
/// The region gives the next carried values, whose types stay, and then elements. The results are the last carried
/// values, and then the elements stacked along a new axis 0, each at its step's position.
struct Loop {
    Extent count;
    std::size_t carried = 0;
    std::size_t sequences = 0;
    /// Goes from the last position to the first.
    bool reverse = false;
};

/// What the primitives share that need the values of some operands before the work can go on. `specialize` removes
/// one whose deciding operands follow from constants and shapes; any other divides the program into segments.
struct Decision {
    std::vector<Type> results;
    /// The named extents that get their numbers from this node.
    std::vector<std::string> names;
};

/// Gives its one operand, of integers, unchanged. Each element becomes the number of one of `names`.
struct Measure : Decision {};

/// Of (condition, others...): runs the first region on the others if the condition holds, and else the second.
struct If : Decision {};

/// Of (condition, carried values..., others...): runs its region on all but the condition for as long as that holds.
/// The region gives the next condition, the next carried values and then elements; the results are as for `Loop`.
/// Where a carried value's extent changes from step to step, the region's input and the result have one of `names`.
struct While : Decision {
    std::size_t carried = 0;
};

/// A computation that can be stated only once the shapes of all operands, and the elements of the first `deciding`
/// ones, are known.
struct Deferred : Decision {
    /// Gives a graph of the other operands, whose named extents are its own. Several threads may call it at once.
    using Build = std::function<Region(std::span<const HostArray> values, std::span<const Shape> other_shapes)>;

    std::size_t deciding = 0;
    std::shared_ptr<const Build> build;
};

}  // namespace ferrule::ir
