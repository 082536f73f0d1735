#include <deque>

#include "ferrule/ops.hpp"
#include "onnx/table.hpp"
#include "ops/lowering.hpp"

namespace ferrule::onnx {
namespace {

/// The activations that a node names, for one direction after another. Each takes the next of the numbers it needs.
class Activations {
public:
    Activations(Call& c, std::size_t count) : names_(c.texts("activations")), limit_(c.real("clip", 0)) {
        require(names_.empty() || names_.size() >= count, "it names {} activations, but needs {}", names_.size(),
                count);
        std::ranges::copy(c.reals("activation_alpha"), std::back_inserter(alphas_));
        std::ranges::copy(c.reals("activation_beta"), std::back_inserter(betas_));
    }

    Activation next(std::string_view otherwise) { return make(names_.empty() ? otherwise : names_[used_++]); }

    Activation next_clipped(std::string_view otherwise) {
        return [function = next(otherwise), limit = limit_](const Value& x) {
            return function(limit > 0 ? clip(x, -limit, limit) : x);
        };
    }

private:
    static double pop(std::deque<double>& numbers, double otherwise) {
        if (numbers.empty()) return otherwise;
        const double number = numbers.front();
        numbers.pop_front();
        return number;
    }

    Activation make(std::string_view name) {
        if (name == "Sigmoid") return [](const Value& x) { return sigmoid(x); };
        if (name == "Tanh") return [](const Value& x) { return tanh(x); };
        if (name == "Relu") return [](const Value& x) { return relu(x); };
        if (name == "Softsign") return [](const Value& x) { return softsign(x); };
        if (name == "Softplus") return [](const Value& x) { return softplus(x); };
        if (name == "Elu") return [a = pop(alphas_, 1)](const Value& x) { return elu(x, a); };
        if (name == "LeakyRelu") return [a = pop(alphas_, 0.01)](const Value& x) { return leaky_relu(x, a); };
        if (name == "ThresholdedRelu") return [a = pop(alphas_, 1)](const Value& x) { return where(x > a, x, 0); };
        if (name == "Affine") return [a = pop(alphas_, 1), b = pop(betas_, 0)](const Value& x) { return (x * a) + b; };
        if (name == "ScaledTanh")
            return [a = pop(alphas_, 1), b = pop(betas_, 1)](const Value& x) { return tanh(x * b) * a; };
        require<Unsupported>(name == "HardSigmoid", "the activation '{}' is not supported", name);
        return [a = pop(alphas_, 0.2), b = pop(betas_, 0.5)](const Value& x) { return hard_sigmoid(x, a, b); };
    }

    std::vector<std::string_view> names_;
    std::size_t used_ = 0;
    std::deque<double> alphas_;
    std::deque<double> betas_;
    double limit_;
};

enum class Cell : std::uint8_t { rnn = 1, gru, lstm };

/// The outputs and last states of one direction.
std::vector<Value> run_direction(Call& c, Cell cell, int direction, bool reverse, Activations& activations) {
    const bool batch_first = c.flag("layout");
    const auto own = [&](const Value& all, int axis) {
        return squeeze(ops::narrow(all, normalize_axis(axis, all.rank()), direction, 1), {axis});
    };
    const auto given = [&](std::size_t index, int axis) {
        return c.has(index) ? std::optional(own(c[index], axis)) : std::nullopt;
    };
    const Value x = batch_first ? transpose(c[0], 0, 1) : c[0];
    RecurrentWeights weights{own(c[1], 0), own(c[2], 0)};
    if (c.has(3)) {
        const std::vector<Value> biases = split(own(c[3], 0), 0, Extents(2, weights.hidden.extent(0)));
        weights.input_bias = biases[0];
        weights.hidden_bias = biases[1];
    }
    const int state_axis = batch_first ? 1 : 0;
    RecurrentOptions options{.initial_hidden = given(5, state_axis), .lengths = c.optional(4), .reverse = reverse};
    if (cell != Cell::rnn) options.gate = activations.next_clipped("Sigmoid");
    options.candidate = activations.next_clipped("Tanh");

    if (cell == Cell::lstm) {
        const LstmResult result = lstm(
            x, weights, options, {given(6, state_axis), given(7, 0), c.flag("input_forget"), activations.next("Tanh")});
        return {result.outputs, result.hidden, result.cell};
    }
    const RecurrentResult result =
        cell == Cell::gru ? gru(x, weights, options, {c.flag("linear_before_reset")}) : rnn(x, weights, options);
    return {result.outputs, result.hidden};
}

template <Cell Kind>
void recurrent(Call& c) {
    // The weights' shape says the same.
    c.ignore("hidden_size");
    const auto reversed = c.choice<std::vector<bool>>(
        "direction", {{"forward", {false}}, {"reverse", {true}}, {"bidirectional", {false, true}}});
    // A cell's number is also that of its activations.
    Activations activations(c, reversed.size() * static_cast<std::size_t>(Kind));
    std::vector<std::vector<Value>> results(Kind == Cell::lstm ? 3 : 2);
    for (const int direction : all_axes(reversed.size())) {
        const std::vector<Value> parts = run_direction(c, Kind, direction, reversed[direction], activations);
        for (std::size_t i = 0; i < results.size(); ++i) results[i].push_back(parts[i]);
    }
    const bool batch_first = c.flag("layout");
    c.give(batch_first ? permute(stack(results[0], 1), {2, 0, 1, 3}) : stack(results[0], 1));
    for (const auto& states : std::span(results).subspan(1)) c.give(stack(states, batch_first ? 1 : 0));
}

}  // namespace

Rows recurrent_rows() {
    return {
        {"GRU", recurrent<Cell::gru>, 7},
        {"LSTM", recurrent<Cell::lstm>, 7},
        {"RNN", recurrent<Cell::rnn>, 7},
    };
}

}  // namespace ferrule::onnx
