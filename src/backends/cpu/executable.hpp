#pragma once

#include <cstddef>
#include <span>

#include "backends/cpu/team.hpp"
#include "device/backend.hpp"

// What the CPU back end shares with the modules that provide for it.

namespace ferrule::cpu {

/// Loops work on whole vectors, so this many bytes past the end of any buffer or scratch area may be read.
inline constexpr std::size_t overrun_bytes = 256;

/// The memory and threads of one run of one executable.
struct Context {
    /// By slot.
    std::span<std::byte* const> buffers;
    std::byte* workspace;
    Team& team;
};

class Executable : public device::Executable {
public:
    /// The private memory that each thread needs, in `Worker::scratch`.
    virtual std::size_t scratch_bytes() const { return 0; }
    /// False if it calls OpenMP itself, and so must run while the team is not gathered. Only then may `run` throw.
    virtual bool uses_team() const { return true; }
    /// If `run` is one job of the team, its number of tasks, so that slices can share them out. Otherwise 1.
    virtual std::int64_t parts() const { return 1; }
    /// Returns when the work is done. On a team of one it makes no allocation or system call, and takes no lock.
    virtual void run(const Context& context) const = 0;
};

inline const Executable& executable_of(const device::Step& step) {
    return static_cast<const Executable&>(*step.executable);
}

class Backend : public device::Backend {
public:
    virtual int threads() const = 0;
    /// A rough peak rate of f32 arithmetic on all threads, so that providers' estimates can be compared.
    virtual double operations_per_second() const = 0;
};

}  // namespace ferrule::cpu
