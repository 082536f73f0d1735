#include "nn/formulas.hpp"

#include "ferrule/ops.hpp"
#include "ops/lowering.hpp"

namespace ferrule::nn {

Value apply_batch_norm(Pass& pass, const Value& x, const Value& scale, const Value& bias,
                       const RunningStatistics& running, const BatchNormOptions& options) {
    if (!pass.is_training() || running.mean.is_frozen() || running.variance.is_frozen()) {
        // A composite, so that an export can write it as one node.
        const Value epsilon = full(x.graph(), f64, {}, options.epsilon);
        return ops::composite(
            "batch_norm", {x, scale, bias, pass[running.mean], pass[running.variance], epsilon},
            [&](const ops::Values& in) { return batch_norm(in[0], in[3], in[4], {in[1], in[2], options.epsilon}); });
    }
    const BatchNormResult result = batch_norm_training(x, {scale, bias, options.epsilon});
    const auto blend = [&](const Parameter& average, const Value& sample) {
        const Value old = pass[average];
        pass.update(average, old + ((cast(sample, old.dtype()) - old) * options.momentum));
    };
    const Extent count = x.extent(0) * ir::product(ops::part(x.shape(), 2, x.rank()));
    const Value samples = extent_value(x.graph(), count, result.variance.dtype());
    blend(running.mean, result.mean);
    blend(running.variance, result.variance * (samples / maximum(samples - 1, 1)));
    return result.output;
}

Value apply_dropout(Pass& pass, const Value& x, const Value& probability) {
    if (!pass.is_training()) return x;
    return ops::float_formula("dropout", x, [&](const Value& v) {
        const Value is_kept = random_uniform(pass.draw(), v.shape()) >= cast(probability, f32);
        return v * where(is_kept, 1 / (1 - cast(probability, v.dtype())), 0);
    });
}

}  // namespace ferrule::nn
