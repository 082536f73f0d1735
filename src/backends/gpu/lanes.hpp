#pragma once

#include <optional>

#include "kernel/kernel.hpp"

// A thread does several neighbouring points at once, its *lanes*, so that its loads and stores become wide.

namespace ferrule::gpu {

/// The hook for `lanes` neighbouring points along one axis, which now counts whole sets of lanes. Lanes past the end
/// touch no memory, and their results mean nothing. Result `r` of lane `l` becomes result `r * lanes + l`. So do the
/// arguments, unless all lanes share them.
kernel::Kernel widen(const kernel::Kernel& hook, int axis, int lanes, bool shared_arguments = false);

/// The same hook with its first `count` axes as one, and the others as a second.
kernel::Kernel as_matrix(const kernel::Kernel& hook, int count);

/// The axis along which the load that covers the most memory is contiguous, if there is one.
std::optional<int> contiguous_axis(const kernel::Kernel& kernel);

/// The lanes that give 16 bytes of the narrowest type that the kernel streams along an axis, but at most 8.
int natural_lanes(const kernel::Kernel& kernel, int axis);

}  // namespace ferrule::gpu
