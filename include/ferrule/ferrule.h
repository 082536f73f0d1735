#pragma once

// The C API, for C99 and later. docs/c-api.md introduces it.
//
// - A call that can fail gives a `ferrule_status`. No exception escapes, and null where it is not allowed is an error.
// - A call that makes a handle gives it through its last argument, which is null after a failure. The caller ends each
//   handle with its `destroy`, which also takes null, in any order: a handle keeps alive what it depends on.
// - A structure that starts with `size` may grow. Zero it, and set `size` to its `sizeof`. Zero is the default of every
//   member that has one, and null in place of options means all defaults. Every other structure is final.
// - Text and paths are UTF-8. No call keeps a pointer that it was given unless it says so.
// - Any thread may use any handle, unless its type says otherwise.

#include "ferrule/c/base.h"
#include "ferrule/c/bindings.h"
#include "ferrule/c/cancellation.h"
#include "ferrule/c/device.h"
#include "ferrule/c/graph.h"
#include "ferrule/c/program.h"
#include "ferrule/c/tensor.h"
#include "ferrule/c/training.h"
#include "ferrule/version.h"
