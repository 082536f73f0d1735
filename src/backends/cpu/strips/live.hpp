#pragma once

#include <span>
#include <vector>

#include "kernel/guard.hpp"

namespace ferrule::cpu {

/// The value of an atom of the kind `extent` in one run.
std::int64_t read_extent(const kernel::Atom& atom, std::span<std::byte* const> buffers);

/// Cuts boxes of a kernel's space down to where it is live.
class LiveRegion {
public:
    LiveRegion() = default;
    /// `largest` is the size of the largest box in the space `extents`.
    LiveRegion(const kernel::Guard& live, const Shape& extents, const Shape& largest);

    /// False if no point of the box is live. Otherwise it may shorten the box, along each axis by what the origin along
    /// that axis alone tells.
    bool clip(const std::int64_t* origin, std::int64_t* size, std::span<std::byte* const> buffers) const {
        return (ends_.empty() && tests_.empty()) || clip_bounded(origin, size, buffers);
    }

private:
    /// A condition that falls by `step` with each step along one axis, and depends on no other.
    struct End {
        kernel::Index condition;
        int axis;
        std::int64_t step;
    };

    bool clip_bounded(const std::int64_t* origin, std::int64_t* size, std::span<std::byte* const> buffers) const;

    std::vector<End> ends_;
    /// The other conditions, each as its highest value in the box.
    std::vector<kernel::Index> tests_;
};

}  // namespace ferrule::cpu
