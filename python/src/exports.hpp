#pragma once

#include "loan.hpp"

// A tensor's own memory, for other libraries. Each result keeps a read access open for as long as it lives.

namespace ferrule::python {

/// Blocks until the contents are on the host.
nb::object to_numpy(const Tensor& tensor);

/// DLPack's kind of device, and its number.
using DlpackDevice = std::pair<int, int>;

DlpackDevice dlpack_device(const PlacedTensor& tensor);

/// `__dlpack__` of the array API standard.
nb::object to_dlpack(const PlacedTensor& tensor, std::optional<std::intptr_t> stream,
                     std::optional<std::pair<int, int>> max_version, std::optional<DlpackDevice> wanted,
                     std::optional<bool> copy);

}  // namespace ferrule::python
