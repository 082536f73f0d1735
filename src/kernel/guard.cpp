#include "kernel/guard.hpp"

#include <algorithm>
#include <numeric>

#include "base/text.hpp"

namespace ferrule::kernel {
namespace {

/// Divides out what all factors share, so that `8 * i + 3 >= 64` and `8 * i + 4 >= 64` become one condition.
Index reduced(const Index& condition) {
    std::int64_t common = 0;
    for (const Index::Term& term : condition.terms()) common = std::gcd(common, term.factor);
    return condition / common;
}

struct Interval {
    Index low;
    Index high;
};

Interval over_box(const Index& index, std::span<const Index> first, std::span<const Index> last);

Interval over_box(const Atom& atom, std::span<const Index> first, std::span<const Index> last) {
    const std::int64_t n = atom.number;
    const auto [low, high] = over_box(atom.operand, first, last);
    switch (atom.kind) {
    case Atom::Kind::axis: return {first[n], last[n]};
    case Atom::Kind::extent: {
        const Index extent = Index::extent(static_cast<int>(n), atom.highest);
        return {extent, extent};
    }
    case Atom::Kind::quotient: return {low / n, high / n};
    case Atom::Kind::positive: return {Index::max(low, 0), Index::max(high, 0)};
    case Atom::Kind::remainder:
        if (low == high) return {low % n, low % n};
        // An operand that passes a multiple of `n` takes both the least and the greatest remainder.
        return {Index::max(low - (high / n * n), 0), Index::min(high - (low / n * n), n - 1)};
    case Atom::Kind::value: break;
    }
    return {0, atom.highest};
}

Interval over_box(const Index& index, std::span<const Index> first, std::span<const Index> last) {
    Interval sum{index.constant(), index.constant()};
    for (const auto& [factor, atom] : index.terms()) {
        const auto [low, high] = over_box(*atom, first, last);
        sum = {sum.low + ((factor > 0 ? low : high) * factor), sum.high + ((factor > 0 ? high : low) * factor)};
    }
    return sum;
}

}  // namespace

Guard Guard::less(const Index& a, const Index& b) {
    Guard guard;
    guard.add(b - a - 1);
    return guard;
}

void Guard::add(const Index& condition) {
    if (never() || condition.lowest() >= 0) return;
    const Index added = condition.highest() < 0 ? Index(-1) : reduced(condition);
    const auto contradicts = [&](const Index& other) { return (added + other).highest() < 0; };
    if (added.is_constant() || std::ranges::any_of(conditions_, contradicts)) {
        conditions_ = {Index(-1)};
        return;
    }
    if (std::ranges::any_of(conditions_, [&](const Index& other) { return (added - other).lowest() >= 0; })) return;
    std::erase_if(conditions_, [&](const Index& other) { return (other - added).lowest() >= 0; });
    conditions_.insert(std::ranges::lower_bound(conditions_, added.hash(), {}, &Index::hash), added);
}

AxisSet Guard::axes() const {
    AxisSet set = 0;
    for (const Index& condition : conditions_) set |= condition.axes();
    return set;
}

Guard Guard::substitute(const std::function<Index(const Atom&)>& replace) const {
    Guard result;
    for (const Index& condition : conditions_) result.add(condition.substitute(replace));
    return result;
}

Guard Guard::substitute(std::span<const Index> coordinates) const {
    Guard result;
    for (const Index& condition : conditions_) result.add(condition.substitute(coordinates));
    return result;
}

Guard Guard::somewhere(std::span<const Index> first, std::span<const Index> last) const {
    Guard result;
    for (const Index& condition : conditions_) result.add(over_box(condition, first, last).high);
    return result;
}

Guard Guard::without(AxisSet axes) const {
    Guard result = *this;
    std::erase_if(result.conditions_, [axes](const Index& condition) { return (condition.axes() & axes) != 0; });
    return result;
}

Guard operator&&(Guard a, const Guard& b) {
    for (const Index& condition : b.conditions_) a.add(condition);
    return a;
}

std::string to_string(const Guard& guard) {
    if (guard.always()) return "true";
    return join(guard.conditions(), " && ", [](const Index& condition) { return to_string(condition) + " >= 0"; });
}

}  // namespace ferrule::kernel
