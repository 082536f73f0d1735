#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "ferrule/error.hpp"
#include "ferrule/nn/dataset.hpp"
#include "ferrule/nn/loss.hpp"
#include "ferrule/nn/module.hpp"
#include "ferrule/nn/optimizer.hpp"
#include "ferrule/program.hpp"

namespace ferrule::nn {

class Training;

/// The loss, or a parameter, is no longer finite.
class FERRULE_API Diverged : public Error {
public:
    using Error::Error;
};

/// The processes that train one model together, each on its share of every batch. See `launched_group`.
struct Group {
    int rank = 0;
    int size = 1;
    /// Replaces a tensor of f32 or f64 by the sum of all ranks' tensors, with the same bits on each.
    std::function<void(const Tensor& tensor, const Device& device)> sum{};
};

struct TrainOptions {
    Schedule schedule{};
    /// Unless it is 0, the gradients of all parameters together are scaled down to this Euclidean length.
    double clip_norm = 0;
    /// Unless it is 0, each element of a gradient is then clipped to this magnitude.
    double clip_value = 0;
    /// Of dropout, augmentation and the order of the samples.
    std::uint64_t seed = 0;
    /// A `precision` of bf16 or f16 is mixed precision: the parameters, the optimiser and all sums stay f32. With f16
    /// the loss is scaled, and a step whose gradients overflow changes nothing but that scale.
    CompileOptions compile{};
    Group group{};
};

/// Means over samples.
struct Metrics {
    double loss = 0;
    /// Nothing if the loss has none.
    std::optional<double> accuracy{};
};

struct Epoch {
    /// Of the batches as they were trained on.
    Metrics training;
    std::optional<Metrics> validation{};
};

struct Progress {
    /// From 0.
    std::int64_t epoch = 0;
    /// How many of the epoch's batches are done, and how many it has. When the two are equal, the epoch has ended.
    std::int64_t done = 0;
    std::int64_t batches = 0;
    /// So far in this epoch. The validation comes at its end.
    Epoch metrics{};
};

struct FitOptions {
    std::int64_t epochs = 1;
    /// For each rank.
    std::int64_t batch_size = 32;
    bool shuffle = true;
    /// Is evaluated after each epoch.
    std::optional<Dataset> validation{};
    /// Unless it is empty, the file that holds everything needed to resume. It is written after each epoch, and within
    /// one whenever `checkpoint_interval` has passed.
    std::filesystem::path checkpoint{};
    std::chrono::duration<double> checkpoint_interval{60};
    /// Goes on from the checkpoint, if that exists, until `epochs` are done in all.
    bool resume = false;
    /// Is called on the caller's thread: a few times a second, and at the end of each epoch.
    std::function<void(const Progress&)> on_progress{};
};

/// Trains a model. The forward pass, the backward pass and the update are one program, over a state that holds copies
/// of the parameters. It is a shared handle, and one thread at a time may use it.
class FERRULE_API Trainer {
public:
    /// `batch` describes the model's inputs, and last the targets, with the samples along their first axes; see
    /// `Dataset::ports`. The loss is given the model's first output. Compiles and blocks as `compile` does.
    /// Throws InvalidArgument if the model, loss and batch do not fit each other, or if there is nothing to train.
    Trainer(Module model, Loss loss, const Optimizer& optimizer, std::vector<Port> batch, const Device& device,
            TrainOptions options = {});

    /// Takes one step, and gives the loss before it as a tensor of rank 0. It blocks and compiles as a call of a
    /// program does, and with a group also waits for the other ranks.
    Tensor step(const std::vector<Tensor>& batch) const;

    /// The step itself, to plan, time, or bind and record into an application's frame. With a group, its first half.
    const Program& program() const;
    /// The parameters, under their names, and whatever else training remembers. `save_state` saves it, and a program
    /// of `model.graph(...)` runs on it.
    const State& state() const;
    /// Copies the parameters from the state into the model.
    void store() const;

    /// The loss and accuracy in inference mode. Blocks.
    Metrics evaluate(const Dataset& data, std::int64_t batch_size = 256) const;

    /// Trains for some epochs, stores the result in the model, and gives each epoch's metrics. Blocks.
    /// Before the first step, it throws InvalidArgument, naming the sample, if a target does not suit the loss.
    /// Throws Diverged if the loss stops being finite; the checkpoint is then the last good one. A `Cancellation` ends
    /// it between two steps, after it has written the checkpoint and stored the parameters, and so does an exception
    /// from `on_progress`.
    std::vector<Epoch> fit(const Dataset& data, const FitOptions& options = {}) const;

private:
    std::shared_ptr<Training> training_;
};

/// Draws the loss and accuracy of each epoch as SVG. An existing file is replaced only by a complete new one. Blocks.
/// Throws InvalidArgument if there is no epoch, and FileError if the file cannot be written.
FERRULE_API void save_curves(const std::filesystem::path& path, const std::vector<Epoch>& history);

}  // namespace ferrule::nn
