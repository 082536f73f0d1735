#pragma once

#include <vector>

#include "runtime/storage.hpp"
#include "runtime/view.hpp"

namespace ferrule::runtime {

/// The tensors that one submission to a device uses, which must outlive this object.
/// Claim all, bind each, submit, and finish. Only binding changes what is valid, so a refused claim loses nothing.
class Claims {
public:
    struct Entry {
        const View* view;
        Replica* replica;
        Intent intent;
    };

    /// `entries` is empty, and lends its capacity.
    Claims(const std::shared_ptr<DeviceState>& device, std::vector<Entry>& entries)
        : device_(device), entries_(entries) {}
    Claims(const Claims&) = delete;
    Claims& operator=(const Claims&) = delete;
    ~Claims();

    /// Throws InvalidArgument if the tensor cannot be used in this way now.
    void add(const Tensor& tensor, Intent intent);
    /// Where the first element of the `index`th tensor is.
    device::Binding bind(std::size_t index);
    /// Ends the claims, and says when the submitted work ends.
    Event finish();

private:
    void end(device::Ticket ticket);

    const std::shared_ptr<DeviceState>& device_;
    std::vector<Entry>& entries_;
};

}  // namespace ferrule::runtime
