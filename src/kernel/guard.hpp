#pragma once

#include <vector>

#include "kernel/index.hpp"

namespace ferrule::kernel {

/// A condition on a kernel's axes: that each of some indices is not negative. By default it always holds.
class Guard {
public:
    /// Holds where `a < b`.
    static Guard less(const Index& a, const Index& b);
    /// Holds where `0 <= index < extent`.
    static Guard within(const Index& index, const Index& extent) { return less(-1, index) && less(index, extent); }

    /// The indices that must not be negative, in a fixed order.
    const std::vector<Index>& conditions() const { return conditions_; }
    bool always() const { return conditions_.empty(); }
    bool never() const { return conditions_.size() == 1 && conditions_[0].is_constant(); }
    AxisSet axes() const;
    Guard substitute(const std::function<Index(const Atom&)>& replace) const;
    /// The guard with axis `i` replaced by `coordinates[i]`.
    Guard substitute(std::span<const Index> coordinates) const;
    /// A guard that holds if this one does anywhere in the box from `first` to `last`, both included, and seldom else.
    Guard somewhere(std::span<const Index> first, std::span<const Index> last) const;
    /// The conditions that depend on none of `axes`.
    Guard without(AxisSet axes) const;

    friend Guard operator&&(Guard a, const Guard& b);
    friend bool operator==(const Guard&, const Guard&) = default;

private:
    void add(const Index& condition);

    std::vector<Index> conditions_;
};

/// The guard as a C expression.
std::string to_string(const Guard& guard);

}  // namespace ferrule::kernel
