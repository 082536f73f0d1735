#include "compiler/lowering/index_terms.hpp"

#include <algorithm>

#include "base/math.hpp"
#include "base/shape.hpp"
#include "graph/graph.hpp"

namespace ferrule::compiler {
namespace {

using kernel::Guard;
using kernel::Index;
using Kind = ir::Statement::Kind;

/// Index algebra does not wrap around, so it leaves alone what could overflow once it is multiplied by a stride.
constexpr std::int64_t max_magnitude = std::int64_t{1} << 40;
/// An index is a tree, in which a value that is used twice is there twice.
constexpr int max_atoms = 32;

bool is_small(const Index& index) {
    int atoms = 0;
    index.for_each_atom([&](const kernel::Atom& /*atom*/) { ++atoms; });
    return atoms <= max_atoms && index.magnitude() <= max_magnitude;
}

std::optional<Index> literal(std::int64_t number) {
    return number >= -max_magnitude && number <= max_magnitude ? std::optional<Index>(number) : std::nullopt;
}

std::optional<Index> product(const Index& a, const Index& b) {
    if (!b.is_constant()) return a.is_constant() ? product(b, a) : std::nullopt;
    if (a.magnitude() > max_magnitude / std::max<std::int64_t>(b.magnitude(), 1)) return std::nullopt;
    return a * b.constant();
}

std::optional<Index> combine(Op op, const Index& a, const Index& b) {
    // A kernel's division rounds toward zero, and that of an index rounds down.
    const bool divides = b.is_constant() && b.constant() > 0 && a.lowest() >= 0;
    switch (op) {
    case Op::neg: return a * -1;
    case Op::add: return a + b;
    case Op::sub: return a - b;
    case Op::mul: return product(a, b);
    case Op::min: return Index::min(a, b);
    case Op::max: return Index::max(a, b);
    case Op::div: return divides ? std::optional(a / b.constant()) : std::nullopt;
    case Op::rem: return divides ? std::optional(a % b.constant()) : std::nullopt;
    default: return std::nullopt;
    }
}

}  // namespace

IndexTerms::IndexTerms(const ir::Custom& custom)
    : custom_(custom),
      procedure_(*custom.procedure),
      extents_(ir::fixed_shape(custom.space).value()),
      indices_(procedure_.statements.size()),
      guards_(procedure_.statements.size()) {
    const Shape& tile = procedure_.tile;
    const int rank = static_cast<int>(extents_.size());
    for (const int axis : all_axes(tile.size())) extents_[axis] = ceil_div(extents_[axis], tile[axis]);
    for (const int axis : all_axes(rank)) {
        const Index outer = Index::axis(axis, extents_[axis]);
        position_.push_back(tile.empty() ? outer : (outer * tile[axis]) + Index::axis(rank + axis, tile[axis]));
    }
    extents_.insert(extents_.end(), tile.begin(), tile.end());
    visit(procedure_.main, static_cast<int>(extents_.size()));
}

void IndexTerms::visit(const ir::Block& block, int rank) {
    for (const ir::StatementId id : block) {
        const ir::Statement& statement = procedure_.statements[id];
        if (statement.type == boolean) guards_[id] = find_guard(statement);
        if (statement.type == i64) indices_[id] = find_index(statement, rank);
        if (indices_[id] && !is_small(*indices_[id])) indices_[id].reset();
        const bool counts = statement.kind == Kind::repeat || statement.kind == Kind::fold;
        visit(statement.body, counts ? rank + 1 : rank);
        visit(statement.rest, rank);
    }
}

std::optional<Index> IndexTerms::find_index(const ir::Statement& statement, int rank) const {
    const int number = statement.number;
    switch (statement.kind) {
    case Kind::constant: return literal(statement.constant.integer());
    case Kind::extent: return literal(count(statement));
    case Kind::position: return position_[number];
    case Kind::local: return Index::axis(static_cast<int>(position_.size()) + number, procedure_.tile[number]);
    case Kind::tile: return Index::axis(number, extents_[number]);
    case Kind::counter: return Index::axis(rank - 1, count(procedure_.statements[number]));
    case Kind::map: break;
    default: return std::nullopt;
    }
    const std::optional<Index>& a = indices_[statement.operands.front()];
    const std::optional<Index>& b = indices_[statement.operands.back()];
    return a && b ? combine(statement.op, *a, *b) : std::nullopt;
}

std::optional<Guard> IndexTerms::find_guard(const ir::Statement& statement) const {
    if (statement.kind != Kind::map) return std::nullopt;
    const std::optional<Guard>& first = guards_[statement.operands.front()];
    const std::optional<Guard>& second = guards_[statement.operands.back()];
    if (statement.op == Op::bit_and && first && second) return *first && *second;

    const std::optional<Index>& a = indices_[statement.operands.front()];
    const std::optional<Index>& b = indices_[statement.operands.back()];
    if (!a || !b) return std::nullopt;
    switch (statement.op) {
    case Op::less: return Guard::less(*a, *b);
    case Op::less_equal: return Guard::less(*a, *b + 1);
    case Op::equal: return Guard::within(*a - *b, 1);
    default: return std::nullopt;
    }
}

}  // namespace ferrule::compiler
