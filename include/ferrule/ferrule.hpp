#pragma once

// The whole public API, but for <ferrule/cuda.hpp> and <ferrule/vulkan.hpp>.

#include "ferrule/bindings.hpp"
#include "ferrule/cpu.hpp"
#include "ferrule/device.hpp"
#include "ferrule/dtype.hpp"
#include "ferrule/error.hpp"
#include "ferrule/event.hpp"
#include "ferrule/extent.hpp"
#include "ferrule/file_type.hpp"
#include "ferrule/frames.hpp"
#include "ferrule/graph.hpp"
#include "ferrule/image.hpp"
#include "ferrule/onnx.hpp"
#include "ferrule/ops.hpp"
#include "ferrule/options.hpp"
#include "ferrule/program.hpp"
#include "ferrule/shape.hpp"
#include "ferrule/state.hpp"
#include "ferrule/tensor.hpp"
#include "ferrule/tensor_file.hpp"
