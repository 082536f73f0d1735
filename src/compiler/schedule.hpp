#pragma once

#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/host_array.hpp"
#include "device/step.hpp"
#include "kernel/attention.hpp"
#include "kernel/recurrence.hpp"
#include "kernel/structured.hpp"

// What the later passes hand each other: work over numbered tensors, first described and then compiled.

namespace ferrule::compiler {

using TensorId = std::size_t;

struct TensorInfo {
    enum class Role : std::uint8_t { input, output, constant, temporary };

    Role role = Role::temporary;
    std::size_t bytes = 0;
    /// The binding of an input or output.
    std::size_t binding = 0;
    /// The contents of a constant, unless a job computes them.
    std::optional<HostArray> contents{};
    /// A constant of which no other form is kept. See `ir::Constant`.
    bool compact = false;
};

using Tensors = std::vector<TensorInfo>;

/// What a step is for, in words.
struct Label {
    std::string summary;
    std::vector<std::string> sources;
};

struct Task {
    std::variant<kernel::Kernel, kernel::Contraction, kernel::Chain, kernel::Attention, kernel::Structured,
                 kernel::Recurrence>
        work;
    /// The tensor in each slot.
    std::vector<TensorId> slots;
    Label label;

    /// Adds another task's slots and sources to these. The result rewrites that task's hooks for the new slots.
    std::function<kernel::Kernel(const kernel::Kernel&)> append(const Task& other);
};

/// For each tensor, how many slots of the tasks hold it.
std::vector<int> count_users(const std::vector<Task>& tasks, const Tensors& tensors);

/// Tasks that run once for each tile.
struct Repetition {
    std::size_t first_task = 0;
    std::size_t end_task = 0;
    std::size_t count = 1;
    /// A constant with a row for each tile, which the tasks read as their extents.
    TensorId table = 0;
    /// Each running total has two tensors, which change places from tile to tile. The last tile uses them as named.
    std::vector<std::pair<TensorId, TensorId>> alternating{};
};

/// All the work of a plan, before any of it is compiled.
struct Schedule {
    Tensors tensors;
    std::vector<Task> tasks;
    /// In order.
    std::vector<Repetition> repetitions;
    /// Of inputs and outputs.
    std::size_t port_count = 0;
    std::vector<Shape> output_shapes;
};

struct Operand {
    int slot = 0;
    TensorId tensor = 0;
    bool written = false;
};

struct Job {
    std::shared_ptr<const device::Executable> executable;
    std::vector<Operand> operands;
    Label label;
    std::string provider;
    std::string variant;
    /// Two jobs with the same recipe give the same results from the same operands.
    std::string recipe;
    /// The position of its task.
    std::size_t task = 0;

    /// True if it runs once, when the plan is made.
    bool computes_constants(const Tensors& tensors) const;
};

/// The job's step, with each operand where `locate` says. Its workspace is left for the caller to place.
device::Step make_step(const Job& job, const std::function<device::Range(const Operand&)>& locate);

}  // namespace ferrule::compiler
