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

Guard operator&&(Guard a, const Guard& b) {
    for (const Index& condition : b.conditions_) a.add(condition);
    return a;
}

std::string to_string(const Guard& guard) {
    if (guard.always()) return "true";
    return join(guard.conditions(), " && ", [](const Index& condition) { return to_string(condition) + " >= 0"; });
}

}  // namespace ferrule::kernel
