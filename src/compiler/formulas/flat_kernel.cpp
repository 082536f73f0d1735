#include "compiler/formulas/flat_kernel.hpp"

#include <algorithm>
#include <bit>
#include <set>

#include "compiler/lowering/index_terms.hpp"
#include "ferrule/ops/arithmetic.hpp"
#include "ferrule/ops/convolution.hpp"
#include "ferrule/ops/creation.hpp"
#include "ferrule/ops/indexing.hpp"
#include "ferrule/ops/logic.hpp"
#include "ferrule/ops/matmul.hpp"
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
/// A sum of products with this many terms, at all points together, is worth a contraction and its packed weights.
constexpr std::int64_t least_contracted_terms = 1 << 18;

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

/// The sums of `a * b` along their last axis, which stays, as a matrix product: if each factor has axes of its own.
std::optional<Value> as_matmul(const Value& a, const Value& b) {
    const int last = a.rank() - 1;
    Axes both;
    Axes rows;
    Axes columns;
    for (const int axis : all_axes(last)) {
        if (a.extent(axis) == b.extent(axis)) {
            both.push_back(axis);
        } else {
            (b.extent(axis) == 1 ? rows : columns).push_back(axis);
        }
    }
    if (rows.empty() || columns.empty() || a.extent(last) != b.extent(last)) return std::nullopt;
    Axes order = both;
    for (const Axes& axes : {rows, columns, {last}}) order.insert(order.end(), axes.begin(), axes.end());
    const Extents matrices{ir::product(permuted(a.shape(), both)), -1, a.extent(last)};
    const Value products =
        matmul(reshape(permute(a, order), matrices), transpose(reshape(permute(b, order), matrices)));
    Extents shape = broadcast_shapes(a.shape(), b.shape());
    shape.back() = 1;
    return permute(reshape(products, permuted(shape, order)), inverse(order));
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
    static Value look_up(const Value& x, const Coordinates& at, const Shape& extents) {
        Shape shape(extents.size(), 1);
        Axes order;
        for (const int axis : all_axes(extents.size())) {
            const auto varies = [&](const kernel::Index& index) { return ((index.axes() >> axis) & 1U) != 0; };
            if (std::ranges::none_of(at, varies)) continue;
            shape[axis] = extents[axis];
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
        const Value above = look_up(arange(graph_, index.highest() - lowest + 1), {index - lowest}, extents_);
        return lowest == 0 ? above : above + lowest;
    }

    /// A lookup is true where it stays inside a row of truths.
    Value from_guard(const kernel::Guard& guard) const {
        if (guard.always() || guard.never()) return full(graph_, boolean, {}, guard.always());
        std::optional<Value> all;
        for (const kernel::Index& condition : guard.conditions()) {
            const Value holds = look_up(full(graph_, boolean, {condition.highest() + 1}, true), {condition}, extents_);
            all = all ? *all & holds : holds;
        }
        return all.value();
    }

    /// Where a load reads, if index algebra can state it.
    std::optional<Coordinates> coordinates(const ir::Statement& load) const {
        Coordinates at;
        for (const StatementId id : load.operands) {
            const std::optional<kernel::Index>& index = terms_.index(id);
            if (!index) return std::nullopt;
            at.push_back(*index);
        }
        return at;
    }

    Value load(const ir::Statement& statement) const {
        const Value& x = operands_[statement.number];
        if (ir::product(x.shape()) == 0) return full(graph_, x.dtype(), {}, 0);
        if (const std::optional<Coordinates> at = coordinates(statement)) return look_up(x, *at, extents_);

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

    /// The sums of a load times `taps` as a convolution: if the taps vary along the sum alone, and the load slides
    /// along one axis of its tensor with both the sum and one other axis, which nothing else depends on.
    std::optional<Value> as_filter(const ir::Statement& load, const Value& taps) const {
        const int last = static_cast<int>(extents_.size()) - 1;
        const std::int64_t count = extents_[last];
        std::optional<Coordinates> at = load.kind == Kind::load ? coordinates(load) : std::nullopt;
        if (!at || taps.extent(last) != count || ir::product(taps.shape()) != count) return std::nullopt;
        const Value& x = operands_[load.number];
        const auto sliding = std::ranges::find_if(*at, [&](const auto& index) { return index.stride(last) != 0; });
        if (sliding == at->end() || ir::product(x.shape()) == 0) return std::nullopt;
        const int axis = static_cast<int>(std::bit_width(sliding->axes() & ~(kernel::AxisSet{1} << last))) - 1;
        const std::int64_t stride = axis < 0 ? 0 : sliding->stride(axis).value_or(0);
        const std::int64_t step = sliding->stride(last).value_or(0);
        const auto moves = [&](const auto& index) { return index.stride(axis) != 0 || index.stride(last) != 0; };
        if (stride <= 0 || stride > count || step == 0 || std::ranges::count_if(*at, moves) > 1) return std::nullopt;

        Shape extents = extents_;
        extents[axis] = ((extents_[axis] - 1) * stride) + ((count - 1) * std::abs(step)) + 1;
        *sliding = *sliding - (kernel::Index::axis(axis, extents_[axis]) * stride) -
                   (kernel::Index::axis(last, count) * step) + std::min<std::int64_t>((count - 1) * step, 0) +
                   kernel::Index::axis(axis, extents[axis]);
        const Value signals = transpose(look_up(x, *at, extents), axis, last);
        const Value weights = reshape(step < 0 ? flip(taps, last) : taps, {1, 1, count});
        const Value sums = conv(reshape(signals, {-1, 1, extents[axis]}), weights,
                                {.strides = {stride}, .dilations = {std::abs(step)}});
        return transpose(reshape(sums, joined(part(signals.shape(), 0, last), {extents_[axis]})), axis, last);
    }

    /// The totals, with the sum's axis, of a large sum of products that is a contraction.
    std::optional<Value> as_contraction(const ir::Statement& sum) const {
        const ir::Statement& term = procedure_.statements[sum.operands[0]];
        if (sum.op != Op::add || !is_float(sum.type) || term.kind != Kind::map || term.op != Op::mul ||
            ir::product(value(sum.operands[0]).shape()).evaluate({}) < least_contracted_terms) {
            return std::nullopt;
        }
        for (const int side : {0, 1}) {
            const ir::Statement& factor = procedure_.statements[term.operands[side]];
            if (auto sums = as_filter(factor, value(term.operands[1 - side]))) return sums;
        }
        return as_matmul(value(term.operands[0]), value(term.operands[1]));
    }

    Value fold(const ir::Statement& statement) {
        const std::int64_t count = terms_.count(statement);
        if (count == 0) return constant(graph_, HostArray(identity(statement.op, statement.type)));
        const int axis = static_cast<int>(extents_.size());
        extents_.push_back(count);
        visit(statement.body);
        const Value term = value(statement.operands[0]);
        const std::optional<Value> contraction = as_contraction(statement);
        extents_.pop_back();
        if (contraction) return squeeze(*contraction, {axis});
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
