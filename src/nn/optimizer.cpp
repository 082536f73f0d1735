#include "ferrule/nn/optimizer.hpp"

#include <cmath>
#include <numbers>

#include "base/error.hpp"
#include "ferrule/ops/arithmetic.hpp"
#include "ferrule/ops/logic.hpp"

namespace ferrule::nn {
namespace {

using Values = std::vector<Value>;

void require_amount(std::string_view name, double number) {
    require(number >= 0 && std::isfinite(number), "the {} is {}, but must be a number from 0 up", name, number);
}

void require_share(std::string_view name, double number) {
    require(number >= 0 && number < 1, "the {} is {}, but must be in [0, 1)", name, number);
}

void require_rates(double learning_rate, double weight_decay) {
    require_amount("learning rate", learning_rate);
    require_amount("weight decay", weight_decay);
}

Value decayed_gradient(const Update& update, double weight_decay) {
    return weight_decay == 0 ? update.gradient : update.gradient + (update.parameter * weight_decay);
}

Value moving_average(const Value& average, const Value& sample, double kept) {
    return (average * kept) + (sample * (1 - kept));
}

/// `1 - kept^step`, which keeps its precision when `kept` is nearly 1.
Value weight_so_far(double kept, const Value& step) {
    return -expm1(step * std::log(kept));
}

Optimizer make_adam(double learning_rate, const AdamOptions& options, double shrinking) {
    require_rates(learning_rate, options.weight_decay + shrinking);
    require_share("beta1", options.beta1);
    require_share("beta2", options.beta2);
    require_amount("epsilon", options.epsilon);
    return {learning_rate, {"mean", "mean_square"}, [=](const Update& u) {
                const Value gradient = decayed_gradient(u, options.weight_decay);
                const Value mean = moving_average(u.slots[0], gradient, options.beta1);
                const Value mean_square = moving_average(u.slots[1], square(gradient), options.beta2);
                const Value size = (sqrt(mean_square) * rsqrt(weight_so_far(options.beta2, u.step))) + options.epsilon;
                const Value kept = shrinking == 0 ? u.parameter : u.parameter * (1 - (u.rate * shrinking));
                return Values{kept - (mean / size * (u.rate / weight_so_far(options.beta1, u.step))), mean,
                              mean_square};
            }};
}

/// From 1 to `last`, as `curve` goes from 1 to 0 over [0, 1].
template <class Curve>
Schedule falling(std::int64_t total, double last, Curve curve) {
    require(total > 0, "a schedule of {} steps is too short", total);
    return [=](const Value& steps) { return (curve(minimum(steps / total, 1)) * (1 - last)) + last; };
}

}  // namespace

Optimizer sgd(double learning_rate, const SgdOptions& options) {
    require_rates(learning_rate, options.weight_decay);
    require_share("momentum", options.momentum);
    Optimizer optimizer{learning_rate, {}, [=](const Update& u) {
                            const Value gradient = decayed_gradient(u, options.weight_decay);
                            if (options.momentum == 0) return Values{u.parameter - (gradient * u.rate)};
                            const Value velocity = (u.slots[0] * options.momentum) + gradient;
                            const Value move = options.nesterov ? gradient + (velocity * options.momentum) : velocity;
                            return Values{u.parameter - (move * u.rate), velocity};
                        }};
    if (options.momentum != 0) optimizer.slots = {"velocity"};
    return optimizer;
}

Optimizer adam(double learning_rate, const AdamOptions& options) {
    return make_adam(learning_rate, options, 0);
}

Optimizer adamw(double learning_rate, const AdamWOptions& options) {
    return make_adam(learning_rate, {options.beta1, options.beta2, options.epsilon}, options.weight_decay);
}

Optimizer rms_prop(double learning_rate, const RmsPropOptions& options) {
    require_rates(learning_rate, options.weight_decay);
    require_share("alpha", options.alpha);
    require_share("momentum", options.momentum);
    require_amount("epsilon", options.epsilon);
    Optimizer optimizer{learning_rate, {"mean_square"}, [=](const Update& u) {
                            const Value gradient = decayed_gradient(u, options.weight_decay);
                            const Value mean_square = moving_average(u.slots[0], square(gradient), options.alpha);
                            const Value move = gradient / (sqrt(mean_square) + options.epsilon);
                            if (options.momentum == 0) return Values{u.parameter - (move * u.rate), mean_square};
                            const Value velocity = (u.slots[1] * options.momentum) + move;
                            return Values{u.parameter - (velocity * u.rate), mean_square, velocity};
                        }};
    if (options.momentum != 0) optimizer.slots.emplace_back("velocity");
    return optimizer;
}

Schedule step_schedule(std::int64_t period, double factor) {
    require(period > 0, "a period of {} steps is too short", period);
    // The half keeps a rounded quotient on the right side of a whole number.
    return [=](const Value& steps) { return pow(factor, floor((steps + 0.5) / period)); };
}

Schedule cosine_schedule(std::int64_t total, double last) {
    return falling(total, last, [](const Value& t) { return (1 + cos(t * std::numbers::pi)) / 2; });
}

Schedule linear_schedule(std::int64_t total, double last) {
    return falling(total, last, [](const Value& t) { return 1 - t; });
}

Schedule warm_up(std::int64_t count, Schedule later) {
    require(count > 0, "a warm-up of {} steps is too short", count);
    return [count, later = std::move(later)](const Value& steps) {
        const Value rising = (steps + 1) / count;
        return later ? where(steps < count, rising, later(steps - count)) : minimum(rising, 1);
    };
}

}  // namespace ferrule::nn
