#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <ferrule/shape.hpp>

namespace ferrule::cli {

enum class LossKind : std::uint8_t { cross_entropy, binary_cross_entropy, l1, l2, huber };
enum class OptimizerKind : std::uint8_t { sgd, adam, adamw, rms_prop };
enum class ScheduleKind : std::uint8_t { constant, cosine, linear };

/// Where samples come from.
struct DataFiles {
    /// Each is FILE or NAME=FILE, or the only one is a folder.
    std::vector<std::string> inputs;
    std::string targets;
};

/// The flags that only `train` has.
struct TrainArguments {
    DataFiles data;
    DataFiles validation_data;
    double held_back = 0;
    /// Height and width.
    Shape resize;
    bool augment = false;
    bool keep_order = false;

    LossKind loss = LossKind::cross_entropy;
    OptimizerKind optimizer = OptimizerKind::adam;
    double learning_rate = 1e-3;
    double momentum = 0;
    std::optional<double> weight_decay;
    ScheduleKind schedule = ScheduleKind::constant;
    std::int64_t warm_up = 0;
    double clip_norm = 0;
    std::int64_t batch = 32;
    std::int64_t epochs = 1;
    std::uint64_t seed = 0;

    /// Its number of outputs, or 0 for as many as the targets need.
    std::optional<std::int64_t> new_head;
    std::string cut;
    std::vector<std::string> frozen;

    std::filesystem::path output;
    std::filesystem::path curves;
    std::filesystem::path checkpoint;
    double checkpoint_seconds = 60;
    bool resume = false;
};

}  // namespace ferrule::cli
