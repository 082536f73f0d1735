#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "ferrule/tensor.hpp"

namespace ferrule::io {

/// The array in a NumPy file of any version, byte order and axis order. Throws FileError or Unsupported.
Tensor decode_npy(std::span<const std::byte> file);

/// A NumPy file. The tensor must not be bf16, which NumPy lacks.
std::vector<std::byte> encode_npy(const Tensor& tensor);

}  // namespace ferrule::io
