#pragma once

#include <ferrule/ferrule.hpp>

namespace fir {

namespace fr = ferrule;

inline constexpr std::int64_t taps = 64;

/// y[i] is the sum over k of coefficients[k] * x[i - k], for one block of an endless x.
inline fr::Graph make_graph(const fr::Tensor& coefficients, std::int64_t block) {
    fr::Graph graph;
    const fr::Value weights = graph.parameter("coefficients", coefficients);
    const fr::Value history = graph.state("history", fr::Tensor::zeros(fr::f32, {taps - 1}));
    const fr::Value samples = fr::concat({history, graph.input("x", fr::f32, {block})}, 0);
    const fr::Value y = fr::conv(fr::reshape(samples, {1, 1, -1}), fr::reshape(fr::flip(weights, 0), {1, 1, taps}));
    graph.output("y", fr::flatten(y));
    graph.update(history, fr::slice(samples, 0, {.start = block}));
    return graph;
}

/// Keeps several blocks under way, so that the host fills one while others are uploaded, filtered and downloaded.
class Stream {
public:
    Stream(const fr::Device& device, const fr::Tensor& coefficients, std::int64_t block)
        : program_(fr::compile(make_graph(coefficients, block), device)), state_(program_) {
        for (int slot = 0; slot < depth; ++slot) {
            inputs_.push_back(fr::Tensor::zeros(fr::f32, {block}, device));
            outputs_.push_back(fr::Tensor::zeros(fr::f32, {block}, device));
        }
    }

    /// Calls `produce(span)` for each block of samples, and `consume(span)` for each filtered block, in order.
    void run(int blocks, auto produce, auto consume) {
        for (int step = 0; step < blocks + depth; ++step) {
            const fr::Tensor& input = inputs_[step % depth];
            const fr::Tensor& output = outputs_[step % depth];
            if (step >= depth) {
                const fr::Access<const float> filtered = output.read<float>();
                consume(filtered.span());
            }
            if (step >= blocks) continue;
            {
                const fr::Access<float> samples = input.overwrite<float>();
                produce(samples.span());
            }
            program_.run(state_, {input}, {output});
            output.prefetch_to_host();
        }
    }

private:
    static constexpr int depth = 4;

    fr::Program program_;
    fr::State state_;
    std::vector<fr::Tensor> inputs_;
    std::vector<fr::Tensor> outputs_;
};

}  // namespace fir
