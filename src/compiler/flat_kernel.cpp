#include "compiler/flat_kernel.hpp"

#include <algorithm>
#include <set>

#include "compiler/index_terms.hpp"
#include "ferrule/ops/arithmetic.hpp"
#include "ferrule/ops/creation.hpp"
#include "ferrule/ops/indexing.hpp"
#include "ferrule/ops/logic.hpp"
#include "ferrule/ops/movement.hpp"
#include "ops/lowering.hpp"

namespace ferrule::compiler {
namespace {

using namespace ops;
using ir::StatementId;
using kernel::Coordinates;
using Kind = ir::Statement::Kind;

/// The most terms of a sum, at all points together, that a graph may have to store.
constexpr double max_stored_terms = 1 << 20;

/// A graph stores the totals of an inner sum, and may store a term's part that several others use. A kernel keeps both
/// in registers.
bool may_store_many_terms(const ir::Procedure& procedure, const IndexTerms& terms, const ir::Block& block,
                          double points) {
    return std::ranges::any_of(block, [&](StatementId id) {
        const ir::Statement& sum = procedure.statements[id];
        if (sum.kind != Kind::fold) return false;
        const double count = points * static_cast<double>(terms.count(sum));
        std::multiset<StatementId> uses;
        for (const StatementId inner : sum.body) {
            const std::vector<StatementId>& operands = procedure.statements[inner].operands;
            uses.merge(std::set(operands.begin(), operands.end()));
        }
        const auto may_be_stored = [&](StatementId inner) {
            const Kind kind = procedure.statements[inner].kind;
            return kind == Kind::fold || (kind == Kind::map && uses.count(inner) > 1 && !terms.index(inner));
        };
        return (count > max_stored_terms && std::ranges::any_of(sum.body, may_be_stored)) ||
               may_store_many_terms(procedure, terms, sum.body, count);
    });
}

/// Makes a value of each statement. It has an axis for each of the kernel's and for each sum around the statement, of
/// extent 1 where it does not vary.
class Flattener {
public:
    Flattener(const Graph& graph, const ir::Custom& custom, const Values& operands)
        : graph_(graph),
          procedure_(*custom.procedure),
          operands_(operands),
          terms_(custom),
          extents_(terms_.extents()),
          values_(procedure_.statements.size()) {}

    Values run() && {
        visit(procedure_.main);
        Values results;
        for (const StatementId id : procedure_.returned)
            results.push_back(broadcast_to(value(id), ir::to_extents(extents_)));
        return results;
    }

private:
    void visit(const ir::Block& block) {
        for (const StatementId id : block) values_[id] = translate(id);
    }

    Value value(StatementId id) const { return in_present_rank(values_[id].value()); }

    Value in_present_rank(const Value& x) const {
        Extents shape = x.shape();
        shape.resize(extents_.size(), 1);
        return reshape(x, shape);
    }

    Value translate(StatementId id) {
        const ir::Statement& statement = procedure_.statements[id];
        if (const auto& index = terms_.index(id)) return from_index(*index);
        if (const auto& guard = terms_.guard(id)) return from_guard(*guard);
        switch (statement.kind) {
        case Kind::constant: return constant(graph_, HostArray(statement.constant));
        case Kind::extent: return full(graph_, i64, {}, terms_.count(statement));
        case Kind::load: return load(statement);
        case Kind::fold: return fold(statement);
        default: break;
        }
        Values operands;
        for (const StatementId operand : statement.operands) operands.push_back(value(operand));
        return statement.op == Op::cast ? cast(operands[0], statement.type) : map("kernel", statement.op, operands);
    }

    /// A permutation of whole axes is stated as one, since fusion follows those.
    Value look_up(const Value& x, const Coordinates& at) const {
        Shape shape(extents_.size(), 1);
        Axes order;
        for (const int axis : all_axes(extents_.size())) {
            const auto varies = [&](const kernel::Index& index) { return ((index.axes() >> axis) & 1U) != 0; };
            if (std::ranges::none_of(at, varies)) continue;
            shape[axis] = extents_[axis];
            const auto source =
                static_cast<int>(std::ranges::find(at, kernel::Index::axis(axis, shape[axis])) - at.begin());
            if (source < x.rank() && x.extent(source) == shape[axis]) order.push_back(source);
        }
        for (const int source : all_axes(at.size())) {
            if (x.extent(source) == 1 && at[source] == 0) order.push_back(source);
        }
        if (order.size() == at.size()) return reshape(permute(x, order), ir::to_extents(shape));
        return emit(ir::Lookup{shape, at}, {x});
    }

    Value from_index(const kernel::Index& index) const {
        const std::int64_t lowest = index.lowest();
        if (index.is_constant()) return full(graph_, i64, {}, lowest);
        const Value above = look_up(arange(graph_, index.highest() - lowest + 1), {index - lowest});
        return lowest == 0 ? above : above + lowest;
    }

    /// A lookup is true where it stays inside a row of truths.
    Value from_guard(const kernel::Guard& guard) const {
        if (guard.always() || guard.never()) return full(graph_, boolean, {}, guard.always());
        std::optional<Value> all;
        for (const kernel::Index& condition : guard.conditions()) {
            const Value holds = look_up(full(graph_, boolean, {condition.highest() + 1}, true), {condition});
            all = all ? *all & holds : holds;
        }
        return all.value();
    }

    Value load(const ir::Statement& statement) const {
        const Value& x = operands_[statement.number];
        if (ir::product(x.shape()) == 0) return full(graph_, x.dtype(), {}, 0);
        Coordinates at;
        for (const StatementId id : statement.operands) {
            if (const auto& index = terms_.index(id)) at.push_back(*index);
        }
        if (std::ssize(at) == x.rank()) return look_up(x, at);

        Value position = full(graph_, i64, {}, 0);
        Value inside = full(graph_, boolean, {}, true);
        for (const int axis : all_axes(x.rank())) {
            const Value coordinate = value(statement.operands[axis]);
            const std::int64_t extent = x.extent(axis).evaluate({});
            const Value within = (coordinate >= 0) & (coordinate < extent);
            inside = axis == 0 ? within : inside & within;
            position = axis == 0 ? coordinate : (position * extent) + coordinate;
        }
        return where(inside, take(reshape(x, {-1}), position), 0);
    }

    Value fold(const ir::Statement& statement) {
        const std::int64_t count = terms_.count(statement);
        if (count == 0) return constant(graph_, HostArray(identity(statement.op, statement.type)));
        const int axis = static_cast<int>(extents_.size());
        extents_.push_back(count);
        visit(statement.body);
        const Value term = value(statement.operands[0]);
        extents_.pop_back();
        const Value row = broadcast_to(term, joined(part(term.shape(), 0, axis), {count}));
        return squeeze(emit(ir::Reduce{statement.op, {axis}}, {row}), {axis});
    }

    const Graph& graph_;
    const ir::Procedure& procedure_;
    const Values& operands_;
    IndexTerms terms_;
    /// The kernel's space, and the length of each sum that is being visited.
    Shape extents_;
    std::vector<std::optional<Value>> values_;
};

}  // namespace

bool is_better_as_graph(const ir::Custom& custom) {
    const ir::Procedure& procedure = *custom.procedure;
    if (!procedure.tile.empty() || !std::ranges::all_of(procedure.statements, &ir::Statement::is_pure)) return false;
    const IndexTerms terms(custom);
    return !may_store_many_terms(procedure, terms, procedure.main, static_cast<double>(element_count(terms.extents())));
}

Values as_graph(const Graph& graph, const ir::Custom& custom, const Values& operands) {
    return Flattener(graph, custom, operands).run();
}

}  // namespace ferrule::compiler
