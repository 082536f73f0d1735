#pragma once

#include "ferrule/safetensors.hpp"

namespace ferrule::io {

/// `load_state`, for a file that has been read.
TensorSet restore(const State& state, TensorSet contents);

}  // namespace ferrule::io
