#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <utility>

#include "ferrule/extent.hpp"

namespace ferrule {

/// What a convolution or pooling adds at both ends of each spatial axis. By default, nothing.
class Padding {
public:
    /// Enough to give `ceil(input / stride)` windows, or for a transposed convolution `input * stride` pixels.
    enum class Same : std::uint8_t {
        upper,  ///< An odd element goes to the end.
        lower,  ///< An odd element goes to the start.
    };

    Padding() = default;
    /// One amount for both ends of every axis.
    template <std::integral T>
    Padding(T amount) : before_(1, Extent(amount)), after_(before_) {}
    /// An amount for each axis, or one for all.
    Padding(Extents before, Extents after) : before_(std::move(before)), after_(std::move(after)) {}
    Padding(Same same) : same_(same) {}

    const Extents& before() const { return before_; }
    const Extents& after() const { return after_; }
    std::optional<Same> same() const { return same_; }

private:
    Extents before_;
    Extents after_;
    std::optional<Same> same_;
};

}  // namespace ferrule
