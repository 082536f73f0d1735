#pragma once

#include <functional>
#include <vector>

#include "ferrule/graph.hpp"

namespace ferrule {

// Graphs inside graphs. The functions that these take are called at once, on this thread, to trace a body. They may use
// any value of the graph, but what they compute must leave the body through its results.

/// Adds the nodes of `callee`, with `arguments` for its inputs, and gives its outputs. Its named extents take the
/// arguments' extents. Later changes to `callee` have no effect.
/// Its state and parameters become the caller's, under their names. Several calls share parameters, and draw different
/// random numbers. Throws InvalidArgument if a name is taken, or if state would be updated twice or inside a body, and
/// Unsupported for state whose shape is open.
FERRULE_API std::vector<Value> call(const Graph& callee, const std::vector<Value>& arguments);

/// What one step of a loop gives, and what the whole loop does.
struct LoopResult {
    /// The values for the next step, or after the last.
    std::vector<Value> carried;
    /// Of a step: any values. Of the loop: those of all steps, stacked along a new first axis.
    std::vector<Value> stacked{};
};

struct LoopOptions {
    /// Values with one element along their first axis for each step.
    std::vector<Value> sequences{};
    /// Goes from the last element to the first. What a step gives is stacked at its element's position.
    bool reverse = false;
};

using LoopBody = std::function<LoopResult(const std::vector<Value>& carried, const std::vector<Value>& elements)>;

/// Runs `body` `count` times, on the carried values, which start as `initial` and keep their types and shapes, and on
/// one element of each sequence. The loop is part of the plan, unless its body has one of the decisions below; it
/// is then traced twice.
FERRULE_API LoopResult loop(const Extent& count, const std::vector<Value>& initial, const LoopBody& body,
                            const LoopOptions& options = {});

// With the following the data decides. Unless the deciding value follows from constants and shapes, a call of the
// program waits for the device and reads it, and the program cannot be bound or recorded.

using Branch = std::function<std::vector<Value>()>;

/// Runs one of two branches, by a boolean with one element. Their results agree in number, type and rank.
FERRULE_API std::vector<Value> if_else(const Value& condition, const Branch& if_true, const Branch& if_false);

/// Runs `body` for as long as `condition` gives true, as a boolean with one element, for the carried values. These
/// keep their types and ranks, but their extents may change; the functions are then traced more than once.
FERRULE_API LoopResult while_loop(const std::vector<Value>& initial,
                                  const std::function<Value(const std::vector<Value>& carried)>& condition,
                                  const std::function<LoopResult(const std::vector<Value>& carried)>& body);

/// An integer with one element, as an extent for the shapes of later values in its graph.
FERRULE_API Extent to_extent(const Value& number);

}  // namespace ferrule
