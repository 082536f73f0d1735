#include "compare.hpp"

#include <algorithm>
#include <cmath>

#include "text.hpp"

namespace ferrule::cli {
namespace {

bool is_close(double value, double expected, Tolerance tolerance) {
    if (!std::isfinite(expected)) return value == expected || (std::isnan(value) && std::isnan(expected));
    return std::abs(value - expected) <= tolerance.absolute + tolerance.relative * std::abs(expected);
}

}  // namespace

std::optional<std::string> difference(const Tensor& result, const Tensor& expected, Tolerance tolerance) {
    if (result.dtype() != expected.dtype() || result.shape() != expected.shape()) {
        return fmt::format("it is {} {}, not {} {}", to_string(result.dtype()), to_string(result.shape()),
                           to_string(expected.dtype()), to_string(expected.shape()));
    }
    // ONNX's runner allows two units in the last place of a bf16.
    if (expected.dtype() == bf16) tolerance.relative = std::max(tolerance.relative, 0x1p-6);

    const std::vector<double> values = result.to_doubles();
    const std::vector<double> wanted = expected.to_doubles();
    // Integers are compared by their bytes, because a double cannot hold every i64.
    const std::vector<std::byte> bytes = result.to_bytes();
    const std::vector<std::byte> wanted_bytes = expected.to_bytes();
    const std::size_t size = size_of(expected.dtype());
    const auto matches = [&](std::size_t i) {
        if (is_storage_type(expected.dtype())) return is_close(values[i], wanted[i], {0, 0});
        if (is_float(expected.dtype())) return is_close(values[i], wanted[i], tolerance);
        return std::ranges::equal(std::span(bytes).subspan(i * size, size),
                                  std::span(wanted_bytes).subspan(i * size, size));
    };

    std::size_t count = 0;
    std::size_t first = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
        if (!matches(i) && count++ == 0) first = i;
    }
    if (count == 0) return std::nullopt;
    return fmt::format("{} of {} elements differ; element {} is {:.9g}, not {:.9g}", count, values.size(), first,
                       values[first], wanted[first]);
}

}  // namespace ferrule::cli
