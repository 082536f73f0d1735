#pragma once

#include <string>
#include <vector>

#include "device/backend.hpp"
#include "kernel/filter_gradient.hpp"

namespace ferrule::compiler {

/// The work around a provider's own, when it is offered less than a whole task.
struct Staging {
    struct Pass {
        kernel::Kernel kernel;
        /// What it does for the task.
        std::string chore;
    };

    /// It follows the variant's name, and tells the offers for one task apart.
    std::string name{};
    std::vector<Pass> before{};
    std::vector<Pass> after{};
    /// The sizes of the tensors between the passes and the provider's work. Their slots follow the task's.
    std::vector<std::size_t> extra_bytes{};
};

template <class Problem>
struct Offer {
    Problem problem;
    Staging staging{};
    /// True if it cannot be faster for a provider that takes one of the earlier offers.
    bool is_last_resort = false;
};

/// The forms of a contraction: as it is or with its depth split, and with hooks moved into passes of their own.
std::vector<Offer<kernel::Contraction>> make_offers(const kernel::Contraction& problem, const device::Traits& traits);

/// None unless the contraction's weights are a picture of floats that is larger than its output, as in a filter's
/// gradient.
std::vector<Offer<kernel::FilterGradient>> make_filter_offers(const kernel::Contraction& problem);

}  // namespace ferrule::compiler
