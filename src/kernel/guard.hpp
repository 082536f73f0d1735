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
    static Guard within(const Index& index, std::int64_t extent) { return less(-1, index) && less(index, extent); }

    /// The indices that must not be negative, in a fixed order.
    const std::vector<Index>& conditions() const { return conditions_; }
    bool always() const { return conditions_.empty(); }
    bool never() const { return conditions_.size() == 1 && conditions_[0].is_constant(); }
    AxisSet axes() const;
    Guard substitute(const std::function<Index(const Atom&)>& replace) const;

    friend Guard operator&&(Guard a, const Guard& b);
    friend bool operator==(const Guard&, const Guard&) = default;

private:
    void add(const Index& condition);

    std::vector<Index> conditions_;
};

/// The guard as a C expression.
std::string to_string(const Guard& guard);

}  // namespace ferrule::kernel
