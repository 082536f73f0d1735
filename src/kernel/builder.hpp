#pragma once

#include <unordered_map>

#include "kernel/kernel.hpp"

namespace ferrule::kernel {

/// Writes a kernel. Equal instructions are made once, and what a guard or a constant decides is decided here.
class Builder {
public:
    explicit Builder(Shape extents, int row_rank = 0);

    Index axis(int number) const { return Index::axis(number, kernel_.extents[number]); }
    /// The position along every axis.
    Coordinates axes() const;
    /// The type in which a value is held.
    DType type_of(Id id) const;

    Id constant(Literal value);
    Id index(const Index& index);
    Id condition(const Guard& guard);
    Id argument(int number, DType type);
    Id load(int slot, DType type, const Index& index, const Guard& guard = {});
    Id map(Op op, std::span<const Id> operands);
    Id map(Op op, std::initializer_list<Id> operands) { return map(op, std::span(operands.begin(), operands.size())); }
    Id cast(Id value, DType type);
    /// `value` where the guard holds, else `otherwise`.
    Id choose(const Guard& guard, Id value, Id otherwise);
    Id reduce(Op op, Id value);
    Id scan(Op op, Id value);
    /// Makes an index of an i64 value, which is first clamped to [0, extent) so that no data can lead out of a buffer.
    Index clamp_to_index(Id value, std::int64_t extent);
    /// Makes an index of an i64 value that is known to be in [0, extent).
    Index as_index(Id value, std::int64_t extent) const;

    void store(int slot, DType type, const Index& index, Id value, const Guard& guard = {});
    void result(Id value) { kernel_.results.push_back(value); }
    /// See `Kernel::live`. A splice does not bring it along.
    void set_live(Guard live) { kernel_.live = std::move(live); }

    /// Copies another kernel's code and stores here, with its axis `i` at `coordinates[i]`, its arguments taken from
    /// `arguments`, and its loads and stores confined to `guard`. Gives its results.
    std::vector<Id> splice(const Kernel& source, std::span<const Index> coordinates, std::span<const Id> arguments = {},
                           const Guard& guard = {});

    /// The kernel, without the instructions that nothing needs.
    Kernel finish() &&;

private:
    Id add(Instruction instruction);
    bool is_zero_outside(Id value, const Guard& guard) const;
    Id along_row(Instruction::Kind kind, Op op, Id value);

    Kernel kernel_;
    std::unordered_multimap<std::uint64_t, Id> known_;
};

}  // namespace ferrule::kernel
