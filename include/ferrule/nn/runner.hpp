#pragma once

#include <memory>

#include "ferrule/device.hpp"
#include "ferrule/nn/block.hpp"
#include "ferrule/nn/module.hpp"
#include "ferrule/options.hpp"

namespace ferrule::nn {

/// What a module takes a block for.
enum class BlockAxes : std::uint8_t {
    image,     ///< [1, depth, height, width]. A result of [1, count] is a block of 1 x 1 x count.
    sequence,  ///< [height, width, depth]: a batch of rows, each of `width` steps. A result's further axes join the
               ///< depth.
};

struct RunnerOptions {
    Mode mode = Mode::training;
    BlockAxes axes = BlockAxes::image;
    std::uint64_t seed = 0;
    CompileOptions compile{};
};

/// Runs one module by itself on blocks, with the values that its parameters have at each call. It suits teaching and
/// experiments; a `Trainer` is much faster. One thread at a time may use it. A call with a new shape compiles and
/// blocks.
class FERRULE_API Runner {
public:
    Runner(Module module, Device device, RunnerOptions options = {});

    /// The module's result, with a gradient of zeros. In training this also updates its statistics.
    Block forward(const Block& input);
    /// Takes the gradient of `output`, the last result of `forward(input)`, back through the module, and adds to the
    /// gradients of `input` and of the parameters that are trained.
    void backward(const Block& input, const Block& output);

private:
    class Programs;
    std::shared_ptr<Programs> programs_;
};

}  // namespace ferrule::nn
