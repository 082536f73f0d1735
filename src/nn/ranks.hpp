#pragma once

#include <memory>
#include <span>

#include "ferrule/export.hpp"

namespace ferrule::nn {

/// What the module `ferrule-mpi` offers.
class Ranks {
public:
    virtual ~Ranks() = default;

    virtual int rank() const = 0;
    virtual int size() const = 0;
    /// Gives every rank the same sums. Throws DeviceError.
    virtual void sum(std::span<float> numbers) const = 0;
    virtual void sum(std::span<double> numbers) const = 0;
};

}  // namespace ferrule::nn

extern "C" FERRULE_API void ferrule_join_ranks(std::shared_ptr<const ferrule::nn::Ranks>* ranks);
