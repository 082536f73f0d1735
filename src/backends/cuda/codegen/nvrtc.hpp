#pragma once

#include <string>

#include "base/disk_cache.hpp"

namespace ferrule::cuda {

/// What the driver can load on a device of `architecture`: machine code for it or, if `portable`, PTX that also runs on
/// later ones. Throws DeviceError with the compiler's log.
std::string compile_source(const std::string& source, int architecture, bool portable, const DiskCache& cache);

bool knows_architecture(int architecture);

std::string nvrtc_version();

}  // namespace ferrule::cuda
