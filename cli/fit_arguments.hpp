#pragma once

#include <filesystem>

#include <ferrule/regression.hpp>

namespace ferrule::cli {

/// The flags that only `fit` has.
struct FitArguments {
    std::filesystem::path table;
    TableOptions reading;
    RegressionOptions model;
    /// A table of new rows, and where their predictions go.
    std::filesystem::path predict;
    std::filesystem::path output;
    std::filesystem::path plot;
};

}  // namespace ferrule::cli
