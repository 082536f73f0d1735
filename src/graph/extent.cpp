#include "ferrule/extent.hpp"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/limits.hpp"
#include "base/math.hpp"
#include "base/text.hpp"
#include "graph/extent_tape.hpp"
#include "graph/names.hpp"

// An extent is a polynomial whose variables are names, and operations that do not distribute over a sum.

namespace ferrule {
namespace {

struct Variable {
    enum class Kind : std::uint8_t { name, quotient, min, max, broadcast };

    Kind kind;
    std::string name;
    Extent left;
    Extent right;
    /// Evaluating and destroying a variable recurse this far.
    int depth = 0;
};

/// Variables by their hashes, which is also how they are compared.
using Product = std::multimap<std::uint64_t, std::shared_ptr<const Variable>>;

struct Term {
    std::int64_t factor = 0;
    Product product;
};

std::uint64_t hash_of(const Product& product) {
    std::uint64_t hash = 0;
    for (const auto& entry : product) hash = mix(hash, entry.first);
    return hash;
}

std::int64_t checked_multiply_add(std::int64_t a, std::int64_t b, std::int64_t c) {
    std::int64_t result = 0;
    require(!__builtin_mul_overflow(a, b, &result) && !__builtin_add_overflow(result, c, &result),
            "an extent is too large");
    return result;
}

std::int64_t checked_divide(std::int64_t a, std::int64_t b) {
    require(b != 0, "an extent is divided by 0");
    return b == -1 ? checked_multiply_add(a, b, 0) : floor_div(a, b);
}

std::size_t count_factors(const std::vector<Term>& terms) {
    std::size_t count = 0;
    for (const Term& term : terms) count += term.product.size();
    return count;
}

std::int64_t combine(Variable::Kind kind, std::int64_t a, std::int64_t b) {
    switch (kind) {
    case Variable::Kind::quotient: return checked_divide(a, b);
    case Variable::Kind::min: return std::min(a, b);
    case Variable::Kind::max: return std::max(a, b);
    default: return a == 1 ? b : a;
    }
}

std::optional<Term> divide_exactly(Term term, const Term& divisor) {
    const std::int64_t factor = checked_divide(term.factor, divisor.factor);
    if (term.factor % divisor.factor != 0) return std::nullopt;
    term.factor = factor;
    for (const auto& entry : divisor.product) {
        const auto match = term.product.find(entry.first);
        if (match == term.product.end()) return std::nullopt;
        term.product.erase(match);
    }
    return term;
}

}  // namespace

struct Extent::Terms {
    std::map<std::uint64_t, Term> by_hash;
};

struct ExtentAlgebra {
    using Known = std::unordered_map<std::uint64_t, std::int64_t>;

    /// All terms, a constant that is not 0 among them.
    static std::vector<Term> terms(const Extent& x) {
        std::vector<Term> list;
        if (x.terms_) {
            for (const auto& entry : x.terms_->by_hash) list.push_back(entry.second);
        }
        if (x.constant_ != 0) list.push_back({x.constant_, {}});
        return list;
    }

    static Extent sum(const std::vector<Term>& list) {
        Extent result;
        Extent::Terms gathered;
        for (const Term& term : list) {
            std::int64_t& factor =
                term.product.empty()
                    ? result.constant_
                    : gathered.by_hash.try_emplace(hash_of(term.product), Term{0, term.product}).first->second.factor;
            factor = checked_multiply_add(term.factor, 1, factor);
        }
        std::erase_if(gathered.by_hash, [](const auto& entry) { return entry.second.factor == 0; });
        if (!gathered.by_hash.empty()) result.terms_ = std::make_shared<const Extent::Terms>(std::move(gathered));
        return result;
    }

    static Extent shifted(Extent x, std::int64_t amount) {
        x.constant_ = checked_multiply_add(x.constant_, 1, amount);
        return x;
    }

    static std::uint64_t hash(const Extent& x) {
        std::uint64_t hash = 0;
        if (x.terms_) {
            for (const auto& [key, term] : x.terms_->by_hash) hash = mix(mix(hash, term.factor), key);
        }
        return x.constant_ == 0 ? hash : mix(mix(hash, x.constant_), 0);
    }

    static int depth(const Extent& x) {
        int deepest = 0;
        if (!x.terms_) return deepest;
        for (const auto& [key, term] : x.terms_->by_hash) {
            for (const auto& entry : term.product) deepest = std::max(deepest, entry.second->depth);
        }
        return deepest;
    }

    static Extent of(Variable variable) {
        variable.depth = 1 + std::max(depth(variable.left), depth(variable.right));
        require<Unsupported>(variable.depth <= limits::extent_depth,
                             "the formula for an extent is past the limit of {} levels", limits::extent_depth);
        const std::uint64_t key = mix(mix(hash_text(variable.name), static_cast<std::uint64_t>(variable.kind)),
                                      mix(hash(variable.left), hash(variable.right)));
        return sum({{1, {{key, std::make_shared<const Variable>(std::move(variable))}}}});
    }

    static Extent apply(Variable::Kind kind, const Extent& a, const Extent& b) {
        if (!a.terms_ && !b.terms_) return combine(kind, a.constant_, b.constant_);
        return of({kind, {}, a, b});
    }

    /// A network's extents share subexpressions, so without `known` the time would double with each layer.
    static std::int64_t evaluate(const Extent& x, const ExtentValues& values, Known& known) {
        std::int64_t total = 0;
        for (const Term& term : terms(x)) {
            std::int64_t product = 1;
            for (const auto& [key, variable] : term.product) {
                if (!known.contains(key)) known.emplace(key, evaluate(*variable, values, known));
                product = checked_multiply_add(product, known[key], 0);
            }
            total = checked_multiply_add(product, term.factor, total);
        }
        return total;
    }

    static std::int64_t evaluate(const Variable& variable, const ExtentValues& values, Known& known) {
        if (variable.kind != Variable::Kind::name) {
            return combine(variable.kind, evaluate(variable.left, values, known),
                           evaluate(variable.right, values, known));
        }
        const auto value = values.find(variable.name);
        require(value != values.end(), "no input gives the extent '{}' a value", variable.name);
        return value->second;
    }

    static std::string text(const Extent& x, int depth) {
        if (!x.terms_) return std::to_string(x.constant_);
        if (depth > 4) return "...";
        return join(terms(x), " + ", [depth](const Term& term) {
            std::vector<std::string> factors;
            if (term.factor != 1 || term.product.empty()) factors.push_back(std::to_string(term.factor));
            for (const auto& entry : term.product) factors.push_back(text(*entry.second, depth + 1));
            return join(factors, "*");
        });
    }

    static std::string text(const Variable& variable, int depth) {
        const std::string left = text(variable.left, depth);
        const std::string right = text(variable.right, depth);
        switch (variable.kind) {
        case Variable::Kind::name: return variable.name;
        case Variable::Kind::quotient: return fmt::format("div({}, {})", left, right);
        case Variable::Kind::min: return fmt::format("min({}, {})", left, right);
        case Variable::Kind::max: return fmt::format("max({}, {})", left, right);
        case Variable::Kind::broadcast: break;
        }
        return fmt::format("broadcast({}, {})", left, right);
    }
};

Extent::Extent(const std::string& name) : Extent(ExtentAlgebra::of({Variable::Kind::name, name, {}, {}})) {
    require(!name.empty(), "an extent's name is empty");
}

std::optional<std::string> Extent::name() const {
    const std::vector<Term> terms = ExtentAlgebra::terms(*this);
    if (terms.size() != 1 || terms[0].factor != 1 || terms[0].product.size() != 1) return std::nullopt;
    const Variable& variable = *terms[0].product.begin()->second;
    return variable.kind == Variable::Kind::name ? std::optional(variable.name) : std::nullopt;
}

std::int64_t Extent::evaluate(const ExtentValues& values) const {
    if (!terms_) return constant_;
    ExtentAlgebra::Known known;
    return ExtentAlgebra::evaluate(*this, values, known);
}

Extent operator+(const Extent& a, const Extent& b) {
    if (a.number() || b.number()) return ExtentAlgebra::shifted(a.terms_ ? a : b, (a.terms_ ? b : a).constant_);
    std::vector<Term> terms = ExtentAlgebra::terms(a);
    std::ranges::move(ExtentAlgebra::terms(b), std::back_inserter(terms));
    return ExtentAlgebra::sum(terms);
}

Extent operator-(const Extent& a, const Extent& b) {
    return a.terms_ && a == b ? 0 : a + (b * -1);
}

Extent operator*(const Extent& a, const Extent& b) {
    if (!a.terms_ && !b.terms_) return checked_multiply_add(a.constant_, b.constant_, 0);
    if (a == 1 || b == 1) return a == 1 ? b : a;
    const std::vector<Term> left = ExtentAlgebra::terms(a);
    const std::vector<Term> right = ExtentAlgebra::terms(b);
    require<Unsupported>(
        (count_factors(left) * right.size()) + (count_factors(right) * left.size()) <= limits::extent_factors,
        "the formula for an extent is past the limit of {} factors", limits::extent_factors);
    std::vector<Term> terms;
    for (const Term& x : left) {
        for (const Term& y : right) {
            terms.push_back({checked_multiply_add(x.factor, y.factor, 0), x.product});
            terms.back().product.insert(y.product.begin(), y.product.end());
        }
    }
    return ExtentAlgebra::sum(terms);
}

Extent operator/(const Extent& a, const Extent& b) {
    const std::vector<Term> divisor = ExtentAlgebra::terms(b);
    require(!divisor.empty(), "an extent is divided by 0");
    if (a == b) return 1;
    std::vector<Term> whole;
    std::vector<Term> rest;
    for (const Term& term : ExtentAlgebra::terms(a)) {
        const std::optional<Term> quotient = divisor.size() == 1 ? divide_exactly(term, divisor[0]) : std::nullopt;
        (quotient ? whole : rest).push_back(quotient.value_or(term));
    }
    if (rest.empty()) return ExtentAlgebra::sum(whole);
    return ExtentAlgebra::sum(whole) + ExtentAlgebra::apply(Variable::Kind::quotient, ExtentAlgebra::sum(rest), b);
}

bool operator==(const Extent& a, const Extent& b) {
    if (!a.terms_ || !b.terms_) return a.terms_ == b.terms_ && a.constant_ == b.constant_;
    return ExtentAlgebra::hash(a) == ExtentAlgebra::hash(b);
}

Extent Extent::min(const Extent& a, const Extent& b) {
    if (const auto excess = (a - b).number()) return *excess < 0 ? a : b;
    return ExtentAlgebra::apply(Variable::Kind::min, a, b);
}

Extent Extent::max(const Extent& a, const Extent& b) {
    if (const auto excess = (a - b).number()) return *excess < 0 ? b : a;
    return ExtentAlgebra::apply(Variable::Kind::max, a, b);
}

Extent Extent::broadcast(const Extent& a, const Extent& b) {
    if (a == b || b == 1) return a;
    if (a.number()) return a == 1 ? b : a;
    return b.number() ? b : ExtentAlgebra::apply(Variable::Kind::broadcast, a, b);
}

Extent ir::Substitution::operator()(const Extent& extent) const {
    if (extent.number()) return extent;
    const auto replace = [&](const Variable& variable) {
        if (variable.kind == Variable::Kind::name) {
            const Extent* replacement = find(variable.name);
            return replacement != nullptr ? *replacement : Extent(variable.name);
        }
        const Extent left = (*this)(variable.left);
        const Extent right = (*this)(variable.right);
        if (left.number() && right.number()) return ExtentAlgebra::apply(variable.kind, left, right);
        switch (variable.kind) {
        case Variable::Kind::quotient: return left / right;
        case Variable::Kind::min: return Extent::min(left, right);
        case Variable::Kind::max: return Extent::max(left, right);
        default: return Extent::broadcast(left, right);
        }
    };
    Extent total = 0;
    for (const Term& term : ExtentAlgebra::terms(extent)) {
        Extent product = term.factor;
        for (const auto& [key, variable] : term.product) {
            if (!seen_.contains(key)) seen_.emplace(key, replace(*variable));
            product = product * seen_.at(key);
        }
        total = total + product;
    }
    return total;
}

void ir::NameCollector::add(const Extent& extent) {
    if (extent.number()) return;
    for (const Term& term : ExtentAlgebra::terms(extent)) {
        for (const auto& [key, variable] : term.product) {
            if (!seen_.insert(key).second) continue;
            if (variable->kind == Variable::Kind::name) names_.insert(variable->name);
            add(variable->left);
            add(variable->right);
        }
    }
}

ir::Register ir::ExtentTape::add(const Extent& extent) {
    if (const auto number = extent.number()) return add(Kind::number, *number);
    const std::uint64_t hash = ExtentAlgebra::hash(extent);
    if (const auto known = by_hash_.find(hash); known != by_hash_.end()) return known->second;
    const auto add_variable = [&](const Variable& variable) {
        if (variable.kind == Variable::Kind::name) return find(variable.name);
        constexpr std::array kinds{Kind::name, Kind::quotient, Kind::min, Kind::max, Kind::broadcast};
        const Register left = add(variable.left);
        return add(kinds.at(static_cast<std::size_t>(variable.kind)), left, add(variable.right));
    };
    const auto extend = [&](std::optional<Register>& total, Kind kind, Register next) {
        total = total ? add(kind, *total, next) : next;
    };
    std::optional<Register> total;
    for (const Term& term : ExtentAlgebra::terms(extent)) {
        std::optional<Register> product;
        if (term.factor != 1 || term.product.empty()) product = add(Kind::number, term.factor);
        for (const auto& entry : term.product) extend(product, Kind::multiply, add_variable(*entry.second));
        extend(total, Kind::add, product.value());
    }
    return by_hash_[hash] = total.value();
}

std::string to_string(const Extent& extent) {
    return ExtentAlgebra::text(extent, 0);
}

std::string to_string(const Extents& shape) {
    return "[" + join(shape, ", ", [](const Extent& extent) { return to_string(extent); }) + "]";
}

}  // namespace ferrule
