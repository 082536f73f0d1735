#include "nn/group.hpp"

#include <algorithm>

#include "base/system.hpp"
#include "device/collective.hpp"
#include "runtime/device_state.hpp"

namespace ferrule::nn {
namespace {

/// Null unless the device is CUDA's, and the module and its library are there.
const device::CollectiveModule* collective_module(const Device& device) try {
    if (!device.id().starts_with("cuda")) return nullptr;
    return reinterpret_cast<decltype(&ferrule_collective_module)>(
        load_symbol(own_folder(), "ferrule-nccl", "ferrule_collective_module"))();
} catch (const DeviceError&) {
    return nullptr;
}

class GroupSums {
public:
    explicit GroupSums(std::shared_ptr<const Ranks> ranks) : ranks_(std::move(ranks)) {}

    void sum(const Tensor& tensor, const Device& device) {
        const auto on_host = [&](const auto& access) { ranks_->sum(access.span()); };
        if (device::Collective* const collective = collective_for(device)) {
            const NativeAccess access = tensor.native(device, Intent::write);
            collective->sum(access.buffer(), tensor.dtype(), tensor.size());
        } else if (tensor.dtype() == f64) {
            on_host(tensor.write<double>());
        } else {
            on_host(tensor.write<float>());
        }
    }

private:
    struct Link {
        std::shared_ptr<runtime::DeviceState> device;
        std::unique_ptr<device::Collective> collective;
    };

    device::Collective* collective_for(const Device& device) {
        const std::shared_ptr<runtime::DeviceState>& state = runtime::DeviceState::of(device);
        const auto known = std::ranges::find(links_, state, &Link::device);
        return (known != links_.end() ? *known : links_.emplace_back(Link{state, join(device)})).collective.get();
    }

    bool holds_everywhere(bool condition) const {
        float failures = condition ? 0 : 1;
        ranks_->sum(std::span(&failures, 1));
        return failures == 0;
    }

    /// The first rank's invitation, which adding the others' zeros to each byte spreads.
    device::Invitation share_invitation(const device::CollectiveModule& module) const {
        device::Invitation invitation = ranks_->rank() == 0 ? module.invite() : device::Invitation{};
        std::vector<float> numbers;
        for (const std::byte byte : invitation) numbers.push_back(static_cast<float>(std::to_integer<int>(byte)));
        ranks_->sum(numbers);
        std::ranges::transform(numbers, invitation.begin(),
                               [](float number) { return static_cast<std::byte>(static_cast<int>(number)); });
        return invitation;
    }

    /// Either all ranks get one, or none.
    std::unique_ptr<device::Collective> join(const Device& device) const {
        const device::CollectiveModule* const module = collective_module(device);
        if (!holds_everywhere(module != nullptr) || module == nullptr) return nullptr;
        std::unique_ptr<device::Collective> collective = module->join(
            runtime::DeviceState::of(device)->backend(), share_invitation(*module), ranks_->rank(), ranks_->size());
        return holds_everywhere(collective != nullptr) ? std::move(collective) : nullptr;
    }

    std::shared_ptr<const Ranks> ranks_;
    std::vector<Link> links_;
};

}  // namespace

Group group_of(std::shared_ptr<const Ranks> ranks) {
    Group group{ranks->rank(), ranks->size()};
    group.sum = std::bind_front(&GroupSums::sum, std::make_shared<GroupSums>(std::move(ranks)));
    return group;
}

}  // namespace ferrule::nn
