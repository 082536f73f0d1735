#pragma once

#include "ferrule/ops/convolution.hpp"
#include "onnx/call.hpp"

namespace ferrule::onnx {

/// From the attributes `auto_pad` and `pads`.
Padding read_padding(Call& c);
/// From the attributes that all kinds of convolution share.
ConvOptions read_conv_options(Call& c);

}  // namespace ferrule::onnx
