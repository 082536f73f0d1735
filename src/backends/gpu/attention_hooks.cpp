#include "backends/gpu/attention_hooks.hpp"

#include <ranges>

#include "base/dtype.hpp"
#include "kernel/splice.hpp"

namespace ferrule::gpu {
namespace {

using kernel::Builder;
using kernel::Guard;
using kernel::Id;
using kernel::Index;
using kernel::Instruction;
using kernel::Kernel;
using Kind = Instruction::Kind;

/// `keys_are_columns` says whether the keys are the product's columns, or else its terms.
Kernel right_operand(const kernel::Contraction& product, bool keys_are_columns, int lanes, std::int64_t keys,
                     std::int64_t runs) {
    Builder builder({product.groups, keys, runs});
    for (int lane = 0; lane < lanes; ++lane) {
        const Index along = (builder.axis(2) * lanes) + lane;
        const Index column = keys_are_columns ? builder.axis(1) : along;
        const Index term = keys_are_columns ? along : builder.axis(1);
        const Guard exists = Guard::less(column, product.out_channels) && Guard::less(term, product.in_channels);
        const Index channel = (builder.axis(0) * product.out_channels) + column;
        builder.result(load_weight(builder, product, {channel, term}, exists));
    }
    return std::move(builder).finish();
}

/// Copies from the hook between the products, with arguments in place of its totals.
kernel::Splice without_totals(Builder& builder, const Kernel& shares) {
    kernel::Splice splice(
        builder, shares, builder.axes(),
        Guard::less(builder.axis(1), shares.extents[1]) && Guard::less(builder.axis(2), shares.extents[2]));
    int argument = 0;
    for (const Id id : reductions_of(shares)) splice.bind(id, builder.argument(++argument, f32));
    return splice;
}

/// Finds `exp(x - max(x))` in a hook that gives it over its sum.
class SoftmaxMatcher {
public:
    explicit SoftmaxMatcher(const Kernel& shares) : shares_(shares) {}

    std::optional<Id> find_power() {
        const std::vector<Id> totals = reductions_of(shares_);
        if (totals.size() != 2 || at(totals[0]).op != Op::max || at(totals[1]).op != Op::add) return std::nullopt;
        const Id power = where_live(operand(totals[1], 0));
        if (!at(power).is_map(Op::exp)) return std::nullopt;
        const Id x = where_live(operand(totals[0], 0));
        const Id share = unrounded(where_seen(unrounded(where_live(shares_.results[0]))));
        const bool fits = is(operand(power, 0), Op::sub, x, totals[0]) && is(share, Op::div, power, totals[1]);
        return fits ? std::optional(power) : std::nullopt;
    }

    /// The casts to halves that the share goes through, last first.
    const std::vector<Id>& roundings() const { return roundings_; }

private:
    const Instruction& at(Id id) const { return shares_.code[id]; }
    Id operand(Id id, int number) const { return at(id).operand_ids[number]; }
    bool is(Id id, Op op, Id a, Id b) const { return at(id).is_map(op) && operand(id, 0) == a && operand(id, 1) == b; }

    /// Looks through the choice with which a bounded plan leaves out the keys past the call's.
    Id where_live(Id id) const {
        const bool chooses = at(id).is_map(Op::select) && at(operand(id, 0)).kind == Kind::condition &&
                             at(operand(id, 0)).guard == shares_.live.without(~shares_.row_axes());
        return chooses ? operand(id, 1) : id;
    }

    /// Looks through a choice of zeros for a whole row, as for one that sees no key. A softmax has NaN in all of a row
    /// or in none of it.
    Id where_seen(Id id) const {
        if (!at(id).is_map(Op::select)) return id;
        const auto [test, hidden, seen] = at(id).operand_ids;
        const bool is_zero = at(hidden).kind == Kind::constant && at(hidden).constant.real() == 0;
        const bool tests_for_nan = at(test).is_map(Op::bit_not) && is(operand(test, 0), Op::equal, seen, seen);
        return is_zero && (tests_for_nan || (at(test).axes & shares_.row_axes()) == 0) ? seen : id;
    }

    Id unrounded(Id id) {
        for (; at(id).is_map(Op::cast) && is_half(at(id).type); id = operand(id, 0)) roundings_.push_back(id);
        return id;
    }

    const Kernel& shares_;
    std::vector<Id> roundings_;
};

}  // namespace

std::vector<Id> reductions_of(const Kernel& shares) {
    std::vector<Id> found;
    for (Id id = 0; id < std::ssize(shares.code); ++id) {
        if (shares.code[id].kind == Kind::reduce) found.push_back(id);
    }
    return found;
}

Kernel key_input(const kernel::Attention& problem, int lanes, std::int64_t keys, std::int64_t runs) {
    return right_operand(problem.scores, true, lanes, keys, runs);
}

Kernel value_input(const kernel::Attention& problem, int lanes, std::int64_t keys, std::int64_t runs) {
    return right_operand(problem.mixture, false, lanes, keys, runs);
}

Kernel share_terms(const Kernel& shares, std::int64_t rows, std::int64_t keys) {
    Builder builder({shares.extents[0], rows, keys});
    kernel::Splice splice = without_totals(builder, shares);
    const auto give = [&](Id value, Op op) {
        const Guard is_key = Guard::less(builder.axis(2), shares.extents[2]);
        builder.result(builder.choose(is_key, splice.value(value), builder.constant(identity(op, f32))));
    };
    for (const Id id : reductions_of(shares)) give(shares.code[id].operand_ids[0], shares.code[id].op);
    give(shares.results[0], Op::add);
    builder.set_live(shares.live.substitute(builder.axes()));
    return std::move(builder).finish();
}

std::optional<Kernel> softmax_factor(const Kernel& shares, std::int64_t rows) {
    SoftmaxMatcher matcher(shares);
    const std::optional<Id> power = matcher.find_power();
    if (!power) return std::nullopt;
    Builder builder({shares.extents[0], rows, 1});
    kernel::Splice splice = without_totals(builder, shares);
    splice.bind(*power, builder.constant(Literal::of(f32, 1)));
    // The terms are rounded in the shares' place.
    for (const Id id : matcher.roundings() | std::views::reverse)
        splice.bind(id, splice.value(shares.code[id].operand_ids[0]));
    builder.result(splice.value(shares.results[0]));
    return std::move(builder).finish();
}

}  // namespace ferrule::gpu
