#pragma once

#include <ferrule/ferrule.hpp>
#include <fmt/core.h>
#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "spellings.hpp"

namespace ferrule::python {

using namespace nb::literals;

using Values = std::vector<Value>;
using MaybeValue = std::optional<Value>;

/// For every call that may block or compile.
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

template <class Work>
auto without_gil(const Work& work) {
    const nb::gil_scoped_release released;
    return work();
}

template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> message, Args&&... args) {
    throw InvalidArgument(fmt::format(message, std::forward<Args>(args)...));
}

/// Shapes are tuples, as in NumPy.
template <class T>
nb::typed<nb::tuple, T, nb::ellipsis> as_tuple(const std::vector<T>& items) {
    return nb::tuple(nb::cast(items));
}

inline std::span<const std::byte> bytes_of(const nb::bytes& contents) {
    return {static_cast<const std::byte*>(contents.data()), contents.size()};
}

// Each adds one part to the module. A part comes after those whose types it takes.

void define_devices(nb::module_& module);
void define_tensors(nb::module_& module);
void define_graphs(nb::module_& module);
void define_programs(nb::module_& module);
void define_elementwise(nb::module_& module);
void define_movement(nb::module_& module);
void define_reductions(nb::module_& module);
void define_networks(nb::module_& module);
void define_control(nb::module_& module);
void define_modules(nb::module_& module);
void define_training(nb::module_& module);

}  // namespace ferrule::python
