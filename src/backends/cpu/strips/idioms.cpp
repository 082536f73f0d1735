#include "backends/cpu/strips/idioms.hpp"

namespace ferrule::cpu {
namespace {

using kernel::Instruction;

bool is_total_of(const Instruction& x, Op op, kernel::Id terms) {
    return x.kind == Instruction::Kind::reduce && x.op == op && x.operand_ids[0] == terms;
}

bool is_one(const Instruction& x) {
    return x.kind == Instruction::Kind::constant && x.constant.real() == 1;
}

const Instruction& operand_of(const kernel::Kernel& kernel, const Instruction& x, int number) {
    return kernel.code[x.operand_ids[number]];
}

}  // namespace

std::optional<kernel::Id> match_logistic(const kernel::Kernel& kernel, const Instruction& last) {
    if (!last.is_map(Op::div, f32) || !is_one(operand_of(kernel, last, 0))) return std::nullopt;
    const Instruction& sum = operand_of(kernel, last, 1);
    if (!sum.is_map(Op::add, f32) || !is_one(operand_of(kernel, sum, 0))) return std::nullopt;
    const Instruction& power = operand_of(kernel, sum, 1);
    if (!power.is_map(Op::exp, f32)) return std::nullopt;
    const Instruction& exponent = operand_of(kernel, power, 0);
    return exponent.is_map(Op::neg, f32) ? std::optional(exponent.operand_ids[0]) : std::nullopt;
}

std::optional<kernel::Id> match_softmax(const kernel::Kernel& kernel, const Instruction& last) {
    if (!last.is_map(Op::div, f32) || !is_total_of(operand_of(kernel, last, 1), Op::add, last.operand_ids[0]))
        return std::nullopt;
    const Instruction& power = operand_of(kernel, last, 0);
    if (!power.is_map(Op::exp, f32)) return std::nullopt;
    const Instruction& exponent = operand_of(kernel, power, 0);
    const kernel::Id x = exponent.operand_ids[0];
    const bool fits = exponent.is_map(Op::sub, f32) && is_total_of(operand_of(kernel, exponent, 1), Op::max, x);
    return fits ? std::optional(x) : std::nullopt;
}

}  // namespace ferrule::cpu
