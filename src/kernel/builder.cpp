#include "kernel/builder.hpp"

#include <algorithm>

#include "base/dtype.hpp"
#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/limits.hpp"
#include "kernel/splice.hpp"

namespace ferrule::kernel {
namespace {

using Kind = Instruction::Kind;

std::uint64_t hash_of(const Instruction& instruction) {
    std::uint64_t hash = mix(instruction.index.hash(), instruction.constant.bits());
    hash = mix(mix(hash, instruction.slot), static_cast<std::uint64_t>(instruction.op));
    for (const Id operand : instruction.operands()) hash = mix(hash, operand);
    for (const Index& condition : instruction.guard.conditions()) hash = mix(hash, condition.hash());
    return hash;
}

}  // namespace

Builder::Builder(Shape extents, int row_rank) {
    require<Unsupported>(extents.size() <= limits::rank, "a kernel over {} axes is past the limit of {}",
                         extents.size(), limits::rank);
    kernel_.extents = std::move(extents);
    kernel_.row_rank = row_rank;
}

Coordinates Builder::axes() const {
    Coordinates coordinates;
    for (int number = 0; number < kernel_.rank(); ++number) coordinates.push_back(axis(number));
    return coordinates;
}

DType Builder::type_of(Id id) const {
    return arithmetic_type(kernel_.code[id].type);
}

Id Builder::add(Instruction instruction) {
    const std::uint64_t hash = hash_of(instruction);
    for (auto [match, end] = known_.equal_range(hash); match != end; ++match) {
        if (kernel_.code[match->second] == instruction) return match->second;
    }
    kernel_.code.push_back(std::move(instruction));
    return known_.emplace(hash, static_cast<Id>(kernel_.code.size() - 1))->second;
}

Id Builder::constant(Literal value) {
    const DType type = arithmetic_type(value.type());
    return add({.kind = Kind::constant, .type = type, .constant = value.to(type)});
}

Id Builder::index(const Index& index) {
    if (index.is_constant()) return constant(Literal::of(i64, index.constant()));
    return add({.kind = Kind::index, .type = i64, .index = index, .axes = index.axes()});
}

Id Builder::condition(const Guard& guard) {
    if (guard.always() || guard.never()) return constant(Literal::of(boolean, guard.always()));
    return add({.kind = Kind::condition, .type = boolean, .guard = guard, .axes = guard.axes()});
}

Id Builder::argument(int number, DType type) {
    return add({.kind = Kind::argument, .type = arithmetic_type(type), .slot = number, .axes = ~AxisSet{0}});
}

Id Builder::load(int slot, DType type, const Index& index, const Guard& guard) {
    if (guard.never()) return constant(Literal::of(type, 0));
    const AxisSet axes = index.axes() | guard.axes();
    return add({.kind = Kind::load, .type = type, .slot = slot, .index = index, .guard = guard, .axes = axes});
}

bool Builder::is_zero_outside(Id value, const Guard& guard) const {
    const Instruction& instruction = kernel_.code[value];
    if (instruction.kind == Kind::constant) return instruction.constant.bits() == 0;
    return instruction.kind == Kind::load && (instruction.guard && guard) == instruction.guard;
}

Id Builder::map(Op op, std::span<const Id> operands) {
    if (op == Op::select) {
        const Instruction& test = kernel_.code[operands[0]];
        const Instruction& otherwise = kernel_.code[operands[2]];
        if (test.kind == Kind::constant) return operands[test.constant.integer() != 0 ? 1 : 2];
        const bool pads_with_zero =
            test.kind == Kind::condition && otherwise.kind == Kind::constant && otherwise.constant.bits() == 0;
        if (operands[1] == operands[2] || (pads_with_zero && is_zero_outside(operands[1], test.guard))) {
            return operands[1];
        }
    }
    Instruction instruction{.kind = Kind::map, .type = result_type(op, type_of(operands.back())), .op = op};
    std::ranges::copy(operands, instruction.operand_ids.begin());
    for (const Id operand : operands) instruction.axes |= kernel_.code[operand].axes;
    return add(std::move(instruction));
}

Id Builder::cast(Id value, DType type) {
    const Instruction& source = kernel_.code[value];
    if (source.type == type || type_of(value) == type) return value;
    if (source.kind == Kind::constant) return constant(source.constant.to(type));
    return add({.kind = Kind::map, .type = type, .op = Op::cast, .operand_ids = {value, -1, -1}, .axes = source.axes});
}

Id Builder::choose(const Guard& guard, Id value, Id otherwise) {
    return map(Op::select, {condition(guard), value, otherwise});
}

Id Builder::along_row(Kind kind, Op op, Id value) {
    const AxisSet outer = kernel_.code[value].axes & ~kernel_.row_axes();
    const AxisSet axes = kind == Kind::scan ? outer | kernel_.row_axes() : outer;
    if (element_count(kernel_.row_extents()) == 1) return value;
    return add({.kind = kind, .type = type_of(value), .op = op, .operand_ids = {value, -1, -1}, .axes = axes});
}

Id Builder::reduce(Op op, Id value) {
    return along_row(Kind::reduce, op, value);
}

Id Builder::scan(Op op, Id value) {
    return along_row(Kind::scan, op, value);
}

Index Builder::clamp_to_index(Id value, std::int64_t extent) {
    const Id above_zero = map(Op::max, {value, index(0)});
    return as_index(map(Op::min, {above_zero, index(extent - 1)}), extent);
}

Index Builder::as_index(Id value, std::int64_t extent) const {
    return Index::value(value, extent, kernel_.code[value].axes);
}

void Builder::store(int slot, DType type, const Index& index, Id value, const Guard& guard) {
    if (!guard.never()) kernel_.stores.push_back({slot, type, index, guard, cast(value, arithmetic_type(type))});
}

std::vector<Id> Builder::splice(const Kernel& source, std::span<const Index> coordinates, std::span<const Id> arguments,
                                const Guard& guard) {
    Splice splice(*this, source, coordinates, guard);
    if (!arguments.empty()) splice.bind_arguments(arguments);
    for (const Store& store : source.stores) splice.store(store);
    std::vector<Id> results;
    results.reserve(source.results.size());
    for (const Id result : source.results) results.push_back(splice.value(result));
    return results;
}

Kernel Builder::finish() && {
    // A splice copies only what is needed, and numbers it by use, so equal computations give equal kernels.
    const bool has_row = kernel_.has(Kind::reduce) || kernel_.has(Kind::scan);
    Builder compact(kernel_.extents, has_row ? kernel_.row_rank : 0);
    compact.kernel_.results = compact.splice(kernel_, axes());
    compact.kernel_.live = kernel_.live;
    return std::move(compact.kernel_);
}

}  // namespace ferrule::kernel
