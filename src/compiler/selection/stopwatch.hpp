#pragma once

#include <span>

#include "compiler/schedule.hpp"
#include "device/backend.hpp"

namespace ferrule::compiler {

/// Times jobs on memory of its own, so that tuning touches no tensor of the user's.
class Stopwatch {
public:
    /// `budget` is that of the options.
    Stopwatch(device::Backend& backend, std::size_t budget) : backend_(backend), budget_(budget) {}

    /// The seconds that the jobs take in a run, without those that only compute constants or are not built yet.
    /// Jobs that are long, or far from `to_beat`, run only once.
    double time(std::span<const Job> jobs, const Tensors& tensors, double estimated_seconds, double to_beat);
    /// Frees the memory. Under a budget it goes back to the system, and not only to the device's pool.
    void release();

private:
    void release(std::size_t binding);
    void reserve(std::size_t binding, std::size_t bytes);

    device::Backend& backend_;
    std::size_t budget_;
    /// Memory that is only read, and so keeps its random numbers, and memory that is written.
    std::array<device::Binding, 2> bindings_;
    std::array<std::size_t, 2> capacities_{};
};

}  // namespace ferrule::compiler
