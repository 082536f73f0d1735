#pragma once

#include <optional>

#include "kernel/attention.hpp"

// Attention's hooks as a tiled template calls them. `keys` and `rows` may exceed the problem's, to make whole tiles.

namespace ferrule::gpu {

/// The reductions of the hook between the products, in order.
std::vector<kernel::Id> reductions_of(const kernel::Kernel& shares);

/// Load hooks over (group, key, run), which give `lanes` values, and zeros outside the problem.
kernel::Kernel key_input(const kernel::Attention& problem, int lanes, std::int64_t keys, std::int64_t runs);
kernel::Kernel value_input(const kernel::Attention& problem, int lanes, std::int64_t keys, std::int64_t runs);

/// The hook between the products without its reductions. It takes the score and each total, and gives each total's term
/// and the share. Past the last key those change nothing.
kernel::Kernel share_terms(const kernel::Kernel& shares, std::int64_t rows, std::int64_t keys);

/// In a softmax, the totals are a maximum and a sum, and each share is the sum's term times a factor of its row. If the
/// hook is one, this gives that factor, over (group, row, 1) and with the arguments of `share_terms`.
std::optional<kernel::Kernel> softmax_factor(const kernel::Kernel& shares, std::int64_t rows);

}  // namespace ferrule::gpu
