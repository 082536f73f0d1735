#include "interop/levels.hpp"

#include <cmath>

#include "base/error.hpp"

namespace ferrule::interop {

LevelMap alpha_map(const ImageFormat& format, DType dtype) {
    const ValueRange range = format.range.value_or(ValueRange{0, is_float(dtype) || dtype == boolean ? 1.0f : 255.0f});
    const double span = double{range.high} - range.low;
    require(std::isnormal(span), "an image format's range cannot be {} to {}", range.low, range.high);
    return {span, range.low};
}

std::vector<LevelMap> colour_maps(const ImageFormat& format, DType dtype, int count) {
    const LevelMap range = alpha_map(format, dtype);
    std::vector<LevelMap> maps;
    for (int i = 0; i < count; ++i) {
        const double mean = format.mean.at(i);
        const double deviation = format.deviation.at(i);
        require(std::isfinite(mean) && std::isnormal(deviation),
                "an image format cannot have the mean {} with the deviation {}", mean, deviation);
        maps.push_back({range.scale / deviation, (range.offset - mean) / deviation});
    }
    return maps;
}

}  // namespace ferrule::interop
