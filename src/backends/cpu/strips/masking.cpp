#include "backends/cpu/strips/masking.hpp"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "backends/cpu/strips/loops.hpp"
#include "backends/cpu/strips/tiling.hpp"
#include "base/math.hpp"
#include "base/shape.hpp"
#include "kernel/splice.hpp"

namespace ferrule::cpu {
namespace {

using kernel::Builder;
using kernel::Guard;
using kernel::Id;
using kernel::Index;
using kernel::Kernel;
using kernel::Statement;
using Mask = std::optional<int>;

/// A space is cut into about this many strips, for threads to share, before strips grow past their least size.
constexpr std::int64_t wanted_strips = 16;
constexpr std::int64_t least_strip_points = 256;

/// Whole last axes, and a part of the one before them.
Shape choose_tile(const Shape& space) {
    std::int64_t room = std::clamp(element_count(space) / wanted_strips, least_strip_points, strip_points);
    Shape tile(space.size(), 1);
    int dimensions = 0;
    for (std::size_t axis = space.size(); axis-- > 0 && room > 1 && dimensions < strip_rank;) {
        tile[axis] = std::min(space[axis], room);
        room /= space[axis];
        dimensions += tile[axis] > 1 ? 1 : 0;
    }
    return tile;
}

/// One walk over the statements. It takes each variable to vary along the axes that earlier walks found.
class Masker {
public:
    Masker(const kernel::Structured& source, MaskedKernel& result) : source_(source), result_(result) {
        extents_ = result.tiles;
        extents_.insert(extents_.end(), result.tile.begin(), result.tile.end());
    }

    /// False if some variable turned out to vary along more axes, so that another walk is needed.
    bool run() && {
        result_.blocks.clear();
        result_.actions = translate(source_.body, std::nullopt);
        return settled_;
    }

private:
    std::vector<Action> translate(const std::vector<Statement>& body, const Mask& mask) {
        std::vector<Action> actions;
        for (const Statement& s : body) {
            switch (s.kind) {
            case Statement::Kind::compute: actions.push_back(compute(s, mask)); break;
            case Statement::Kind::repeat: actions.push_back(repeat(s, mask)); break;
            case Statement::Kind::branch:
                add_arm(actions, s.body, mask, s.condition, /*holds=*/true);
                add_arm(actions, s.rest, mask, s.condition, /*holds=*/false);
                break;
            case Statement::Kind::loop: add_loop(actions, s, mask); break;
            case Statement::Kind::barrier: break;
            }
        }
        return actions;
    }

    Action repeat(const Statement& statement, const Mask& mask) {
        const int axis = static_cast<int>(extents_.size());
        extents_.push_back(statement.count);
        Action action{Action::Kind::repeat, axis, statement.count, translate(statement.body, mask)};
        extents_.pop_back();
        return action;
    }

    void add_arm(std::vector<Action>& actions, const std::vector<Statement>& body, const Mask& outer, int condition,
                 bool holds) {
        if (body.empty()) return;
        int mask = condition;
        if (outer || !holds) {
            mask = new_mask();
            actions.push_back(narrow(mask, outer, condition, holds));
        }
        actions.push_back({Action::Kind::when, mask, 0, translate(body, mask)});
    }

    void add_loop(std::vector<Action>& actions, const Statement& statement, const Mask& outer) {
        const int mask = new_mask();
        Builder builder(extents_);
        write(builder, mask, outer ? read_truth(builder, *outer) : builder.constant(Literal::of(boolean, true)));
        actions.push_back(add_block(std::move(builder), {mask}));
        Action loop{Action::Kind::loop, mask, 0, translate(statement.body, mask)};
        loop.body.push_back(narrow(mask, mask, statement.condition, /*holds=*/true));
        loop.rest = translate(statement.rest, mask);
        actions.push_back(std::move(loop));
    }

    int new_mask() {
        const std::size_t number = source_.variables.size() + masks_++;
        if (number == result_.variables.size()) result_.variables.push_back({held_type(boolean)});
        return static_cast<int>(number);
    }

    /// Sets `mask` to where `outer` holds and `condition` is `holds`.
    Action narrow(int mask, const Mask& outer, int condition, bool holds) {
        Builder builder(extents_);
        Id bits = read(builder, condition);
        if (!holds) bits = builder.map(Op::bit_xor, {bits, builder.constant(Literal::of(i32, 1))});
        write(builder, mask, outer ? builder.map(Op::bit_and, {bits, read(builder, *outer)}) : bits);
        return add_block(std::move(builder), {mask});
    }

    Index offset_in(const Builder& builder, int variable) const {
        Index offset;
        for (int axis = result_.rank(); axis < 2 * result_.rank(); ++axis) {
            if (((result_.variables[variable].axes >> axis) & 1U) != 0)
                offset = (offset * extents_[axis]) + builder.axis(axis);
        }
        return offset;
    }

    Id read(Builder& builder, int variable) const {
        return builder.load(result_.slot_of(variable), result_.variables[variable].type, offset_in(builder, variable));
    }

    Id read_truth(Builder& builder, int variable) const {
        return builder.map(Op::less, {builder.constant(Literal::of(i32, 0)), read(builder, variable)});
    }

    Id read_as_declared(Builder& builder, int variable) const {
        return source_.variables[variable] == boolean ? read_truth(builder, variable) : read(builder, variable);
    }

    void write(Builder& builder, int variable, Id value) const {
        builder.store(result_.slot_of(variable) + 1, result_.variables[variable].type, offset_in(builder, variable),
                      value);
    }

    /// Where the source's axes are.
    kernel::Coordinates coordinates(const Builder& builder) const {
        kernel::Coordinates axes = builder.axes();
        if (source_.tile_rank > 0) return axes;
        const int rank = result_.rank();
        for (const int axis : all_axes(rank)) axes[axis] = (axes[axis] * result_.tile[axis]) + axes[rank + axis];
        axes.erase(axes.begin() + rank, axes.begin() + rank + rank);
        return axes;
    }

    /// Loads are safe at every point, so only stores and changes to variables need the mask.
    Action compute(const Statement& statement, const Mask& mask) {
        // Code under a mask that is the same at all points runs only if it holds.
        const bool is_masked = mask && result_.variables[*mask].axes != 0;
        const Kernel& hook = statement.hook;
        Builder builder(extents_);
        Guard live;
        if (is_masked) live = Guard::less(0, builder.as_index(builder.cast(read(builder, *mask), i64), 2));
        kernel::Splice everywhere(builder, hook, coordinates(builder));
        kernel::Splice masked(builder, hook, coordinates(builder), live);
        for (Id id = 0; id < std::ssize(hook.code); ++id) {
            const kernel::Instruction& instruction = hook.code[id];
            if (instruction.kind == kernel::Instruction::Kind::argument) {
                everywhere.bind(id, read_as_declared(builder, instruction.slot));
            }
            masked.bind(id, everywhere.value(id));
        }
        for (const kernel::Store& store : hook.stores) masked.store(store);
        for (std::size_t i = 0; i < hook.results.size(); ++i) {
            const int target = statement.targets[i];
            Id value = everywhere.value(hook.results[i]);
            // Nothing reads what a variable's first value is at the other points.
            if (const bool is_first = defined_.insert(target).second; is_masked && !is_first) {
                value = builder.map(Op::select, {read_truth(builder, *mask), value, read_as_declared(builder, target)});
            }
            write(builder, target, value);
        }
        return add_block(std::move(builder), statement.targets);
    }

    Action add_block(Builder builder, std::vector<int> targets) {
        Kernel block = std::move(builder).finish();
        const kernel::AxisSet tile_axes = ((kernel::AxisSet{1} << result_.rank()) - 1) << result_.rank();
        for (const kernel::Store& store : std::span(block.stores).last(targets.size())) {
            kernel::AxisSet& known = result_.variables[(store.slot - result_.first_variable_slot()) / 2].axes;
            const kernel::AxisSet axes = known | (block.code[store.value].axes & tile_axes);
            settled_ &= std::exchange(known, axes) == axes;
        }
        const auto renumber = [&](auto& access) {
            if (access.slot < 0) access.slot = result_.first_array_slot + kernel::tile_array_slot(access.slot);
        };
        std::ranges::for_each(block.code, renumber);
        std::ranges::for_each(block.stores, renumber);
        result_.blocks.push_back({std::move(block), std::move(targets)});
        return {Action::Kind::run, static_cast<int>(result_.blocks.size()) - 1};
    }

    const kernel::Structured& source_;
    MaskedKernel& result_;
    /// The result's axes, with the counters of the loops that are being walked.
    Shape extents_;
    std::set<int> defined_;
    std::size_t masks_ = 0;
    bool settled_ = true;
};

}  // namespace

MaskedKernel::MaskedKernel(const kernel::Structured& kernel)
    : space(kernel.extents.begin(), kernel.extents.end() - kernel.tile_rank),
      tile(kernel.tile_rank > 0 ? kernel.tile() : choose_tile(space)),
      first_array_slot(slots_used(kernel).back().slot + 1),
      arrays(kernel.arrays) {
    for (const int axis : all_axes(space.size())) {
        if (kernel.tile_rank > 0) space[axis] *= tile[axis];
        tiles.push_back(ceil_div(space[axis], tile[axis]));
    }
    for (const DType type : kernel.variables) variables.push_back({held_type(type)});
    for (bool settled = false; !settled;) settled = Masker(kernel, *this).run();
}

}  // namespace ferrule::cpu
