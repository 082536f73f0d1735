#include "ferrule/ops.hpp"
#include "onnx/table.hpp"

// One step of an optimiser, as a function of its inputs: the rate, the number of steps so far, and then lists of equal
// length: the parameters, their gradients, and each kind of state.

namespace ferrule::onnx {
namespace {

struct Step {
    Value rate;
    Value count;
    Value parameter;
    /// With the gradient of the penalty on the norm.
    Value gradient;
    std::vector<Value> state;
};

/// `update` gives the new parameter, and then the new state.
template <class Update>
void give_steps(Call& c, std::size_t state_count, Update update) {
    const std::size_t inputs = c.inputs().size();
    const std::size_t count = inputs / (state_count + 2);
    require(count > 0 && inputs == 2 + (count * (state_count + 2)),
            "it needs a rate, a count and {} lists of one length", state_count + 2);
    std::vector<std::vector<Value>> results;
    for (std::size_t i = 2; i < 2 + count; ++i) {
        const Value x = c[i];
        Step step{
            cast(c[0], x.dtype()), cast(c[1], x.dtype()), x, c[i + count] + (x * c.real("norm_coefficient", 0)), {}};
        for (std::size_t kind = 0; kind < state_count; ++kind) step.state.push_back(c[i + ((2 + kind) * count)]);
        results.push_back(update(step));
    }
    for (std::size_t kind = 0; kind <= state_count; ++kind) {
        for (const std::vector<Value>& result : results) c.give(result[kind]);
    }
}

void import_adagrad(Call& c) {
    give_steps(c, 1, [&](const Step& s) {
        const Value squares = s.state[0] + square(s.gradient);
        const Value rate = s.rate / (1 + (s.count * c.real("decay_factor", 0)));
        return std::vector{s.parameter - (rate * s.gradient / (sqrt(squares) + c.real("epsilon", 1e-6))), squares};
    });
}

void import_adam(Call& c) {
    const double alpha = c.real("alpha", 0.9);
    const double beta = c.real("beta", 0.999);
    give_steps(c, 2, [&](const Step& s) {
        const Value first = (s.state[0] * alpha) + (s.gradient * (1 - alpha));
        const Value second = (s.state[1] * beta) + (square(s.gradient) * (1 - beta));
        const Value rate = s.rate * where(s.count > 0, sqrt(1 - pow(beta, s.count)) / (1 - pow(alpha, s.count)), 1);
        const Value moved = s.parameter - (rate * first / (sqrt(second) + c.real("epsilon", 1e-6)));
        return std::vector{moved * (1 - c.real("norm_coefficient_post", 0)), first, second};
    });
}

void import_momentum(Call& c) {
    const double alpha = c.real("alpha");
    const bool looks_ahead = c.choice<bool>("mode", {{"standard", false}, {"nesterov", true}});
    give_steps(c, 1, [&](const Step& s) {
        const Value velocity = (s.state[0] * alpha) + where(s.count > 0, s.gradient * c.real("beta"), s.gradient);
        return std::vector{s.parameter - (s.rate * (looks_ahead ? s.gradient + (velocity * alpha) : velocity)),
                           velocity};
    });
}

}  // namespace

Rows optimizer_rows() {
    return {
        {"ai.onnx.preview.training.Adagrad", import_adagrad},
        {"ai.onnx.preview.training.Adam", import_adam},
        {"ai.onnx.preview.training.Momentum", import_momentum},
    };
}

}  // namespace ferrule::onnx
