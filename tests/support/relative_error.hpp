#pragma once

#include <cmath>
#include <vector>

namespace ferrule::test {

/// ‖got − want‖ / ‖want‖, or NaN if an element is.
template <class Got, class Want>
double relative_error(const std::vector<Got>& got, const std::vector<Want>& want) {
    double difference = 0;
    double size = 0;
    for (std::size_t i = 0; i < want.size(); ++i) {
        difference += std::pow(static_cast<double>(got.at(i)) - want[i], 2);
        size += std::pow(static_cast<double>(want[i]), 2);
    }
    return std::sqrt(difference / size);
}

}  // namespace ferrule::test
