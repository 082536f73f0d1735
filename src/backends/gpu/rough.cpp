#include "backends/gpu/rough.hpp"

#include "base/dtype.hpp"

namespace ferrule::gpu {
namespace {

using kernel::Instruction;

/// True if a small error in an operand cannot make the result jump.
bool is_steady(const Instruction& x) {
    if (x.kind != Instruction::Kind::map) return false;
    switch (x.op) {
    case Op::cast: return is_float(x.type);
    case Op::equal: return x.operand_ids[0] == x.operand_ids[1];
    case Op::neg:
    case Op::abs:
    case Op::exp:
    case Op::expm1:
    case Op::tanh:
    case Op::erf:
    case Op::add:
    case Op::sub:
    case Op::mul:
    case Op::div:
    case Op::min:
    case Op::max:
    case Op::select: return true;
    default: return false;
    }
}

}  // namespace

std::vector<bool> find_rough(const kernel::Kernel& hook) {
    std::vector<bool> exact(hook.code.size());
    std::vector<bool> rough(hook.code.size());
    for (std::size_t id = hook.code.size(); id-- > 0;) {
        const Instruction& x = hook.code[id];
        if (exact[id] || !is_steady(x)) for_each_dependency(x, [&](kernel::Id operand) { exact[operand] = true; });
        rough[id] = !exact[id] && (x.is_map(Op::div, f32) || x.is_map(Op::exp, f32));
    }
    return rough;
}

}  // namespace ferrule::gpu
