#pragma once

#include "compiler/tiling/course.hpp"

namespace ferrule::compiler::tiling {

/// An axis as it runs through a whole graph, such as the batch or the height of an image, wherever each tensor has it.
struct Dimension {
    /// By value: how its node is cut, if the result has the axis.
    std::vector<std::optional<Course>> of_result;
    /// By value: how its node is cut, if that sums along the axis.
    std::vector<std::optional<Course>> of_sum;
    /// True if a convolution slides along it.
    bool is_spatial = false;
};

/// For each value, whether any part of a plan can have it without memory: it is empty, depends on no input, or is an
/// input or a view of such values.
std::vector<bool> find_available(const ir::Graph& graph);

/// The dimensions along which the graph's largest tensors can be cut, the outermost first.
std::vector<Dimension> find_dimensions(const ir::Graph& graph);

/// A spatial dimension without the tensors that have become short along it. A tile must overlap its neighbours by all
/// that the layers see, which in the deep layers of a classifier is the whole image.
Dimension without_deep_layers(Dimension dimension);

}  // namespace ferrule::compiler::tiling
