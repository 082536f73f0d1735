#pragma once

#include <concepts>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ferrule/export.hpp"

namespace ferrule {

/// The number that each named extent has in one call.
using ExtentValues = std::map<std::string, std::int64_t, std::less<>>;

/// An integer in a graph's shapes: a number, a name whose number is known only at the call, or arithmetic on those.
/// Expressions are kept in a normal form, so `2 * (n + 1) == 2 * n + 2`.
class FERRULE_API Extent {
public:
    Extent() = default;
    template <std::integral T>
    Extent(T number) : constant_(static_cast<std::int64_t>(number)) {}
    Extent(const std::string& name);
    Extent(const char* name) : Extent(std::string(name)) {}

    /// The number, if it does not depend on any name.
    std::optional<std::int64_t> number() const { return terms_ ? std::nullopt : std::optional(constant_); }
    /// The name, if the extent is nothing but a name.
    std::optional<std::string> name() const;
    /// The number for one call. Throws InvalidArgument if a name has no value or a divisor is zero.
    std::int64_t evaluate(const ExtentValues& values) const;

    friend FERRULE_API Extent operator+(const Extent& a, const Extent& b);
    friend FERRULE_API Extent operator-(const Extent& a, const Extent& b);
    friend FERRULE_API Extent operator*(const Extent& a, const Extent& b);
    /// Division that rounds down.
    friend FERRULE_API Extent operator/(const Extent& a, const Extent& b);
    /// True if the two are the same expression. Different expressions may still be equal in some call.
    friend FERRULE_API bool operator==(const Extent& a, const Extent& b);

    /// The smaller of the two.
    static Extent min(const Extent& a, const Extent& b);
    /// The larger of the two.
    static Extent max(const Extent& a, const Extent& b);
    /// What two extents broadcast to: `b` if `a` is 1, else `a`.
    static Extent broadcast(const Extent& a, const Extent& b);

private:
    friend struct ExtentAlgebra;
    struct Terms;

    std::int64_t constant_ = 0;
    std::shared_ptr<const Terms> terms_;
};

/// A shape in a graph.
using Extents = std::vector<Extent>;

/// An extent as text, such as "2*height + 1".
FERRULE_API std::string to_string(const Extent& extent);
/// A shape as text, such as "[batch, 3, 224, 224]".
FERRULE_API std::string to_string(const Extents& shape);

}  // namespace ferrule
