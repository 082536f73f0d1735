#pragma once

#include <nanobind/ndarray.h>

#include "common.hpp"

// What NumPy and DLPack call Ferrule's element types. Each call throws InvalidArgument for a type that has no match.

namespace ferrule::python {

DType from_numpy_type(nb::handle dtype);
/// Those that NumPy lacks come from the package ml_dtypes.
nb::object numpy_type(DType dtype);

DType from_dlpack_type(nb::dlpack::dtype dtype);
nb::dlpack::dtype dlpack_type(DType dtype);

}  // namespace ferrule::python
