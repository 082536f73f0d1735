#include "kernel/index.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/limits.hpp"
#include "base/math.hpp"
#include "base/shape.hpp"

namespace ferrule::kernel {

struct IndexAlgebra {
    static Index atom(Atom::Kind kind, std::int64_t number, Index operand, std::int64_t highest, AxisSet axes) {
        if (highest <= 0) return 0;
        const std::uint64_t hash = mix(mix(mix(operand.hash(), static_cast<std::uint64_t>(kind)), number), highest);
        Index result;
        result.terms_.push_back(
            {1, std::make_shared<const Atom>(Atom{kind, number, std::move(operand), highest, axes, hash})});
        return result;
    }

    static Index apply(Atom::Kind kind, std::int64_t number, const Index& operand, std::int64_t highest) {
        return atom(kind, number, operand, highest, operand.axes());
    }

    static Index of(const Index::Term& term) {
        Index result;
        result.terms_.push_back(term);
        return result;
    }

    /// `a + b`, with like terms gathered and nothing else simplified.
    static Index gather(Index a, const Index& b) {
        a.constant_ += b.constant_;
        for (const Index::Term& term : b.terms_) {
            const auto place = std::ranges::lower_bound(a.terms_, term.atom->hash, {},
                                                        [](const Index::Term& t) { return t.atom->hash; });
            if (place == a.terms_.end() || place->atom->hash != term.atom->hash) {
                a.terms_.insert(place, term);
                continue;
            }
            place->factor += term.factor;
            if (place->factor == 0) a.terms_.erase(place);
        }
        return a;
    }

    /// Writes `x` as `whole * n + rest`, with the least value of `rest` in [0, n).
    static std::pair<Index, Index> split(const Index& x, std::int64_t n) {
        Index whole;
        Index rest = x.constant_;
        for (const Index::Term& term : x.terms_) {
            if (term.factor % n == 0) {
                whole.terms_.push_back({term.factor / n, term.atom});
            } else {
                rest.terms_.push_back(term);
            }
        }
        whole.constant_ = floor_div(rest.lowest(), n);
        rest.constant_ -= whole.constant_ * n;
        return {std::move(whole), std::move(rest)};
    }

    /// The largest factor of `n` below which `x` never carries, or 1.
    static std::int64_t carry_free_factor(const Index& x, std::int64_t n) {
        std::int64_t best = 1;
        for (const Index::Term& term : x.terms_) {
            const std::int64_t factor = std::gcd(term.factor, n);
            if (factor > best && split(x, factor).second.highest() < factor) best = factor;
        }
        return best;
    }

    /// The atom of `x`, if `x` is one atom of this kind plus a constant.
    static const Atom* lone(const Index& x, Atom::Kind kind) {
        const bool matches = x.terms_.size() == 1 && x.terms_[0].factor == 1 && x.terms_[0].atom->kind == kind;
        return matches ? x.terms_[0].atom.get() : nullptr;
    }

    /// Undoes one splitting of a number into digits, `x / n * n + x % n`, if the sum has one.
    static bool join_digits(Index& sum) {
        for (const Index::Term& low : sum.terms_) {
            if (low.atom->kind != Atom::Kind::remainder) continue;
            const Index& x = low.atom->operand;
            const std::int64_t n = low.atom->number;
            for (const Index::Term& high : sum.terms_) {
                if (high.factor != low.factor * n) continue;
                const Index digit = of({1, high.atom});
                std::optional<Index> joined;
                if (digit == x / n) {
                    joined = x;
                } else if (high.atom->kind == Atom::Kind::remainder && digit == (x / n) % high.atom->number) {
                    joined = x % (n * high.atom->number);
                }
                if (!joined) continue;
                sum = gather(gather(sum, gather(of(low), of(high)) * -1), *joined * low.factor);
                return true;
            }
        }
        return false;
    }
};

Index Index::axis(int number, std::int64_t extent) {
    require<Unsupported>(std::cmp_less(number, limits::rank), "a kernel's axes are past the limit of {}", limits::rank);
    return IndexAlgebra::atom(Atom::Kind::axis, number, 0, extent - 1, AxisSet{1} << number);
}

Index Index::value(int instruction, std::int64_t extent, AxisSet axes) {
    return IndexAlgebra::atom(Atom::Kind::value, instruction, 0, extent - 1, axes);
}

Index Index::extent(int entry, std::int64_t highest) {
    return IndexAlgebra::atom(Atom::Kind::extent, entry, 0, highest, 0);
}

std::int64_t Index::lowest() const {
    std::int64_t bound = constant_;
    for (const Term& term : terms_) bound += std::min<std::int64_t>(term.factor, 0) * term.atom->highest;
    return bound;
}

std::int64_t Index::highest() const {
    std::int64_t bound = constant_;
    for (const Term& term : terms_) bound += std::max<std::int64_t>(term.factor, 0) * term.atom->highest;
    return bound;
}

std::int64_t Index::magnitude() const {
    std::int64_t bound = std::abs(constant_) + highest() - lowest();
    for (const Term& term : terms_) bound = std::max(bound, term.atom->operand.magnitude());
    return bound;
}

AxisSet Index::axes() const {
    AxisSet set = 0;
    for (const Term& term : terms_) set |= term.atom->axes;
    return set;
}

std::optional<std::int64_t> Index::stride(int axis) const {
    std::int64_t step = 0;
    for (const Term& term : terms_) {
        if ((term.atom->axes & (AxisSet{1} << axis)) == 0) continue;
        if (term.atom->kind != Atom::Kind::axis) return std::nullopt;
        step = term.factor;
    }
    return step;
}

bool Index::is_multiple_of(std::int64_t n) const {
    return constant_ % n == 0 && std::ranges::all_of(terms_, [n](const Term& term) { return term.factor % n == 0; });
}

bool Index::reads_extents() const {
    return std::ranges::any_of(terms_, [](const Term& term) {
        return term.atom->kind == Atom::Kind::extent || term.atom->operand.reads_extents();
    });
}

Index Index::substitute(const std::function<Index(const Atom&)>& replace) const {
    const auto rebuild = [&](const Atom& atom) {
        switch (atom.kind) {
        case Atom::Kind::quotient: return atom.operand.substitute(replace) / atom.number;
        case Atom::Kind::remainder: return atom.operand.substitute(replace) % atom.number;
        case Atom::Kind::positive: return max(atom.operand.substitute(replace), 0);
        case Atom::Kind::extent: return extent(static_cast<int>(atom.number), atom.highest);
        default: return replace(atom);
        }
    };
    Index result = constant_;
    for (const Term& term : terms_) result = result + (rebuild(*term.atom) * term.factor);
    return result;
}

Index Index::substitute(std::span<const Index> coordinates) const {
    return substitute([&](const Atom& atom) {
        if (atom.kind == Atom::Kind::axis) return coordinates[atom.number];
        return value(static_cast<int>(atom.number), atom.highest + 1, ~AxisSet{0});
    });
}

void Index::for_each_atom(const std::function<void(const Atom&)>& visit) const {
    for (const Term& term : terms_) {
        visit(*term.atom);
        term.atom->operand.for_each_atom(visit);
    }
}

std::uint64_t Index::hash() const {
    std::uint64_t hash = mix(0, constant_);
    for (const Term& term : terms_) hash = mix(mix(hash, term.factor), term.atom->hash);
    return hash;
}

Index operator+(const Index& a, const Index& b) {
    Index sum = IndexAlgebra::gather(a, b);
    while (IndexAlgebra::join_digits(sum)) {
    }
    return sum;
}

Index operator*(const Index& a, std::int64_t factor) {
    if (factor == 0) return 0;
    Index product = a;
    product.constant_ *= factor;
    for (Index::Term& term : product.terms_) term.factor *= factor;
    return product;
}

Index operator/(const Index& a, std::int64_t divisor) {
    const auto [whole, rest] = IndexAlgebra::split(a, divisor);
    if (rest.highest() < divisor) return whole;
    if (const std::int64_t factor = IndexAlgebra::carry_free_factor(rest, divisor); factor > 1) {
        return whole + (IndexAlgebra::split(rest, factor).first / (divisor / factor));
    }
    if (const Atom* inner = IndexAlgebra::lone(rest, Atom::Kind::quotient)) {
        return whole + ((inner->operand + (rest.constant() * inner->number)) / (inner->number * divisor));
    }
    if (const Atom* inner = IndexAlgebra::lone(rest, Atom::Kind::remainder);
        inner != nullptr && rest.constant() == 0 && inner->number % divisor == 0) {
        return whole + ((inner->operand / divisor) % (inner->number / divisor));
    }
    return whole + IndexAlgebra::apply(Atom::Kind::quotient, divisor, rest, rest.highest() / divisor);
}

Index operator%(const Index& a, std::int64_t divisor) {
    Index rest = IndexAlgebra::split(a, divisor).second;
    if (rest.highest() < divisor) return rest;
    if (const std::int64_t factor = IndexAlgebra::carry_free_factor(rest, divisor); factor > 1) {
        const auto [high, low] = IndexAlgebra::split(rest, factor);
        return ((high % (divisor / factor)) * factor) + low;
    }
    if (const Atom* inner = IndexAlgebra::lone(rest, Atom::Kind::remainder);
        inner != nullptr && inner->number % divisor == 0) {
        return (inner->operand + rest.constant()) % divisor;
    }
    return IndexAlgebra::apply(Atom::Kind::remainder, divisor, rest, divisor - 1);
}

/// Atoms are told apart by their 64-bit hashes.
bool operator==(const Index& a, const Index& b) {
    return a.constant_ == b.constant_ && std::ranges::equal(a.terms_, b.terms_, [](const auto& x, const auto& y) {
               return x.factor == y.factor && x.atom->hash == y.atom->hash;
           });
}

Index Index::max(const Index& a, const Index& b) {
    const Index excess = a - b;
    if (excess.lowest() >= 0) return a;
    return b + IndexAlgebra::apply(Atom::Kind::positive, 0, excess, excess.highest());
}

Index offset_of(std::span<const Index> coordinates, const Shape& strides) {
    Index offset;
    for (std::size_t axis = strides.size(); axis-- > 0;) offset = offset + (coordinates[axis] * strides[axis]);
    return offset;
}

Index flatten(std::span<const Index> coordinates, const Shape& shape) {
    return offset_of(coordinates, dense_strides(shape));
}

Coordinates unflatten(const Index& position, const Shape& shape) {
    const Shape strides = dense_strides(shape);
    Coordinates coordinates;
    bool outermost = true;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        if (shape[axis] == 1) {
            coordinates.emplace_back(0);
            continue;
        }
        // A position inside the shape cannot overflow the outermost axis, even where its bounds say that it might.
        const Index steps = position / strides[axis];
        coordinates.push_back(outermost ? steps : steps % shape[axis]);
        outermost = false;
    }
    return coordinates;
}

Coordinates reshaped(std::span<const Index> at, const Shape& from, const Shape& to) {
    Coordinates result;
    Index position;
    Shape block;
    std::int64_t gathered = 1;
    for (std::size_t axis = 0; axis < from.size(); ++axis) {
        if (from[axis] == 1) continue;
        position = (position * from[axis]) + at[axis];
        gathered *= from[axis];
        while (element_count(block) < gathered) block.push_back(to[result.size() + block.size()]);
        if (element_count(block) != gathered) continue;
        std::ranges::copy(unflatten(std::exchange(position, 0), std::exchange(block, {})), std::back_inserter(result));
        gathered = 1;
    }
    result.resize(to.size());
    return result;
}

namespace {

std::string atom_text(const Atom& atom) {
    switch (atom.kind) {
    case Atom::Kind::axis: return fmt::format("i{}", atom.number);
    case Atom::Kind::value: return fmt::format("v{}", atom.number);
    case Atom::Kind::extent: return fmt::format("min(e{}, {})", atom.number, atom.highest);
    case Atom::Kind::quotient: return fmt::format("(({}) / {})", to_string(atom.operand), atom.number);
    case Atom::Kind::remainder: return fmt::format("(({}) % {})", to_string(atom.operand), atom.number);
    case Atom::Kind::positive: break;
    }
    return fmt::format("max({}, 0)", to_string(atom.operand));
}

}  // namespace

std::string to_string(const Index& index) {
    std::string text;
    for (const Index::Term& term : index.terms()) {
        text += (text.empty() ? "" : " + ") + atom_text(*term.atom);
        if (term.factor != 1) text += fmt::format(" * {}", term.factor);
    }
    if (text.empty()) return std::to_string(index.constant());
    return index.constant() == 0 ? text : fmt::format("{} + {}", text, index.constant());
}

}  // namespace ferrule::kernel
