#include "backends/gpu/block.hpp"

#include <limits>

#include <fmt/core.h>

#include "backends/gpu/exactness.hpp"
#include "backends/gpu/runs.hpp"
#include "base/dtype.hpp"
#include "base/text.hpp"

namespace ferrule::gpu {
namespace {

using kernel::Atom;
using kernel::Id;
using kernel::Instruction;
using kernel::Kernel;
using Kind = Instruction::Kind;

std::string name_of(Id id) {
    return fmt::format("v{}", id);
}

std::string print_atom(const Atom& atom, const Dialect& dialect, DType index_type) {
    if (atom.kind == Atom::Kind::axis) return fmt::format("i{}", atom.number);
    if (atom.kind == Atom::Kind::value) return fmt::format("{}(v{})", type_name(index_type), atom.number);
    if (atom.kind == Atom::Kind::extent) {
        return fmt::format("{}(op_min(uint({}), {}))", type_name(index_type),
                           dialect.extent(static_cast<int>(atom.number)),
                           dialect.literal(Literal::of(u32, atom.highest)));
    }
    const std::string operand = print_index(atom.operand, dialect, index_type);
    if (atom.kind == Atom::Kind::positive) {
        return fmt::format("max({}, {})", operand, dialect.literal(Literal::of(index_type, 0)));
    }
    // Unsigned division by a constant is the cheaper kind.
    const DType unsigned_type = index_type == i32 ? u32 : u64;
    return fmt::format("{}({}({}) {} {})", type_name(index_type), type_name(unsigned_type), operand,
                       atom.kind == Atom::Kind::quotient ? '/' : '%',
                       dialect.literal(Literal::of(unsigned_type, atom.number)));
}

class BlockPrinter {
public:
    BlockPrinter(const Kernel& hook, const Dialect& dialect, DType index_type, std::span<const std::string> arguments,
                 bool rough)
        : hook_(hook),
          dialect_(dialect),
          index_type_(index_type),
          arguments_(arguments),
          is_exact_(rough ? find_exact(hook) : std::vector(hook.code.size(), true)),
          is_unfused_(find_unfused(hook)),
          runs_(find_load_runs(hook)),
          places_(hook.code.size()),
          printed_(runs_.size()) {
        for (std::size_t run = 0; run < runs_.size(); ++run) {
            for (int position = 0; position < std::ssize(runs_[run]); ++position)
                places_[runs_[run][position]] = {run, position};
        }
    }

    Block print() && {
        for (Id id = 0; id < std::ssize(hook_.code); ++id) {
            const std::string value = expression(id);
            block_.work += fmt::format("{} v{} = {};\n", type_name(hook_.code[id].type), id, value);
        }
        for (const Run& run : find_store_runs(hook_)) print_store(run);
        for (const kernel::Store& store : hook_.stores) {
            if (store.slot >= 0) continue;
            block_.work +=
                fmt::format("if ({}) {} = v{};\n", guard(store.guard), in_tile(store.slot, store.index), store.value);
        }
        for (const Id result : hook_.results) block_.results.push_back(name_of(result));
        return std::move(block_);
    }

private:
    std::string index(const kernel::Index& value) const { return print_index(value, dialect_, index_type_); }
    std::string guard(const kernel::Guard& value) const { return print_guard(value, dialect_, index_type_); }

    std::string expression(Id id) {
        const Instruction& instruction = hook_.code[id];
        switch (instruction.kind) {
        case Kind::constant: return dialect_.literal(instruction.constant);
        case Kind::index: return fmt::format("int64_t({})", index(instruction.index));
        case Kind::condition: return guard(instruction.guard);
        case Kind::argument: return arguments_[instruction.slot];
        case Kind::load: return instruction.slot < 0 ? loaded_from_tile(instruction) : loaded(id);
        default: break;
        }
        const std::string operands = join(instruction.operands(), ", ", name_of);
        if (instruction.op == Op::cast) return fmt::format("to_{}({})", to_string(instruction.type), operands);
        if (is_unfused_[id]) return fmt::format("unfused_sub({})", operands);
        const bool is_rough = !is_exact_[id] && (instruction.is_map(Op::div, f32) || instruction.is_map(Op::exp, f32));
        return fmt::format("{}_{}({})", is_rough ? "rough" : "op", to_string(instruction.op), operands);
    }

    std::string in_tile(int slot, const kernel::Index& position) const {
        return fmt::format("{}[int({})]", tile_array_name(slot), index(position));
    }

    std::string loaded_from_tile(const Instruction& load) const {
        return fmt::format("{} ? {} : {}", guard(load.guard), in_tile(load.slot, load.index),
                           dialect_.literal(Literal::of(load.type, 0)));
    }

    std::string loaded(Id id) {
        const auto [run, position] = places_[id];
        const Instruction& first = hook_.code[runs_[run][0]];
        const int width = static_cast<int>(runs_[run].size());
        const std::string name = fmt::format("run{}", run);
        if (!printed_[run]) print_load(name, first, width);
        printed_[run] = true;
        return dialect_.element(name, first.type, width, position);
    }

    void print_load(const std::string& name, const Instruction& load, int width) {
        const bool needs_values = depends_on_values(load);
        std::string value = dialect_.load_run(load.slot, load.type, width, index(load.index));
        if (!load.guard.always())
            value = fmt::format("{} ? {} : {}", guard(load.guard), value, dialect_.zero_run(load.type, width));
        (needs_values ? block_.work : block_.variables) +=
            fmt::format("{} {};\n", dialect_.run_type(load.type, width), name);
        (needs_values ? block_.work : block_.fetches) += fmt::format("{} = {};\n", name, value);
    }

    void print_store(const Run& run) {
        const kernel::Store& first = hook_.stores[run[0]];
        std::vector<std::string> values;
        for (const int store : run) values.push_back(name_of(hook_.stores[store].value));
        const std::string statement = dialect_.store_run(first.slot, first.type, index(first.index), values);
        block_.work +=
            first.guard.always() ? statement + "\n" : fmt::format("if ({}) {{ {} }}\n", guard(first.guard), statement);
    }

    const Kernel& hook_;
    const Dialect& dialect_;
    DType index_type_;
    std::span<const std::string> arguments_;
    std::vector<bool> is_exact_;
    std::vector<bool> is_unfused_;
    std::vector<Run> runs_;
    /// Each load's run, and its position there.
    std::vector<std::pair<std::size_t, int>> places_;
    std::vector<bool> printed_;
    Block block_;
};

}  // namespace

std::string_view type_name(DType type) {
    switch (arithmetic_type(type)) {
    case boolean: return "bool";
    case i32: return "int";
    case u32: return "uint";
    case i64: return "int64_t";
    case u64: return "uint64_t";
    case f64: return "double";
    default: return "float";
    }
}

DType index_type_for(const Kernel& hook) {
    // The margin leaves room for a last thread group that overhangs the space.
    constexpr std::int64_t limit = std::numeric_limits<std::int32_t>::max() - (1 << 20);
    bool fits = element_count(hook.extents) < limit;
    for_each_index(hook, [&](const kernel::Index& index) { fits &= index.magnitude() < limit; });
    return fits ? i32 : i64;
}

std::string print_index(const kernel::Index& index, const Dialect& dialect, DType index_type) {
    const auto number = [&](std::int64_t value) { return dialect.literal(Literal::of(index_type, value)); };
    std::vector<std::string> parts;
    for (const kernel::Index::Term& term : index.terms()) {
        parts.push_back(print_atom(*term.atom, dialect, index_type) +
                        (term.factor == 1 ? "" : " * " + number(term.factor)));
    }
    if (parts.empty() || index.constant() != 0) parts.push_back(number(index.constant()));
    return join(parts, " + ");
}

std::string print_guard(const kernel::Guard& guard, const Dialect& dialect, DType index_type) {
    if (guard.always()) return "true";
    return join(guard.conditions(), " && ",
                [&](const kernel::Index& condition) { return print_index(condition, dialect, index_type) + " >= 0"; });
}

Block print_block(const Kernel& hook, const Dialect& dialect, DType index_type, std::span<const std::string> arguments,
                  bool rough) {
    return BlockPrinter(hook, dialect, index_type, arguments, rough).print();
}

std::string print_call(const Kernel& hook, const Dialect& dialect, DType index_type, std::span<const std::string> axes,
                       std::span<const std::string> arguments, std::span<const std::string> results) {
    const Block block = print_block(hook, dialect, index_type, arguments);
    std::string text = "{\n";
    for (std::size_t axis = 0; axis < axes.size(); ++axis) {
        text += fmt::format("{0} i{1} = {0}({2});\n", type_name(index_type), axis, axes[axis]);
    }
    if (!hook.live.always()) text += fmt::format("if ({}) {{\n", print_guard(hook.live, dialect, index_type));
    text += block.variables + block.fetches + block.work;
    for (std::size_t i = 0; i < results.size(); ++i) text += fmt::format("{} = {};\n", results[i], block.results[i]);
    return text + (hook.live.always() ? "}\n" : "}\n}\n");
}

std::string tile_array_name(int slot) {
    return fmt::format("tile{}", -slot);
}

std::vector<std::string> numbered(std::string_view prefix, std::size_t count, std::string_view suffix) {
    std::vector<std::string> names;
    names.reserve(count);
    for (std::size_t i = 0; i < count; ++i) names.push_back(fmt::format("{}{}{}", prefix, i, suffix));
    return names;
}

}  // namespace ferrule::gpu
