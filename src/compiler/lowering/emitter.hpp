#pragma once

#include <map>
#include <set>

#include "compiler/lowering/storage.hpp"
#include "kernel/builder.hpp"

namespace ferrule::compiler {

/// What all hooks of one task share.
struct TaskContext {
    const ir::Graph& graph;
    const Fusion& fusion;
    Storage& storage;
    /// Numbered by first use, so that two layers of one form give one kernel.
    std::vector<TensorId> slots{};
    /// The values that the task computes, inlined ones too.
    std::set<ir::ValueId> computed{};
};

/// Turns values of the graph into the code of one kernel or hook.
class Emitter {
public:
    Emitter(TaskContext& task, Shape extents, int row_rank = 0) : task_(task), builder_(std::move(extents), row_rank) {}

    kernel::Builder& builder() { return builder_; }

    /// One element of a value: loaded if the value is in memory, else worked out from its operands.
    /// Where `guard` does not hold, nothing is read and the result means nothing.
    kernel::Id fetch(ir::ValueId value, const kernel::Coordinates& at, const kernel::Guard& guard = {});

    /// Computes the members of a group at one point of its space, and stores those that are needed.
    /// The results of a contraction, and those that a traced kernel returns, are the hook's arguments.
    void compute(std::size_t group, const kernel::Coordinates& point);

    /// Stores one element of a member.
    void store(ir::ValueId value, const kernel::Coordinates& at, kernel::Id element, const kernel::Guard& guard = {});

    kernel::Kernel finish() && { return std::move(builder_).finish(); }

private:
    using Coordinates = kernel::Coordinates;
    using Guard = kernel::Guard;
    using Id = kernel::Id;

    /// Where an element lies in its place, and whether the place has it.
    std::pair<kernel::Index, Guard> address(ir::ValueId value, const Place& place, const Coordinates& at);
    Id load(ir::ValueId value, const Coordinates& at, const Guard& guard);
    Id expand(const ir::Node& node, const Coordinates& at, const Guard& guard);
    Id expand_slice(const ir::Node& node, const ir::Slice& slice, Coordinates at, Guard guard);
    Id expand_pad(const ir::Node& node, const ir::Pad& pad, Coordinates at, const Guard& guard);
    Id expand_concat(const ir::Node& node, int axis, Coordinates at, const Guard& guard);
    Id expand_gather(const ir::Node& node, int axis, Coordinates at, const Guard& guard);
    Id expand_lookup(const ir::Node& node, const ir::Lookup& lookup, const Coordinates& at, const Guard& guard);
    Id apply(const ir::Node& node, std::span<const Id> operands);
    Id anchored(ir::ValueId value, std::size_t group, const Coordinates& point);
    Coordinates locate(ir::ValueId value, const Coordinates& point) const;
    int slot_of(TensorId tensor);

    TaskContext& task_;
    kernel::Builder builder_;
    /// By value, and hash of coordinates and guard.
    std::map<std::pair<ir::ValueId, std::uint64_t>, Id> fetched_;
    std::map<ir::ValueId, Id> anchored_;
};

}  // namespace ferrule::compiler
