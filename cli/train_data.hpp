#pragma once

#include <optional>
#include <vector>

#include <ferrule/nn.hpp>

#include "model_notes.hpp"

namespace ferrule::cli {

struct TrainingData {
    nn::Dataset training;
    std::optional<nn::Dataset> validation{};
    /// The model's inputs, with the size that pictures are given.
    std::vector<Port> inputs{};
    ModelNotes notes{};

    /// Turns a batch's inputs into the model's.
    nn::Module preparation(bool augments) const;
    /// How many outputs a new head needs.
    std::int64_t output_count(LossKind loss) const;
};

/// Reads and checks all samples. Throws, naming the file, if they do not fit each other or the model.
TrainingData load_training_data(const Arguments& arguments, std::vector<Port> inputs);

}  // namespace ferrule::cli
