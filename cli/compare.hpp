#pragma once

#include <optional>
#include <string>

#include <ferrule/tensor.hpp>

namespace ferrule::cli {

/// A float may be off by `absolute + relative * |expected|`. The defaults are those of ONNX's test runner.
struct Tolerance {
    double relative = 1e-3;
    double absolute = 1e-7;
};

/// How a result differs from the expected one, if it does. Integers must be equal, and NaN matches only NaN.
std::optional<std::string> difference(const Tensor& result, const Tensor& expected, Tolerance tolerance);

}  // namespace ferrule::cli
