#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "base/op.hpp"
#include "kernel/guard.hpp"

namespace ferrule::kernel {

/// The position of an instruction in `Kernel::code`, and so the name of its result.
using Id = int;

/// One scalar of a kernel. Its value is held in `arithmetic_type(type)`. Only a load or a cast has a narrower `type`
/// than that: the load widens what it reads, and the cast rounds or wraps to the narrow type and widens again.
struct Instruction {
    enum class Kind : std::uint8_t {
        constant,   ///< `constant`
        index,      ///< `index`, as an i64
        condition,  ///< whether `guard` holds
        argument,   ///< the hook's argument number `slot`
        load,       ///< element `index` of buffer `slot` where `guard` holds; elsewhere 0, and nothing is read
        map,        ///< `op` of the operands
        reduce,     ///< `op` over the operand at every point of the row
        scan,       ///< `op` over the operand at this point of the row and all before it
    };

    Kind kind = Kind::constant;
    DType type = f32;
    Op op = Op::cast;
    std::array<Id, 3> operand_ids{-1, -1, -1};
    int slot = 0;
    Literal constant{};
    Index index{};
    Guard guard{};
    /// The axes along which the value may vary. A hook's argument counts as varying along all.
    AxisSet axes = 0;

    std::span<const Id> operands() const;
    bool is_map(Op wanted) const { return kind == Kind::map && op == wanted; }
    bool is_map(Op wanted, DType result) const { return is_map(wanted) && type == result; }
    friend bool operator==(const Instruction&, const Instruction&) = default;
};

/// Writes `value`, converted to `type`, to element `index` of buffer `slot` where `guard` holds.
/// The value is held in `arithmetic_type(type)`. No two points write the same element.
struct Store {
    int slot = 0;
    DType type = f32;
    Index index{};
    Guard guard{};
    Id value = 0;
};

/// One fused kernel, or a hook that a larger kernel calls: straight-line scalar code over an iteration space.
///
/// The last `row_rank` axes span a *row*, which `reduce` and `scan` run along; the others are independent. Within each
/// of the two sets, later axes are closer in memory. A store that does not vary along the row happens once for the
/// row. A kernel has either any number of reductions, or one scan over a row of one axis, or neither and no row.
/// No extent is 0, and no buffer is both read and written.
struct Kernel {
    Shape extents;
    int row_rank = 0;
    /// Each instruction refers only to earlier ones, and each is needed by a store or a result.
    std::vector<Instruction> code;
    std::vector<Store> stores;
    /// What a hook gives its caller.
    std::vector<Id> results;
    /// Where the work matters in a call of a bounded plan. A schedule may skip any point at which this does not hold.
    /// Where a condition on the row fails, every term of a reduction is its identity, and the totals still matter.
    Guard live{};

    int rank() const { return static_cast<int>(extents.size()); }
    Shape outer_extents() const { return {extents.begin(), extents.end() - row_rank}; }
    Shape row_extents() const { return {extents.end() - row_rank, extents.end()}; }
    AxisSet row_axes() const { return (AxisSet{1} << rank()) - (AxisSet{1} << (rank() - row_rank)); }
    bool has(Instruction::Kind kind) const;
};

/// How a kernel uses one of its buffers.
struct SlotUse {
    int slot = 0;
    DType type = f32;
    bool written = false;
};

/// The buffers that a kernel touches, in the order of their slots.
std::vector<SlotUse> slots_used(const Kernel& kernel);
/// The same for all of some hooks, and for `others`.
std::vector<SlotUse> slots_used(std::span<const Kernel> hooks, const std::vector<SlotUse>& others);

/// Calls `visit` on every index of a kernel, those in guards too.
void for_each_index(const Kernel& kernel, const std::function<void(const Index&)>& visit);

/// Calls `visit` on each earlier instruction that this one needs: its operands, and any that its index or guard reads.
void for_each_dependency(const Instruction& instruction, const std::function<void(Id)>& visit);
/// True if a load's address or guard comes from data.
bool depends_on_values(const Instruction& load);

/// The whole kernel as text. Two kernels with the same text are the same, so it serves as a cache key.
std::string to_string(const Kernel& kernel);

}  // namespace ferrule::kernel
