#include "kernel/splice.hpp"

#include "base/dtype.hpp"

namespace ferrule::kernel {

using Kind = Instruction::Kind;

Splice::Splice(Builder& builder, const Kernel& source, std::span<const Index> coordinates, Guard guard)
    : builder_(builder),
      source_(source),
      coordinates_(coordinates.begin(), coordinates.end()),
      guard_(std::move(guard)),
      copies_(source.code.size(), -1) {}

void Splice::bind_arguments(std::span<const Id> arguments) {
    for (Id id = 0; id < std::ssize(source_.code); ++id) {
        if (source_.code[id].kind == Kind::argument) bind(id, arguments[source_.code[id].slot]);
    }
}

Id Splice::value(Id source) {
    if (copies_[source] < 0) copies_[source] = copy(source_.code[source]);
    return copies_[source];
}

void Splice::store(const Store& store) {
    const Id stored = value(store.value);
    const Index index = translate(store.index);
    builder_.store(store.slot, store.type, index, stored, guard_ && translate(store.guard));
}

Id Splice::copy(const Instruction& instruction) {
    std::vector<Id> operands;
    for (const Id operand : instruction.operands()) operands.push_back(value(operand));
    const Index index = translate(instruction.index);
    switch (instruction.kind) {
    case Kind::constant: return builder_.constant(instruction.constant);
    case Kind::index: return builder_.index(index);
    case Kind::condition: return builder_.condition(translate(instruction.guard));
    case Kind::argument: return builder_.argument(instruction.slot, instruction.type);
    case Kind::load:
        return builder_.load(instruction.slot, instruction.type, index, guard_ && translate(instruction.guard));
    case Kind::reduce: return builder_.reduce(instruction.op, operands[0]);
    case Kind::scan: return builder_.scan(instruction.op, operands[0]);
    case Kind::map: break;
    }
    if (instruction.op == Op::cast) return builder_.cast(operands[0], instruction.type);
    return builder_.map(instruction.op, operands);
}

Index Splice::replace(const Atom& atom) {
    if (atom.kind == Atom::Kind::axis) return coordinates_[atom.number];
    return builder_.as_index(value(static_cast<Id>(atom.number)), atom.highest + 1);
}

Index Splice::translate(const Index& index) {
    return index.substitute([this](const Atom& atom) { return replace(atom); });
}

Guard Splice::translate(const Guard& guard) {
    return guard.substitute([this](const Atom& atom) { return replace(atom); });
}

}  // namespace ferrule::kernel
