#pragma once

#include <vector>

#include <ferrule/program.hpp>

#include "arguments.hpp"

namespace ferrule::cli {

/// A tensor for each input, shaped as the model or `--shape` says. Floats are normally distributed. Integers are 0 or
/// 1, so that they can serve as indices. Throws if an extent stays open.
std::vector<Tensor> random_inputs(const Arguments& arguments, const std::vector<Port>& ports);

/// Runs the plan until caches are warm and clocks have risen.
void warm_up(const Plan& plan, const std::vector<Tensor>& inputs);

}  // namespace ferrule::cli
