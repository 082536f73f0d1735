#include "backends/cpu/strips/lowering.hpp"

#include <algorithm>
#include <bit>
#include <map>

#include "backends/cpu/executable.hpp"
#include "backends/cpu/strips/idioms.hpp"

namespace ferrule::cpu {
namespace {

using kernel::Atom;
using kernel::AxisSet;
using kernel::Index;

/// Parts of an index that depend on one axis of up to this extent are worked out beforehand.
constexpr std::int64_t longest_table = 8192;

bool is_linear(const Atom& atom) {
    return atom.kind == Atom::Kind::axis || atom.kind == Atom::Kind::extent;
}

/// The axis that an atom is a function of, or -1 if it depends on several or on data.
int sole_axis(const Atom& atom) {
    bool reads_data = atom.kind == Atom::Kind::value || atom.operand.reads_extents();
    atom.operand.for_each_atom([&](const Atom& inner) { reads_data |= inner.kind == Atom::Kind::value; });
    return !reads_data && std::has_single_bit(atom.axes) ? std::countr_zero(atom.axes) : -1;
}

/// An atom's value at a position along its sole axis.
std::int64_t value_at(const Atom& atom, std::int64_t position) {
    std::int64_t operand = atom.operand.constant();
    for (const auto& [factor, inner] : atom.operand.terms()) operand += factor * value_at(*inner, position);
    switch (atom.kind) {
    case Atom::Kind::quotient: return operand / atom.number;
    case Atom::Kind::remainder: return operand % atom.number;
    case Atom::Kind::positive: return std::max<std::int64_t>(operand, 0);
    default: return position;
    }
}

/// Turns instructions into passes. Whatever is not linear in an index or guard becomes passes over i64 values.
class Lowering {
public:
    Lowering(const kernel::Kernel& kernel, Routine& routine, AxisSet argument_axes)
        : kernel_(kernel), routine_(routine), argument_axes_(argument_axes), values_(kernel.code.size(), -1) {}

    void run() {
        for (const kernel::Store& store : kernel_.stores) {
            const int value = convert(value_of(store.value), store.type);
            Pass pass = access(Pass::Kind::store, store);
            pass.operands[0] = value;
            pass.move = store_loop(size_of(store.type));
            add(std::move(pass));
        }
        for (const kernel::Id result : kernel_.results) {
            routine_.results.push_back(spread(value_of(result), dimensions_of(~AxisSet{0})));
        }
    }

private:
    using Kind = kernel::Instruction::Kind;

    int value_of(kernel::Id id) {
        if (values_[id] < 0) values_[id] = lower(kernel_.code[id]);
        return values_[id];
    }

    int lower(const kernel::Instruction& instruction) {
        const DType held = held_type(instruction.type);
        switch (instruction.kind) {
        case Kind::constant: return constant(instruction.constant.to(held));
        case Kind::index: return evaluate(instruction.index);
        case Kind::condition: return all_hold(instruction.guard.conditions());
        case Kind::argument:
            return add({.kind = Pass::Kind::argument, .type = held, .axes = argument_axes_, .slot = instruction.slot});
        case Kind::load: return load(instruction, Literal::of(instruction.type, 0));
        case Kind::reduce: return fold(instruction.op, value_of(instruction.operand_ids[0]));
        default: break;
        }
        if (const auto x = match_logistic(kernel_, instruction); x && logistic_loop() != nullptr)
            return map(logistic_loop(), f32, {value_of(*x), -1, -1});
        if (const auto x = match_softmax(kernel_, instruction); x && softmax_loop() != nullptr)
            return along_rows(softmax_loop(), value_of(*x));
        if (is_padded_load(instruction)) {
            return load(kernel_.code[instruction.operand_ids[1]], kernel_.code[instruction.operand_ids[2]].constant);
        }
        std::array<int, 3> operands{-1, -1, -1};
        std::ranges::transform(instruction.operands(), operands.begin(), [&](kernel::Id id) { return value_of(id); });
        if (instruction.op == Op::cast) return convert(convert(operands[0], instruction.type), held);
        if (instruction.op == Op::bit_not && instruction.type == boolean)
            return map(Op::bit_xor, operands[0], constant(Literal::of(held, 1)));
        return map(instruction.op, operands[0], operands[1], operands[2]);
    }

    /// True for a choice between a load and a constant by the load's own guard.
    bool is_padded_load(const kernel::Instruction& instruction) const {
        if (instruction.op != Op::select) return false;
        const auto operand = [&](int i) -> const kernel::Instruction& {
            return kernel_.code[instruction.operand_ids[i]];
        };
        return operand(0).kind == Kind::condition && operand(1).kind == Kind::load &&
               operand(2).kind == Kind::constant && operand(0).guard == operand(1).guard &&
               operand(1).type == operand(2).type;
    }

    int load(const kernel::Instruction& instruction, Literal padding) {
        Pass pass = access(Pass::Kind::load, instruction);
        pass.move = load_loop(size_of(instruction.type));
        padding.store(reinterpret_cast<std::byte*>(&pass.bits));
        return convert(add(std::move(pass)), held_type(instruction.type));
    }

    const Pass& at(int value) const { return routine_.passes[value]; }

    DimensionSet dimensions_of(AxisSet axes) const {
        DimensionSet set = 0;
        for (unsigned dimension = 0; dimension < strip_rank; ++dimension) {
            const int axis = routine_.axis_of[dimension];
            if (axis >= 0 && (axes & (AxisSet{1} << axis)) != 0) set |= 1U << dimension;
        }
        return set;
    }

    int add(Pass pass) {
        for (const int operand : pass.operands) {
            if (operand < 0) continue;
            pass.axes |= at(operand).axes;
            pass.dimensions |= at(operand).dimensions;
        }
        pass.dimensions |= dimensions_of(pass.axes);
        pass.element_bytes = size_of(pass.type);
        routine_.passes.push_back(std::move(pass));
        return static_cast<int>(routine_.passes.size()) - 1;
    }

    int constant(Literal value) {
        Pass pass{.kind = Pass::Kind::constant, .type = value.type()};
        value.store(reinterpret_cast<std::byte*>(&pass.bits));
        const auto [entry, fresh] = constants_.try_emplace({pass.type, pass.bits});
        if (fresh) entry->second = add(std::move(pass));
        return entry->second;
    }

    int integer(std::int64_t value) { return constant(Literal::of(i64, value)); }

    int spread(int value, DimensionSet dimensions) {
        if (at(value).dimensions == dimensions) return value;
        const auto [entry, fresh] = spreads_.try_emplace({value, dimensions});
        if (fresh) {
            entry->second = add({.kind = Pass::Kind::spread,
                                 .type = at(value).type,
                                 .operands = {value, -1, -1},
                                 .dimensions = dimensions,
                                 .move = load_loop(at(value).element_bytes)});
        }
        return entry->second;
    }

    int map(MapLoop loop, DType type, std::array<int, 3> operands) {
        DimensionSet dimensions = 0;
        for (const int operand : operands) dimensions |= operand < 0 ? 0 : at(operand).dimensions;
        for (int& operand : operands) operand = operand < 0 ? operand : spread(operand, dimensions);
        return add({.kind = Pass::Kind::map, .type = type, .operands = operands, .loop = loop});
    }

    int map(Op op, int a, int b, int c = -1) {
        const DType type = at(op == Op::select ? b : a).type;
        return map(map_loop(op, type), held_type(result_type(op, type)), {a, b, c});
    }

    int fold(Op op, int value) {
        const DimensionSet row = dimensions_of(kernel_.row_axes());
        const DType type = at(value).type;
        const int totals = add({.kind = Pass::Kind::fold,
                                .type = type,
                                .operands = {spread(value, at(value).dimensions | row), -1, -1},
                                .row_loop = fold_loop(op, type, Totals::per_row),
                                .row = row,
                                .move = load_loop(size_of(type))});
        Pass& pass = routine_.passes[totals];
        pass.axes &= ~kernel_.row_axes();
        pass.dimensions &= ~row;
        identity(op, type).store(reinterpret_cast<std::byte*>(&pass.bits));
        return totals;
    }

    int along_rows(RowLoop loop, int value) {
        const DimensionSet row = dimensions_of(kernel_.row_axes());
        return add({.kind = Pass::Kind::rows,
                    .type = at(value).type,
                    .operands = {spread(value, at(value).dimensions | row), -1, -1},
                    .row_loop = loop,
                    .row = row});
    }

    int convert(int value, DType type) {
        return at(value).type == type ? value : map(convert_loop(at(value).type, type), type, {value, -1, -1});
    }

    /// The constant, the call's extents and the plain axes of an index. Adds those axes to `axes`.
    Linear linear_part(const Index& index, AxisSet& axes) const {
        Linear linear{index.constant(), {}, {}};
        for (const auto& [factor, atom] : index.terms()) {
            if (atom->kind == Atom::Kind::extent) linear.extents.push_back({factor, atom});
            if (atom->kind != Atom::Kind::axis) continue;
            linear.terms.emplace_back(atom->number, factor);
            axes |= atom->axes;
            for (int dimension = 0; dimension < strip_rank; ++dimension) {
                if (routine_.axis_of[dimension] == atom->number) linear.steps[dimension] = factor;
            }
        }
        return linear;
    }

    /// The sum of the other terms, or -1 if there are none.
    int other_terms(const Index& index) {
        std::vector<int> terms;
        std::map<int, std::vector<std::int64_t>> tables;
        for (const auto& [factor, atom] : index.terms()) {
            if (is_linear(*atom)) continue;
            if (const int axis = sole_axis(*atom); axis >= 0 && kernel_.extents[axis] <= longest_table) {
                std::vector<std::int64_t>& table = tables[axis];
                table.resize(kernel_.extents[axis]);
                for (std::int64_t i = 0; i < std::ssize(table); ++i) table[i] += factor * value_at(*atom, i);
                continue;
            }
            const int value = evaluate(*atom);
            terms.push_back(factor == 1 ? value : map(Op::mul, value, integer(factor)));
        }
        for (auto& [axis, table] : tables) {
            table.resize(table.size() + (overrun_bytes / sizeof(std::int64_t)));
            terms.push_back(add({.kind = Pass::Kind::table,
                                 .type = i64,
                                 .axes = AxisSet{1} << axis,
                                 .slot = axis,
                                 .table = std::move(table)}));
        }
        // Terms along the same dimensions are added before they are spread.
        std::ranges::sort(terms, {}, [&](int term) { return at(term).dimensions; });
        int sum = -1;
        for (const int term : terms) sum = sum < 0 ? term : map(Op::add, sum, term);
        return sum;
    }

    int evaluate(const Index& index) {
        Pass ramp{.kind = Pass::Kind::ramp, .type = i64};
        ramp.index = linear_part(index, ramp.axes);
        const int rest = other_terms(index);
        if (rest >= 0 && ramp.axes == 0 && index.constant() == 0 && ramp.index.extents.empty()) return rest;
        const int linear = add(std::move(ramp));
        return rest < 0 ? linear : map(Op::add, linear, rest);
    }

    int evaluate(const Atom& atom) {
        if (atom.kind == Atom::Kind::value) return value_of(static_cast<kernel::Id>(atom.number));
        if (const auto known = atoms_.find(atom.hash); known != atoms_.end()) return known->second;
        Op op = atom.kind == Atom::Kind::quotient ? Op::div : Op::rem;
        if (atom.kind == Atom::Kind::positive) op = Op::max;
        const int operand = evaluate(atom.operand);
        return atoms_[atom.hash] = map(op, operand, integer(op == Op::max ? 0 : atom.number));
    }

    int all_hold(const std::vector<Index>& conditions) {
        int all = -1;
        for (const Index& condition : conditions) {
            const int value = evaluate(condition);
            const int holds = map(Op::less_equal, integer(0), value);
            all = all < 0 ? holds : map(Op::bit_and, all, holds);
        }
        return all;
    }

    bool is_bound(const Index& condition) const {
        const auto is_plain = [](const Index::Term& term) { return is_linear(*term.atom); };
        const DimensionSet dimensions = dimensions_of(condition.axes());
        return std::ranges::all_of(condition.terms(), is_plain) && (dimensions & (dimensions - 1)) == 0;
    }

    /// `source` is a load or a store.
    template <class Access>
    Pass access(Pass::Kind kind, const Access& source) {
        Pass pass{.kind = kind, .type = source.type, .slot = source.slot};
        pass.index = linear_part(source.index, pass.axes);
        // A tile's contents change with every axis, also with those that its index leaves out.
        if (source.slot == tile_slot) pass.axes = ~AxisSet{0};
        int table = other_terms(source.index);
        std::vector<Index> others;
        for (const Index& condition : source.guard.conditions()) {
            if (is_bound(condition)) {
                pass.bounds.push_back(linear_part(condition, pass.axes));
            } else {
                others.push_back(condition);
            }
        }
        if (!others.empty()) {
            const int inside = all_hold(others);
            const int offsets = table < 0 ? integer(0) : table;
            table = map(Op::select, inside, offsets, integer(no_element));
        }
        pass.operands[1] = table;
        return pass;
    }

    const kernel::Kernel& kernel_;
    Routine& routine_;
    AxisSet argument_axes_;
    /// The pass that gives each instruction's value, or -1 until something needs it.
    std::vector<int> values_;
    std::map<std::pair<DType, std::uint64_t>, int> constants_;
    std::map<std::pair<int, DimensionSet>, int> spreads_;
    std::map<std::uint64_t, int> atoms_;
};

}  // namespace

void lower(const kernel::Kernel& kernel, kernel::AxisSet argument_axes, Routine& routine) {
    Lowering(kernel, routine, argument_axes).run();
}

}  // namespace ferrule::cpu
