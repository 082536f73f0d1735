#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ferrule/shape.hpp"

namespace ferrule::kernel {

/// A set of a kernel's axes: bit `i` stands for axis `i`.
using AxisSet = std::uint64_t;

/// In a bounded plan, this slot of every kernel holds the call's extents, as i32.
inline constexpr int extents_slot = 0;

struct Atom;

/// An integer function of a kernel's axes: a constant plus a sum of multiples of atoms.
///
/// Reshaping, slicing, padding and the like are arithmetic on these. Every operation simplifies, using the known range
/// of each atom, so a chain of views that ends up dense gives a plain linear offset again.
class Index {
public:
    struct Term {
        std::int64_t factor;
        std::shared_ptr<const Atom> atom;
    };

    Index(std::int64_t constant = 0) : constant_(constant) {}
    /// The position along an axis, in [0, extent). An axis of extent 1 gives the constant 0.
    static Index axis(int number, std::int64_t extent);
    /// The result of an i64 instruction, which the caller has confined to [0, extent) and which varies along `axes`.
    static Index value(int instruction, std::int64_t extent, AxisSet axes);
    /// One of the call's extents, which is at most `highest`.
    static Index extent(int entry, std::int64_t highest);

    std::int64_t constant() const { return constant_; }
    /// In a fixed order, with no atom twice and no zero factor.
    const std::vector<Term>& terms() const { return terms_; }
    bool is_constant() const { return terms_.empty(); }

    /// Bounds on the value. They need not be reached.
    std::int64_t lowest() const;
    std::int64_t highest() const;
    /// A bound on the magnitude of every number met while computing the index, in any order.
    std::int64_t magnitude() const;

    AxisSet axes() const;
    /// The change for one step along an axis, or nothing if that is not the same everywhere.
    std::optional<std::int64_t> stride(int axis) const;
    bool is_multiple_of(std::int64_t n) const;
    /// True if it depends on the call's extents.
    bool reads_extents() const;

    /// The index with each `axis` and `value` atom replaced by `replace(atom)`.
    Index substitute(const std::function<Index(const Atom&)>& replace) const;
    /// The index with axis `i` replaced by `coordinates[i]`.
    Index substitute(std::span<const Index> coordinates) const;
    /// Calls `visit` on every atom, nested ones too.
    void for_each_atom(const std::function<void(const Atom&)>& visit) const;
    std::uint64_t hash() const;

    friend Index operator+(const Index& a, const Index& b);
    friend Index operator-(const Index& a, const Index& b) { return a + (b * -1); }
    friend Index operator*(const Index& a, std::int64_t factor);
    /// Rounds down. The divisor is positive.
    friend Index operator/(const Index& a, std::int64_t divisor);
    /// In [0, divisor).
    friend Index operator%(const Index& a, std::int64_t divisor);
    friend bool operator==(const Index& a, const Index& b);
    static Index max(const Index& a, const Index& b);
    static Index min(const Index& a, const Index& b) { return a - max(a - b, 0); }

private:
    friend struct IndexAlgebra;

    std::int64_t constant_;
    std::vector<Term> terms_;
};

/// A part of an index that is not a sum. It is never negative, and neither is the operand of a `quotient` or
/// `remainder`, so a back end may divide without regard to sign.
struct Atom {
    enum class Kind : std::uint8_t {
        axis,       ///< the position along axis `number`
        value,      ///< the result of instruction `number`
        extent,     ///< element `number` of `extents_slot`, taken as unsigned and clamped to `highest`
        quotient,   ///< `operand / number`
        remainder,  ///< `operand % number`
        positive,   ///< `max(operand, 0)`
    };

    Kind kind;
    std::int64_t number;
    Index operand;
    std::int64_t highest;
    AxisSet axes;
    std::uint64_t hash;
};

using Coordinates = std::vector<Index>;

/// The sum of each coordinate times its stride.
Index offset_of(std::span<const Index> coordinates, const Shape& strides);
/// The row-major position of coordinates in a shape, and its inverse.
Index flatten(std::span<const Index> coordinates, const Shape& shape);
Coordinates unflatten(const Index& position, const Shape& shape);

/// The coordinates in `to` of the element at `at` in `from`, a shape of as many elements. Only axes that the reshape
/// merges or divides meet, so a coordinate that strays out of its range under a guard complicates no others.
Coordinates reshaped(std::span<const Index> at, const Shape& from, const Shape& to);

/// The index as a C expression in which axis 2 is `i2`, the result of instruction 7 is `v7`, and the call's extent 3 is
/// `min(e3, highest)`.
std::string to_string(const Index& index);

}  // namespace ferrule::kernel
