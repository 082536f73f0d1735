#include "ferrule/ops/recurrent.hpp"

#include "ferrule/ops/activation.hpp"
#include "ferrule/ops/arithmetic.hpp"
#include "ferrule/ops/control.hpp"
#include "ferrule/ops/creation.hpp"
#include "ferrule/ops/logic.hpp"
#include "ferrule/ops/matmul.hpp"
#include "ferrule/ops/movement.hpp"
#include "graph/infer.hpp"
#include "ops/lowering.hpp"

namespace ferrule {
namespace {

using namespace ops;

/// What the three kinds of layer share. States and gates are in f32 or wider; only the products see a half type.
class Layer {
public:
    /// From the input's share of the gates and the old states, the new states. The first is the hidden one.
    using Cell = std::function<Values(const Value& input, const Values& states)>;

    Layer(const Value& x, const RecurrentWeights& weights, const RecurrentOptions& options, int gates)
        : x_(x), weights_(weights), options_(options), size_(weights.hidden.extent(-1)) {
        require_float(x);
        if (x.rank() != 3) fail("it needs [steps, batch, inputs], but the shape is {}", to_string(x.shape()));
        require_parts(weights.hidden, gates, "hidden weights");
        require_parts(weights.input, gates, "input weights");
        require_parts(weights.hidden_bias, gates, "hidden biases");
    }

    /// Each gate cuts out its part, and so would not notice that there are too many.
    void require_parts(const std::optional<Value>& all, int gates, std::string_view role) const {
        if (!all || ir::may_equal(all->extent(0), size_ * gates)) return;
        fail("the {} {} are not for {} gates of {} units", role, to_string(all->shape()), gates, to_string(size_));
    }

    Value gate(const Value& x) const { return options_.gate ? options_.gate(x) : sigmoid(x); }
    Value candidate(const Value& x) const { return options_.candidate ? options_.candidate(x) : tanh(x); }
    /// One gate's part of the last axis.
    Value part(const Value& all, int index) const { return narrow(all, all.rank() - 1, size_ * index, size_); }

    /// The hidden state's share of `count` gates from `first` on.
    Value from_hidden(const Value& hidden, int first, int count) const {
        const auto rows = [&](const Value& all) { return narrow(all, 0, size_ * first, size_ * count); };
        const auto bias = weights_.hidden_bias ? std::optional(rows(*weights_.hidden_bias)) : std::nullopt;
        return widen(linear(cast(hidden, x_.dtype()), rows(weights_.hidden), bias));
    }

    /// Gives the outputs of all steps, and then the last states.
    Values run(const std::vector<std::optional<Value>>& initial, const Cell& cell) const {
        const Extents shape{x_.extent(1), size_};
        Values states;
        for (const std::optional<Value>& state : initial) {
            states.push_back(widen(state ? broadcast_to(*state, shape) : full(x_.graph(), x_.dtype(), shape, 0)));
        }
        LoopOptions steps{.sequences = {linear(x_, weights_.input, weights_.input_bias)}, .reverse = options_.reverse};
        if (options_.lengths) {
            const Value lengths = along(cast(*options_.lengths, i64), 1, 3);
            steps.sequences.push_back(along(arange(x_.graph(), x_.extent(0)), 0, 3) < lengths);
        }
        const auto step = [&](const Values& old, const Values& elements) {
            const auto while_running = [&](const Value& value, const Operand& afterward) {
                return options_.lengths ? where(elements[1], value, afterward) : value;
            };
            Values next = cell(widen(elements[0]), old);
            const Value output = cast(while_running(next[0], 0), x_.dtype());
            for (std::size_t i = 0; i < next.size(); ++i) next[i] = while_running(next[i], old[i]);
            return LoopResult{std::move(next), {output}};
        };
        const LoopResult last = loop(x_.extent(0), states, step, steps);
        Values results = last.stacked;
        for (const Value& state : last.carried) results.push_back(cast(state, x_.dtype()));
        return results;
    }

private:
    Value x_;
    RecurrentWeights weights_;
    RecurrentOptions options_;
    Extent size_;
};

}  // namespace

RecurrentResult rnn(const Value& x, const RecurrentWeights& weights, const RecurrentOptions& options) {
    return named("rnn", x, [&] {
        const Layer layer(x, weights, options, 1);
        const Values results = layer.run({options.initial_hidden}, [&](const Value& input, const Values& states) {
            return Values{layer.candidate(input + layer.from_hidden(states[0], 0, 1))};
        });
        return RecurrentResult{results[0], results[1]};
    });
}

RecurrentResult gru(const Value& x, const RecurrentWeights& weights, const RecurrentOptions& options,
                    const GruOptions& gru_options) {
    return named("gru", x, [&] {
        const Layer layer(x, weights, options, 3);
        const Values results = layer.run({options.initial_hidden}, [&](const Value& input, const Values& states) {
            const Value shares = layer.from_hidden(states[0], 0, gru_options.reset_after ? 3 : 2);
            const Value update = layer.gate(layer.part(input, 0) + layer.part(shares, 0));
            const Value reset = layer.gate(layer.part(input, 1) + layer.part(shares, 1));
            const Value recalled =
                gru_options.reset_after ? reset * layer.part(shares, 2) : layer.from_hidden(reset * states[0], 2, 1);
            return Values{((1 - update) * layer.candidate(layer.part(input, 2) + recalled)) + (update * states[0])};
        });
        return RecurrentResult{results[0], results[1]};
    });
}

LstmResult lstm(const Value& x, const RecurrentWeights& weights, const RecurrentOptions& options,
                const LstmOptions& lstm_options) {
    return named("lstm", x, [&] {
        const Layer layer(x, weights, options, 4);
        layer.require_parts(lstm_options.peepholes, 3, "peepholes");
        const auto step = [&](const Value& input, const Values& states) {
            const Value sums = input + layer.from_hidden(states[0], 0, 4);
            const auto gate = [&](int index, const Value& cell) {
                const Value sum = layer.part(sums, index);
                return layer.gate(
                    lstm_options.peepholes ? sum + (widen(layer.part(*lstm_options.peepholes, index)) * cell) : sum);
            };
            const Value admit = gate(0, states[1]);
            const Value retain = lstm_options.coupled ? 1 - admit : gate(2, states[1]);
            const Value cell = (retain * states[1]) + (admit * layer.candidate(layer.part(sums, 3)));
            return Values{gate(1, cell) * (lstm_options.output ? lstm_options.output(cell) : tanh(cell)), cell};
        };
        const Values results = layer.run({options.initial_hidden, lstm_options.initial_cell}, step);
        return LstmResult{results[0], results[1], results[2]};
    });
}

}  // namespace ferrule
