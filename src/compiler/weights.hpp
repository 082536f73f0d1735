#pragma once

#include <map>
#include <set>
#include <span>

#include "compiler/schedule.hpp"
#include "device/backend.hpp"

namespace ferrule::compiler {

struct CachedWeight {
    std::weak_ptr<device::Buffer> buffer;
    /// Large constants are known by their addresses, so no others may take those while the entry lasts.
    std::shared_ptr<const std::vector<HostArray>> sources;
};

/// The constants that a program's plans hold on the device, so that a plan for another shape does not pack them again.
/// It keeps no buffer alive.
using WeightCache = std::map<std::string, CachedWeight>;

/// Puts constants on the device: uploads those that the graph holds, and runs the jobs that compute the others.
class WeightLoader {
public:
    /// `jobs` are in order. It uses those that compute constants.
    WeightLoader(std::span<const Job> jobs, const Tensors& tensors, device::Backend& backend, WeightCache& cache);

    std::shared_ptr<device::Buffer> load(TensorId tensor);

private:
    const std::string& key_of(TensorId tensor);
    std::shared_ptr<device::Buffer> allocate(TensorId tensor);
    bool is_missing(TensorId tensor);
    /// The jobs that have yet to run for a tensor, in their order.
    std::set<const Job*> jobs_behind(TensorId tensor);
    void run(const Job& job);

    const Tensors& tensors_;
    device::Backend& backend_;
    WeightCache& cache_;
    std::shared_ptr<std::vector<HostArray>> sources_ = std::make_shared<std::vector<HostArray>>();
    std::map<TensorId, const Job*> makers_;
    std::map<TensorId, std::string> keys_;
    /// Kept while loading goes on, so that no job runs twice. An uploaded constant goes as soon as it is packed.
    std::vector<std::shared_ptr<device::Buffer>> computed_;
};

}  // namespace ferrule::compiler
