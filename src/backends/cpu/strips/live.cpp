#include "backends/cpu/strips/live.hpp"

#include <algorithm>
#include <bit>

#include "kernel/builder.hpp"

namespace ferrule::cpu {
namespace {

using kernel::Atom;
using kernel::Index;

std::int64_t evaluate(const Index& index, const std::int64_t* point, std::span<std::byte* const> buffers) {
    const auto value_of = [&](const Atom& atom) {
        if (atom.kind == Atom::Kind::axis) return point[atom.number];
        if (atom.kind == Atom::Kind::extent) return read_extent(atom, buffers);
        const std::int64_t operand = evaluate(atom.operand, point, buffers);
        if (atom.kind == Atom::Kind::positive) return std::max<std::int64_t>(operand, 0);
        return atom.kind == Atom::Kind::quotient ? operand / atom.number : operand % atom.number;
    };
    std::int64_t sum = index.constant();
    for (const auto& [factor, atom] : index.terms()) sum += factor * value_of(*atom);
    return sum;
}

}  // namespace

std::int64_t read_extent(const Atom& atom, std::span<std::byte* const> buffers) {
    const auto* extents = reinterpret_cast<const std::uint32_t*>(buffers[kernel::extents_slot]);
    return std::min<std::int64_t>(extents[atom.number], atom.highest);
}

LiveRegion::LiveRegion(const kernel::Guard& live, const Shape& extents, const Shape& largest) {
    const kernel::Coordinates first = kernel::Builder(extents).axes();
    kernel::Coordinates last = first;
    for (std::size_t axis = 0; axis < last.size(); ++axis) last[axis] = last[axis] + (largest[axis] - 1);
    for (const Index& condition : live.conditions()) {
        const int axis = std::countr_zero(condition.axes());
        const std::int64_t stride = std::has_single_bit(condition.axes()) ? condition.stride(axis).value_or(0) : 0;
        if (stride < 0) {
            ends_.push_back({condition, axis, -stride});
        } else {
            const kernel::Guard test = kernel::Guard::less(-1, condition).somewhere(first, last);
            std::ranges::copy(test.conditions(), std::back_inserter(tests_));
        }
    }
}

bool LiveRegion::clip_bounded(const std::int64_t* origin, std::int64_t* size,
                              std::span<std::byte* const> buffers) const {
    for (const End& end : ends_) {
        const std::int64_t room = evaluate(end.condition, origin, buffers);
        if (room < 0) return false;
        size[end.axis] = std::min(size[end.axis], (room / end.step) + 1);
    }
    return std::ranges::all_of(tests_, [&](const Index& test) { return evaluate(test, origin, buffers) >= 0; });
}

}  // namespace ferrule::cpu
