#include "ferrule/ops/normalization.hpp"

#include "base/dtype.hpp"
#include "ferrule/ops/arithmetic.hpp"
#include "ferrule/ops/logic.hpp"
#include "ferrule/ops/movement.hpp"
#include "ferrule/ops/pooling.hpp"
#include "ferrule/ops/reduction.hpp"
#include "ops/keep.hpp"
#include "ops/lowering.hpp"

namespace ferrule {
namespace {

using namespace ops;

enum class Parameters : std::uint8_t { for_each_channel, broadcast };

Value standardize_over(const Value& x, const AxisSet& axes, double epsilon) {
    const Value centred = x - mean(x, axes, keep);
    return centred * rsqrt(mean(square(centred), axes, keep) + epsilon);
}

Value standardize(const Value& x, int first_axis, double epsilon) {
    return standardize_over(x, axes_from(first_axis, x.rank()), epsilon);
}

/// A composite that applies `normalize` to the widened tensor, and then the scale and bias.
Value affine_norm(std::string_view name, const Value& x, const NormOptions& options, Parameters parameters,
                  const std::function<Value(const Value&)>& normalize) {
    Values operands{x};
    if (options.scale) operands.push_back(*options.scale);
    if (options.bias) operands.push_back(*options.bias);
    return composite(name, operands, [&](const Values& in) {
        if (parameters == Parameters::for_each_channel) require_rank(x, 2);
        return float_formula(name, in[0], [&](const Value& v) {
            const auto spread = [&](const Value& parameter) {
                require_float(parameter);
                const Value wide = cast(parameter, v.dtype());
                return broadcast_to(parameters == Parameters::broadcast ? wide : along(wide, 1, v.rank()), v.shape());
            };
            Value result = normalize(v);
            if (options.scale) result = result * spread(in[1]);
            return options.bias ? result + spread(in.back()) : result;
        });
    });
}

}  // namespace

Value batch_norm(const Value& x, const Value& mean, const Value& variance, const NormOptions& options) {
    // No composite: the factors must be in plain sight, to fold into the convolution before.
    return named("batch_norm", x, [&] {
        require_float(x);
        require_rank(x, 2);
        const auto wide = [&](const Value& parameter) {
            require_float(parameter);
            return cast(parameter, x.dtype() == f64 ? f64 : f32);
        };
        const auto spread = [&](const Value& v) {
            return broadcast_to(along(cast(v, x.dtype()), 1, x.rank()), x.shape());
        };
        const Value deviation = sqrt(wide(variance) + options.epsilon);
        const Value scale = options.scale ? wide(*options.scale) / deviation : 1 / deviation;
        // A half cannot hold a shift that is to cancel a large mean, so it first loses as much of that as it can hold.
        const bool centres = is_half(x.dtype());
        const Value rest = centres ? wide(mean) - wide(cast(mean, x.dtype())) : wide(mean);
        const Value shift = options.bias ? wide(*options.bias) - (rest * scale) : -(rest * scale);
        return ((centres ? x + spread(-wide(mean)) : x) * spread(scale)) + spread(shift);
    });
}

Value instance_norm(const Value& x, const NormOptions& options) {
    return affine_norm("instance_norm", x, options, Parameters::for_each_channel,
                       [&](const Value& v) { return standardize(v, 2, options.epsilon); });
}

Value group_norm(const Value& x, std::int64_t groups, const NormOptions& options) {
    return affine_norm("group_norm", x, options, Parameters::for_each_channel, [&](const Value& v) {
        if (groups <= 0 || v.extent(1).number().value_or(0) % groups != 0) {
            fail("{} channels cannot form {} groups", to_string(v.extent(1)), groups);
        }
        const Extents divided = joined({v.extent(0), groups, v.extent(1) / groups}, part(v.shape(), 2, v.rank()));
        return reshape(standardize(reshape(v, divided), 2, options.epsilon), v.shape());
    });
}

Value layer_norm(const Value& x, int first_axis, const NormOptions& options) {
    return affine_norm("layer_norm", x, options, Parameters::broadcast, [&](const Value& v) {
        return standardize(v, normalize_axis(first_axis, v.rank()), options.epsilon);
    });
}

Value rms_norm(const Value& x, int first_axis, const NormOptions& options) {
    return affine_norm("rms_norm", x, options, Parameters::broadcast, [&](const Value& v) {
        const Axes axes = axes_from(normalize_axis(first_axis, v.rank()), v.rank());
        return v * rsqrt(mean(square(v), axes, keep) + options.epsilon);
    });
}

Value mean_variance_norm(const Value& x, const AxisSet& axes, const NormOptions& options) {
    return affine_norm("mean_variance_norm", x, options, Parameters::broadcast,
                       [&](const Value& v) { return standardize_over(v, axes, options.epsilon); });
}

Value lp_normalize(const Value& x, const AxisSet& axes, double p, double least) {
    return float_formula("lp_normalize", x, [&](const Value& v) {
        require(p > 0, "p is {}, but must be positive", p);
        const auto power = [](const Value& base, double exponent) {
            return exponent == 1 ? base : pow(base, exponent);
        };
        const Value length =
            maximum(p == 2 ? norm(v, axes, keep) : power(sum(power(abs(v), p), axes, keep), 1 / p), least);
        return where(length == 0, 0, v / length);
    });
}

Value local_response_norm(const Value& x, std::int64_t size, const LocalResponseOptions& options) {
    return affine_norm("local_response_norm", x, {}, Parameters::for_each_channel, [&](const Value& v) {
        const PoolOptions around{.window = Shape(options.within_channel ? v.rank() - 2 : 1, size),
                                 .strides = {1},
                                 .padding = Padding::Same::upper,
                                 .count_padding = true};
        const int axis = options.within_channel ? -1 : 1;
        const Value energy = transpose(average_pool(transpose(square(v), axis, -1), around), axis, -1);
        return v * pow((energy * options.alpha) + options.bias, -options.beta);
    });
}

}  // namespace ferrule
