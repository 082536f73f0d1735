#include "graph/extent_tape.hpp"

#include <algorithm>
#include <limits>

#include "base/error.hpp"
#include "base/math.hpp"

// What looks inside an extent is in extent.cpp.

namespace ferrule::ir {

std::int64_t ExtentTape::Operation::apply(std::int64_t a, std::int64_t b) const {
    constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max();
    std::int64_t result = 0;
    switch (kind) {
    case Kind::add: return __builtin_add_overflow(a, b, &result) ? (a < 0 ? -most : most) : result;
    case Kind::multiply: return __builtin_mul_overflow(a, b, &result) ? ((a < 0) != (b < 0) ? -most : most) : result;
    case Kind::quotient: return b == 0 ? -most : floor_div(std::max(a, -most), b);
    case Kind::min: return std::min(a, b);
    case Kind::max: return std::max(a, b);
    case Kind::broadcast: return a == 1 ? b : a;
    default: return left;
    }
}

ExtentTape::ExtentTape(std::vector<std::string> names)
    : names_(std::move(names)), operations_(names_.size(), {.kind = Kind::name}) {}

Register ExtentTape::add(Kind kind, std::int64_t left, std::int64_t right) {
    const auto [entry, is_new] = by_operation_.try_emplace({kind, left, right}, operations_.size());
    if (is_new) operations_.push_back({kind, left, right});
    return entry->second;
}

Register ExtentTape::find(const std::string& name) const {
    const auto found = std::ranges::find(names_, name);
    require(found != names_.end(), "no input gives the extent '{}' a value", name);
    return static_cast<Register>(found - names_.begin());
}

void ExtentTape::run(std::span<std::int64_t> registers) const {
    for (std::size_t i = names_.size(); i < operations_.size(); ++i) {
        const Operation& step = operations_[i];
        registers[i] = step.kind == Kind::number ? step.left : step.apply(registers[step.left], registers[step.right]);
    }
}

}  // namespace ferrule::ir
