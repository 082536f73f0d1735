#include "backends/cpu/strips/routine.hpp"

#include <algorithm>
#include <map>

#include "backends/cpu/strips/lowering.hpp"
#include "base/math.hpp"

namespace ferrule::cpu {
namespace {

using kernel::AxisSet;

/// Joins the last two passes if they only move data, so that it does not stop in the strip on its way.
void join_copy(std::vector<Pass>& passes) {
    const Pass& store = passes.back();
    Pass& load = passes[store.operands[0]];
    const bool is_plain = store.operands[1] < 0 && store.bounds.empty() && load.bounds.empty();
    if (load.kind != Pass::Kind::load || &load + 1 != &store || !is_plain) return;
    load.kind = Pass::Kind::copy;
    load.dimensions = store.dimensions;
    load.target_slot = store.slot;
    load.target = store.index;
    passes.pop_back();
}

std::size_t result_bytes(const Routine& routine, const Pass& pass) {
    if (pass.writes() || pass.kind == Pass::Kind::argument || pass.kind == Pass::Kind::table) return 0;
    std::size_t bytes = pass.element_bytes;
    for (unsigned dimension = 0; dimension < strip_rank; ++dimension) {
        if ((pass.dimensions & (1U << dimension)) != 0) bytes *= routine.strip[routine.axis_of[dimension]];
    }
    // Loops write whole vectors, and those of a row need not start on a boundary.
    return round_up(bytes, 64) + (pass.kind == Pass::Kind::rows ? 64 : 0);
}

/// Keeps the values that depend neither on `moving` nor on a buffer that changes. The others share memory once they
/// have had their last use.
void assign_places(Routine& routine, AxisSet moving, int first_changing_slot) {
    std::vector<Pass>& passes = routine.passes;
    std::vector<std::size_t> last_use(passes.size());
    for (std::size_t i = 0; i < passes.size(); ++i) {
        for (const int operand : passes[i].operands) {
            if (operand >= 0) last_use[operand] = i;
        }
    }
    for (const int result : routine.results) last_use[result] = passes.size();

    // A frame starts with the address of each result.
    routine.frame_bytes = round_up(passes.size() * sizeof(void*), 64);
    std::multimap<std::size_t, std::size_t> vacant;
    for (std::size_t i = 0; i < passes.size(); ++i) {
        Pass& pass = passes[i];
        const bool changes = (pass.kind == Pass::Kind::load && pass.slot >= first_changing_slot) ||
                             std::ranges::any_of(pass.operands, [&](int k) { return k >= 0 && !passes[k].kept; });
        pass.kept = !pass.writes() && !changes && (pass.axes & moving) == 0;
        const std::size_t bytes = result_bytes(routine, pass);
        if (!pass.kept && vacant.contains(bytes)) {
            pass.place = vacant.extract(bytes).mapped();
        } else {
            pass.place = std::exchange(routine.frame_bytes, routine.frame_bytes + bytes);
        }
        for (const int operand : pass.operands) {
            if (operand < 0 || passes[operand].kept || last_use[operand] != i) continue;
            vacant.emplace(result_bytes(routine, passes[operand]), passes[operand].place);
            last_use[operand] = 0;
        }
    }
}

}  // namespace

Routine::Routine(const kernel::Kernel& kernel, Shape size, AxisSet argument_axes, int first_changing_slot)
    : strip(std::move(size)) {
    axis_of.fill(-1);
    int unused = strip_rank;
    AxisSet fastest = 0;
    for (int axis = kernel.rank() - 1; axis >= 0; --axis) {
        if (strip[axis] > 1) axis_of.at(--unused) = axis;
        if (fastest == 0 && strip[axis] < kernel.extents[axis]) fastest = AxisSet{1} << axis;
    }
    lower(kernel, argument_axes, *this);
    if (kernel.stores.size() == 1 && results.empty()) join_copy(passes);
    assign_places(*this, fastest == 0 ? ~AxisSet{0} : fastest, first_changing_slot);
}

}  // namespace ferrule::cpu
