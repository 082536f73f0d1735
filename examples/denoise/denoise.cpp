// Removes noise from speech block by block, as an audio callback would, with the user's streaming network.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <filesystem>
#include <iostream>
#include <numbers>
#include <stdexcept>
#include <string>
#include <vector>

#include <ferrule/ferrule.hpp>
#include <sndfile.hh>

namespace fr = ferrule;

namespace {

fr::Shape fixed_shape(const fr::Port& port) {
    fr::Shape shape;
    for (const fr::Extent& extent : port.shape) shape.push_back(extent.number().value_or(1));
    return shape;
}

/// How the network's first input describes one frame of sound.
struct Framing {
    explicit Framing(const fr::Graph& network) {
        if (network.inputs().empty() || network.inputs().size() != network.outputs().size()) {
            throw std::runtime_error("the model must give one output for each input: first the frame, then its state");
        }
        shape = fixed_shape(network.inputs()[0]);
        is_complex = !shape.empty() && shape.back() == 2;
        length = 2 * ((fr::element_count(shape) / (is_complex ? 2 : 1)) - 1);
        if (length < 4 || length % 4 != 0) throw std::runtime_error("the model's first input is not a spectrum");
        hop = length / (is_complex ? 2 : 4);
    }

    fr::Shape shape;
    /// The network maps a spectrum to a spectrum, or else magnitudes to a mask.
    bool is_complex = false;
    std::int64_t length = 0;
    std::int64_t hop = 0;
};

/// The windows before and after the network. Over all frames that hold a sample, their products add up to 1.
std::pair<fr::Tensor, fr::Tensor> windows(const Framing& frame) {
    std::vector<float> before(frame.length);
    std::vector<float> after(frame.length);
    std::vector<float> totals(frame.hop);
    for (std::int64_t i = 0; i < frame.length; ++i) {
        after[i] = std::sin(std::numbers::pi_v<float> * static_cast<float>(i) / static_cast<float>(frame.length));
        before[i] = frame.is_complex ? after[i] : 1;
        totals[i % frame.hop] += before[i] * after[i];
    }
    for (std::int64_t i = 0; i < frame.length; ++i) after[i] /= totals[i % frame.hop];
    return {fr::Tensor::from(before), fr::Tensor::from(after)};
}

/// From one block of samples to one block, `length - hop` samples later. All that lasts between blocks is state.
fr::Graph stream(const fr::Graph& network, const Framing& frame) {
    fr::Graph graph;
    const auto [before, after] = windows(frame);
    const fr::Tensor silence = fr::Tensor::zeros(fr::f32, {frame.length - frame.hop});
    const fr::Value heard = graph.state("heard", silence);
    const fr::Value samples = fr::concat({heard, graph.input("block", fr::f32, {frame.hop})}, 0);
    graph.update(heard, fr::slice(samples, 0, {.start = frame.hop}));
    const fr::Value spectrum = fr::dft(fr::expand_dims(samples * graph.constant(before), {1}), 0, {.onesided = true});

    const std::vector<fr::Port> ports = network.inputs();
    std::vector arguments{
        fr::reshape(frame.is_complex ? spectrum : fr::norm(spectrum, 1), {frame.shape.begin(), frame.shape.end()})};
    for (const fr::Port& port : std::span(ports).subspan(1)) {
        arguments.push_back(graph.state("network " + port.name, fr::Tensor::zeros(port.dtype, fixed_shape(port))));
    }
    const std::vector<fr::Value> results = fr::call(network, arguments);
    for (std::size_t i = 1; i < results.size(); ++i) graph.update(arguments[i], results[i]);

    const fr::Value answer = fr::reshape(results[0], {spectrum.extent(0), -1});
    const fr::Value clean =
        fr::dft(frame.is_complex ? answer : answer * spectrum, 0, {.inverse = true, .onesided = true});
    const fr::Value pending = graph.state("pending", silence);
    const fr::Value total = (fr::flatten(clean) * graph.constant(after)) + fr::pad(pending, {0}, {frame.hop});
    graph.update(pending, fr::slice(total, 0, {.start = frame.hop}));
    graph.output("clean", fr::slice(total, 0, {.stop = frame.hop}));
    return graph;
}

/// Replaces the samples, and gives the milliseconds of the slowest block.
double denoise(const fr::Graph& network, std::vector<float>& samples) {
    const Framing frame(network);
    const fr::Plan plan = fr::compile(stream(network, frame), fr::cpu::open_real_time()).plan();
    // Kernels read whole vectors, so a range is a little longer than its block.
    std::vector<float> in(plan.requirements().inputs[0].bytes / sizeof(float));
    std::vector<float> out(plan.requirements().outputs[0].bytes / sizeof(float));
    fr::Bindings bindings = plan.bind({{fr::cpu::range(in)}, {fr::cpu::range(out)}});

    const std::int64_t count = std::ssize(samples);
    const std::int64_t delay = frame.length - frame.hop;
    samples.resize(count + frame.length);
    std::chrono::duration<double, std::milli> worst{};
    for (std::int64_t first = 0; first < count + delay; first += frame.hop) {
        // This is the callback's work. It allocates nothing and takes no lock.
        const auto start = std::chrono::steady_clock::now();
        std::copy_n(&samples[first], frame.hop, in.begin());
        fr::cpu::run(bindings);
        std::copy_n(out.begin(), frame.hop, &samples[first]);
        worst = std::max<decltype(worst)>(worst, std::chrono::steady_clock::now() - start);
    }
    samples.erase(samples.begin(), samples.begin() + delay);
    samples.resize(count);
    return worst.count();
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc != 4 && argc != 5) {
        std::cerr << "Usage: denoise MODEL NOISY CLEAN.wav [RATE]\n";
        return 2;
    }
    const std::string noisy = argv[2];
    const std::string rate = argc == 5 ? argv[4] : "16000";
    SndfileHandle source(noisy);
    if (source.error() != 0) throw std::runtime_error("cannot read '" + noisy + "': " + source.strError());
    if (source.channels() != 1 || std::to_string(source.samplerate()) != rate) {
        throw std::runtime_error("'" + noisy + "' has " + std::to_string(source.channels()) + " channels at " +
                                 std::to_string(source.samplerate()) + " Hz, but the model needs one at " + rate +
                                 " Hz");
    }
    if (std::filesystem::exists(argv[3]) && std::filesystem::equivalent(noisy, argv[3])) {
        throw std::runtime_error("the result would replace '" + noisy + "'");
    }
    std::vector<float> samples(source.frames());
    samples.resize(source.read(samples.data(), std::ssize(samples)));

    const double worst = denoise(fr::load_onnx(argv[1]), samples);

    SndfileHandle target(argv[3], SFM_WRITE, SF_FORMAT_WAV | SF_FORMAT_PCM_16, 1, source.samplerate());
    if (target.error() == 0) target.command(SFC_SET_CLIPPING, nullptr, SF_TRUE);
    if (target.error() != 0 || target.write(samples.data(), std::ssize(samples)) != std::ssize(samples)) {
        throw std::runtime_error("cannot write '" + std::string(argv[3]) + "': " + target.strError());
    }
    std::cout << "Wrote " << argv[3] << ". The slowest block took " << worst << " ms.\n";
} catch (const std::exception& error) {
    std::cerr << "denoise: " << error.what() << '\n';
    return 1;
}
