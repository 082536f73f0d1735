#pragma once

#include <initializer_list>

#include "ferrule/image.hpp"
#include "ferrule/nn/module.hpp"
#include "ferrule/ops/normalization.hpp"
#include "ferrule/ops/pooling.hpp"

// The layers. Images are [batch, channels, spatial...]. Parameters have PyTorch's names, shapes and initial
// distributions, and are cast to the type of a layer's input. An activation needs no layer: any function of one value,
// such as `relu`, is a module.

namespace ferrule::nn {

/// One module after another. The names of their parameters start with their positions.
struct FERRULE_API Sequential : Module {
    explicit Sequential(const std::vector<Module>& layers);
    Sequential(std::initializer_list<Module> layers) : Sequential(std::vector<Module>(layers)) {}
};

struct LinearOptions {
    bool bias = true;
};

/// `linear` on the last axis or, if that has another extent than `inputs`, on all but the first axis together.
struct FERRULE_API Linear : Module {
    Linear(std::int64_t inputs, std::int64_t outputs, const LinearOptions& options = {});
};

struct ConvLayerOptions {
    Shape strides{1};
    Shape dilations{1};
    Padding padding{};
    /// For `ConvTranspose` alone.
    Shape output_padding{0};
    std::int64_t groups = 1;
    bool bias = true;
};

/// `conv`, with one extent of `window` for each spatial axis.
struct FERRULE_API Conv : Module {
    Conv(std::int64_t inputs, std::int64_t outputs, const Shape& window, const ConvLayerOptions& options = {});
};

/// `conv_transpose`.
struct FERRULE_API ConvTranspose : Module {
    ConvTranspose(std::int64_t inputs, std::int64_t outputs, const Shape& window, const ConvLayerOptions& options = {});
};

/// The operators of the same names.
/// @{
struct FERRULE_API MaxPool : Module {
    explicit MaxPool(const PoolOptions& options);
};
struct FERRULE_API AveragePool : Module {
    explicit AveragePool(const PoolOptions& options);
};
struct FERRULE_API LocalResponseNorm : Module {
    explicit LocalResponseNorm(std::int64_t size, const LocalResponseOptions& options = {});
};
/// @}

/// The mean over all spatial axes, as [batch, channels].
struct FERRULE_API GlobalAveragePool : Module {
    GlobalAveragePool();
};

/// Merges all axes but the first.
struct FERRULE_API Flatten : Module {
    Flatten();
};

/// `depth_to_space`.
struct FERRULE_API PixelShuffle : Module {
    explicit PixelShuffle(std::int64_t factor);
};

/// `leaky_relu` with a slope to learn for each channel.
struct FERRULE_API PRelu : Module {
    explicit PRelu(std::int64_t channels);
};

struct BatchNormOptions {
    double epsilon = 1e-5;
    /// The share of each batch in the running statistics.
    double momentum = 0.1;
};

/// Normalises by the batch's statistics in training, and otherwise by their running averages.
struct FERRULE_API BatchNorm : Module {
    explicit BatchNorm(std::int64_t channels, const BatchNormOptions& options = {});
};

struct NormLayerOptions {
    double epsilon = 1e-5;
};

/// `layer_norm` over the last axes, whose extents are `shape`.
struct FERRULE_API LayerNorm : Module {
    explicit LayerNorm(const Shape& shape, const NormLayerOptions& options = {});
};

/// `group_norm`.
struct FERRULE_API GroupNorm : Module {
    GroupNorm(std::int64_t groups, std::int64_t channels, const NormLayerOptions& options = {});
};

/// In training, zeroes each element with a probability and scales the others up to make up for it.
struct FERRULE_API Dropout : Module {
    explicit Dropout(double probability);
};

/// Gives a row of `width` for each index in [0, count). Floats are taken as indices too.
struct FERRULE_API Embedding : Module {
    Embedding(std::int64_t count, std::int64_t width);
};

struct LstmLayerOptions {
    /// Goes from the last step to the first.
    bool reverse = false;
};

/// One `lstm` from [batch, steps, inputs] to [batch, steps, hidden]. Its parameters are those of PyTorch's
/// `LSTMCell`, with the gates in that order: input, forget, candidate, output.
struct FERRULE_API Lstm : Module {
    Lstm(std::int64_t inputs, std::int64_t hidden, const LstmLayerOptions& options = {});
};

struct AugmentOptions {
    /// Mirrors half of the pictures from left to right.
    bool flip = true;
    /// Moves each picture by up to this share of its height and width, repeating its edge.
    double shift = 0.0625;
    ImageLayout layout = ImageLayout::nchw;
};

/// In training, varies each picture of a batch at random, on the device.
struct FERRULE_API Augment : Module {
    explicit Augment(const AugmentOptions& options = {});
};

}  // namespace ferrule::nn
