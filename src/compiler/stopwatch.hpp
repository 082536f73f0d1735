#pragma once

#include <span>

#include "compiler/schedule.hpp"
#include "device/backend.hpp"

namespace ferrule::compiler {

/// Times jobs on memory of its own, so that tuning touches no tensor of the user's.
class Stopwatch {
public:
    explicit Stopwatch(device::Backend& backend) : backend_(backend) {}

    /// The seconds that the jobs take in a run, without those that only compute constants or are not built yet.
    /// Jobs that are long, or far from `to_beat`, run only once.
    double time(std::span<const Job> jobs, const Tensors& tensors, double estimated_seconds, double to_beat);

private:
    void reserve(std::size_t binding, std::size_t bytes);

    device::Backend& backend_;
    /// Memory that is only read, and so keeps its random numbers, and memory that is written.
    std::array<device::Binding, 2> bindings_;
    std::array<std::size_t, 2> capacities_{};
};

}  // namespace ferrule::compiler
