#pragma once

// Every operator. Each call adds nodes to its operands' graph and computes nothing. Operands broadcast as in NumPy, a
// negative axis counts from the end, and element types never convert by themselves: see `cast`. A call whose operands
// cannot fit throws InvalidArgument; what depends on a named extent is checked when a plan is compiled.

#include "ferrule/ops/activation.hpp"
#include "ferrule/ops/arithmetic.hpp"
#include "ferrule/ops/attention.hpp"
#include "ferrule/ops/backward.hpp"
#include "ferrule/ops/control.hpp"
#include "ferrule/ops/conversion.hpp"
#include "ferrule/ops/convolution.hpp"
#include "ferrule/ops/creation.hpp"
#include "ferrule/ops/einsum.hpp"
#include "ferrule/ops/indexing.hpp"
#include "ferrule/ops/logic.hpp"
#include "ferrule/ops/loss.hpp"
#include "ferrule/ops/matmul.hpp"
#include "ferrule/ops/movement.hpp"
#include "ferrule/ops/normalization.hpp"
#include "ferrule/ops/operand.hpp"
#include "ferrule/ops/padding.hpp"
#include "ferrule/ops/pooling.hpp"
#include "ferrule/ops/quantization.hpp"
#include "ferrule/ops/random.hpp"
#include "ferrule/ops/recurrent.hpp"
#include "ferrule/ops/reduction.hpp"
#include "ferrule/ops/resize.hpp"
#include "ferrule/ops/sampling.hpp"
#include "ferrule/ops/scatter.hpp"
#include "ferrule/ops/selection.hpp"
#include "ferrule/ops/sorting.hpp"
#include "ferrule/ops/spectral.hpp"
