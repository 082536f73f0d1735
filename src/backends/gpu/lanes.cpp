#include "backends/gpu/lanes.hpp"

#include <algorithm>

#include "base/math.hpp"
#include "kernel/splice.hpp"
#include "kernel/transform.hpp"

namespace ferrule::gpu {

using kernel::Id;
using kernel::Index;
using kernel::Instruction;
using kernel::Kernel;

Kernel widen(const Kernel& hook, int axis, int lanes, bool shared_arguments) {
    Shape extents = hook.extents;
    extents[axis] = ceil_div(extents[axis], lanes);
    kernel::Builder builder(extents);
    std::vector<Id> results(hook.results.size() * lanes);
    for (int lane = 0; lane < lanes; ++lane) {
        kernel::Coordinates at = builder.axes();
        at[axis] = (at[axis] * lanes) + lane;
        kernel::Splice splice(builder, hook, at, kernel::Guard::less(at[axis], hook.extents[axis]));
        for (Id id = 0; id < std::ssize(hook.code); ++id) {
            const Instruction& source = hook.code[id];
            if (source.kind != Instruction::Kind::argument) continue;
            splice.bind(id,
                        builder.argument(shared_arguments ? source.slot : (source.slot * lanes) + lane, source.type));
        }
        for (const kernel::Store& store : hook.stores) splice.store(store);
        for (std::size_t i = 0; i < hook.results.size(); ++i)
            results[(i * lanes) + lane] = splice.value(hook.results[i]);
    }
    for (const Id result : results) builder.result(result);
    kernel::Coordinates first = builder.axes();
    first[axis] = first[axis] * lanes;
    kernel::Coordinates last = first;
    last[axis] = last[axis] + (lanes - 1);
    builder.set_live(hook.live.somewhere(first, last));
    return std::move(builder).finish();
}

Kernel as_matrix(const Kernel& hook, int count) {
    const Shape rows(hook.extents.begin(), hook.extents.begin() + count);
    const Shape columns(hook.extents.begin() + count, hook.extents.end());
    const Shape extents{element_count(rows), element_count(columns)};
    kernel::Coordinates at = unflatten(Index::axis(0, extents[0]), rows);
    std::ranges::copy(unflatten(Index::axis(1, extents[1]), columns), std::back_inserter(at));
    return reindex(hook, extents, 0, at);
}

std::optional<int> contiguous_axis(const Kernel& kernel) {
    std::optional<int> best;
    std::int64_t widest = 0;
    for (const Instruction& load : kernel.code) {
        if (load.kind != Instruction::Kind::load || load.index.highest() - load.index.lowest() <= widest) continue;
        for (int axis = 0; axis < kernel.rank(); ++axis) {
            if (load.index.stride(axis) != 1) continue;
            best = axis;
            widest = load.index.highest() - load.index.lowest();
        }
    }
    return best;
}

int natural_lanes(const Kernel& kernel, int axis) {
    std::size_t narrowest = 8;
    const auto consider = [&](const auto& access) {
        if ((access.index.axes() >> axis & 1U) != 0) narrowest = std::min(narrowest, size_of(access.type));
    };
    std::ranges::for_each(kernel.code, consider);
    std::ranges::for_each(kernel.stores, consider);
    return static_cast<int>(16 / std::max<std::size_t>(narrowest, 2));
}

}  // namespace ferrule::gpu
