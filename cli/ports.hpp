#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <ferrule/graph.hpp>
#include <ferrule/tensor.hpp>

namespace ferrule::cli {

/// For each port, its VALUE among arguments of the form [NAME=]VALUE. Those without a name go to the ports that are
/// left, in order. `role` is "input" or "output". Throws for an unknown or repeated name, or too many arguments.
std::vector<std::optional<std::string>> assign(const std::vector<std::string>& arguments,
                                               const std::vector<Port>& ports, std::string_view role);

/// The port's shape, if none of its extents is left open.
std::optional<Shape> fixed_shape(const Port& port);

/// True if the shape has the port's rank and each of its fixed extents.
bool fits(const Shape& shape, const Port& port);

}  // namespace ferrule::cli
