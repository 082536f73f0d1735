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

/// The milliseconds of whole calls by the host's clock, after some to warm up, for a program that needs the host.
std::vector<double> time_calls(const Program& program, const std::vector<Tensor>& inputs, int runs);

/// What the plans of a call have together. Each has memory of its own.
struct Totals {
    explicit Totals(const std::vector<Segment>& segments);

    std::size_t kernels = 0;
    std::size_t temporary_bytes = 0;
    std::size_t persistent_bytes = 0;
};

}  // namespace ferrule::cli
