// A small network learns a picture, from position to colour, while a Vulkan frame loop runs: the application records
// one training step into each frame's command buffer, on its own device and memory.

#include <algorithm>
#include <array>
#include <cstring>
#include <iostream>
#include <numbers>
#include <random>

#include <ferrule/ferrule.hpp>

#include "headless.hpp"

namespace fr = ferrule;
namespace nn = ferrule::nn;

namespace {

constexpr std::int64_t batch = 512;
constexpr std::int64_t octaves = 6;
constexpr int frames_in_flight = 2;

nn::Module make_network() {
    const auto waves = [](const fr::Value& positions) {
        const fr::Value frequencies = fr::pow(2, fr::arange(positions.graph(), octaves, fr::f32)) * std::numbers::pi;
        const fr::Value angles = fr::flatten(fr::expand_dims(positions, {-1}) * frequencies, 1);
        return fr::concat({fr::sin(angles), fr::cos(angles)}, 1);
    };
    return nn::Sequential{
        waves, nn::Linear(4 * octaves, 64), fr::relu, nn::Linear(64, 64), fr::relu, nn::Linear(64, 3)};
}

/// [pixels, 2]: the centre of each pixel, in [0, 1].
fr::Tensor positions_of(std::int64_t height, std::int64_t width) {
    std::vector<float> numbers;
    for (std::int64_t y = 0; y < height; ++y) {
        for (std::int64_t x = 0; x < width; ++x) {
            numbers.push_back((static_cast<float>(x) + 0.5F) / static_cast<float>(width));
            numbers.push_back((static_cast<float>(y) + 0.5F) / static_cast<float>(height));
        }
    }
    return fr::Tensor::from(std::move(numbers), {height * width, 2});
}

fr::Memory whole(const headless::Buffer& buffer) {
    return fr::vulkan::range(buffer.handle, 0, buffer.bytes);
}

/// What one frame in flight has to itself.
struct Slot {
    headless::Commands commands;
    std::array<headless::Buffer, 2> samples;
    headless::Buffer loss;

    /// Writes random pixels where the device will read them.
    void fill(const nn::Dataset& pixels, std::mt19937_64& random) const {
        std::vector<std::int64_t> chosen(batch);
        for (std::int64_t& index : chosen) index = static_cast<std::int64_t>(random() % pixels.size());
        for (std::size_t i = 0; i < samples.size(); ++i)
            std::ranges::copy(pixels.columns()[i].gather(chosen).to_bytes(), samples.at(i).data);
    }
};

constexpr headless::Use computed{VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_ACCESS_MEMORY_WRITE_BIT};
constexpr headless::Use read_by_host{VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT};

/// Copies the parameters from the application's state buffer into the network.
void fetch(headless::Gpu& gpu, const headless::Buffer& state, const fr::Requirements& needs,
           const nn::Module& network) {
    const headless::Buffer copy = gpu.buffer(state.bytes, true);
    const headless::Commands commands = gpu.commands();
    gpu.submit(commands, [&](VkCommandBuffer recording) {
        const VkBufferCopy all{0, 0, state.bytes};
        headless::barrier(recording, computed, {VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_READ_BIT});
        vkCmdCopyBuffer(recording, state.handle, copy.handle, 1, &all);
        headless::barrier(recording, computed, read_by_host);
    });
    gpu.wait(commands);
    for (const auto& [name, parameter] : network.parameters()) {
        const std::size_t offset = std::ranges::find(needs.states, name, &fr::TensorRequirements::name)->offset;
        parameter.assign(
            fr::Tensor::from_bytes(fr::f32, parameter.shape(), {copy.data + offset, parameter.size() * sizeof(float)}));
    }
}

void learn(const char* source, const char* result, int frames) {
    // It comes first because it must outlive every tensor that has been on it.
    headless::Gpu gpu;
    const fr::ImageFormat format{.layout = fr::ImageLayout::nhwc};
    const fr::Tensor picture = fr::load_image(source, format);
    const fr::Tensor positions = positions_of(picture.shape()[1], picture.shape()[2]);
    const nn::Dataset pixels(positions, picture.reshape({-1, 3}));

    const fr::Device device = fr::vulkan::adopt(gpu.lend());
    const fr::CompileOptions quickly{.reproducible = true};
    const nn::Module network = make_network();
    const nn::Trainer trainer(network, nn::l2_loss(), nn::adam(0.01),
                              {{"position", fr::f32, {batch, 2}}, {"colour", fr::f32, {batch, 3}}}, device,
                              {.schedule = nn::cosine_schedule(frames), .compile = quickly});
    const fr::Plan plan = trainer.program().plan();
    const fr::Requirements needs = plan.requirements();
    std::vector<Slot> slots;
    while (slots.size() < frames_in_flight) {
        slots.push_back({gpu.commands(),
                         {gpu.buffer(needs.inputs[0].bytes, true), gpu.buffer(needs.inputs[1].bytes, true)},
                         gpu.buffer(needs.outputs[0].bytes, true)});
    }
    const headless::Buffer state = gpu.buffer(needs.state.bytes);
    fr::Bindings bindings = plan.bind({.inputs = {whole(slots[0].samples[0]), whole(slots[0].samples[1])},
                                       .outputs = {whole(slots[0].loss)},
                                       .state = whole(state)});

    std::mt19937_64 random(pixels.size());
    for (int frame = 0; frame < frames; ++frame) {
        const Slot& slot = slots[frame % frames_in_flight];
        gpu.wait(slot.commands);
        if (const int done = frame - frames_in_flight; done >= 0 && done % 100 == 0) {
            float loss = 0;
            std::memcpy(&loss, slot.loss.data, sizeof loss);
            std::cout << "frame " << done << ": loss " << loss << '\n';
        }
        slot.fill(pixels, random);
        bindings.rebind(
            {{"position", whole(slot.samples[0])}, {"colour", whole(slot.samples[1])}, {"loss", whole(slot.loss)}});
        gpu.submit(slot.commands, [&](VkCommandBuffer commands) {
            if (frame == 0) fr::vulkan::record_initialize(commands, bindings);
            fr::vulkan::record(commands, bindings);
            headless::barrier(commands, computed, read_by_host);
        });
    }

    fetch(gpu, state, needs, network);
    const fr::Program painter = fr::compile(network.graph({pixels.ports()[0]}), device, quickly);
    fr::save_image(result, painter(fr::State(painter), positions)[0].reshape(picture.shape()), format);
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc < 3) {
        std::cerr << "Usage: learn-image PICTURE RESULT [FRAMES]\n";
        return 2;
    }
    learn(argv[1], argv[2], argc > 3 ? std::stoi(argv[3]) : 2000);
} catch (const std::exception& error) {
    std::cerr << "learn-image: " << error.what() << '\n';
    return 1;
}
