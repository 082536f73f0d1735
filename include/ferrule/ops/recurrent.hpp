#pragma once

#include <functional>
#include <optional>

#include "ferrule/graph.hpp"

namespace ferrule {

// One direction of one recurrent layer over [steps, batch, inputs]. The number of steps may be named.

/// The weights of all gates, one gate after another.
struct RecurrentWeights {
    /// [gates * hidden, inputs]
    Value input;
    /// [gates * hidden, hidden]
    Value hidden;
    /// [gates * hidden]
    std::optional<Value> input_bias{};
    /// [gates * hidden]
    std::optional<Value> hidden_bias{};
};

using Activation = std::function<Value(const Value&)>;

struct RecurrentOptions {
    /// [batch, hidden]. By default, zeros.
    std::optional<Value> initial_hidden{};
    /// [batch] integers. Beyond its length a sequence keeps its state and gives zeros.
    std::optional<Value> lengths{};
    /// Runs from the last step to the first.
    bool reverse = false;
    /// Of the gates. By default, `sigmoid`.
    Activation gate{};
    /// Of the new content. By default, `tanh`.
    Activation candidate{};
};

struct GruOptions {
    /// Applies the reset gate after the hidden weights and their bias, as PyTorch does, and not before them.
    bool reset_after = true;
};

struct LstmOptions {
    /// [batch, hidden]. By default, zeros.
    std::optional<Value> initial_cell{};
    /// [3 * hidden]: how much the cell adds to the input, output and forget gates.
    std::optional<Value> peepholes{};
    /// Makes the forget gate 1 less the input gate.
    bool coupled = false;
    /// Of the cell, on its way out. By default, `tanh`.
    Activation output{};
};

struct RecurrentResult {
    /// [steps, batch, hidden]
    Value outputs;
    /// [batch, hidden], after the last step.
    Value hidden;
};

struct LstmResult {
    /// [steps, batch, hidden]
    Value outputs;
    /// [batch, hidden], after the last step, as is the cell.
    Value hidden;
    Value cell;
};

/// A plain recurrent layer, with one gate.
FERRULE_API RecurrentResult rnn(const Value& x, const RecurrentWeights& weights, const RecurrentOptions& options = {});
/// Gated recurrent units. The gates are in ONNX's order: update, reset, candidate.
FERRULE_API RecurrentResult gru(const Value& x, const RecurrentWeights& weights, const RecurrentOptions& options = {},
                                const GruOptions& gru_options = {});
/// Long short-term memory. The gates are in ONNX's order: input, output, forget, candidate.
FERRULE_API LstmResult lstm(const Value& x, const RecurrentWeights& weights, const RecurrentOptions& options = {},
                            const LstmOptions& lstm_options = {});

}  // namespace ferrule
