#include "backends/gpu/exactness.hpp"

#include <algorithm>
#include <cmath>

#include "base/dtype.hpp"

namespace ferrule::gpu {
namespace {

using kernel::Instruction;

/// True if a small error in an operand cannot make the result jump.
bool is_steady(const kernel::Kernel& hook, const Instruction& x) {
    if (x.kind != Instruction::Kind::map) return x.kind == Instruction::Kind::reduce;
    const auto is_infinite = [&](kernel::Id id) {
        const Instruction& y = hook.code[id];
        return y.kind == Instruction::Kind::constant && is_float(y.type) && std::isinf(y.constant.real());
    };
    switch (x.op) {
    case Op::cast: return is_float(x.type);
    case Op::equal: return x.operand_ids[0] == x.operand_ids[1] || std::ranges::any_of(x.operands(), is_infinite);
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

std::vector<bool> find_exact(const kernel::Kernel& hook) {
    std::vector<bool> exact(hook.code.size());
    for (std::size_t id = hook.code.size(); id-- > 0;) {
        if (exact[id] || !is_steady(hook, hook.code[id]))
            for_each_dependency(hook.code[id], [&](kernel::Id operand) { exact[operand] = true; });
    }
    return exact;
}

std::vector<bool> find_unfused(const kernel::Kernel& hook) {
    std::vector<bool> unfused(hook.code.size());
    for (const Instruction& x : hook.code) {
        if (x.is_map(Op::exp)) unfused[x.operand_ids[0]] = hook.code[x.operand_ids[0]].is_map(Op::sub, f32);
    }
    return unfused;
}

}  // namespace ferrule::gpu
