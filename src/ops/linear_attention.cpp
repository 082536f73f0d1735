#include "ferrule/ops/arithmetic.hpp"
#include "ferrule/ops/attention.hpp"
#include "ferrule/ops/control.hpp"
#include "ferrule/ops/creation.hpp"
#include "ferrule/ops/movement.hpp"
#include "ferrule/ops/reduction.hpp"
#include "ops/lowering.hpp"

namespace ferrule {

using namespace ops;

LinearAttentionResult linear_attention(const Value& queries, const Value& keys, const Value& values,
                                       const LinearAttentionOptions& options) {
    return named("linear_attention", queries, [&] {
        require_float(queries);
        require(queries.rank() == 4 && keys.rank() == 4 && values.rank() == 4, "its operands need 4 axes");
        const Graph graph = queries.graph();
        const DType real = widen(queries).dtype();
        const Extents leading = part(keys.shape(), 0, 3);
        const Extent depth = keys.extent(3);
        const auto by_step = [&](const Value& x, const Extent& width) {
            return permute(broadcast_to(widen(x), joined(leading, {width})), {2, 0, 1, 3});
        };
        const Extent group = queries.extent(1) / keys.extent(1);
        const Value grouped = reshape(widen(queries), {leading[0], leading[1], group, leading[2], depth, 1});
        Values sequences{permute(grouped, {3, 0, 1, 2, 4, 5}), by_step(keys, depth), by_step(values, values.extent(3))};
        if (options.decay) sequences.push_back(exp(by_step(*options.decay, depth)));
        if (options.rate) sequences.push_back(by_step(*options.rate, 1));

        const auto step = [&](const Values& carried, const Values& elements) {
            const Value key = expand_dims(elements[1], {3});
            Value memory = options.decay ? carried[0] * expand_dims(elements[3], {3}) : carried[0];
            const Value stored = options.rate ? (elements[2] - sum(memory * key, 2)) * elements.back() : elements[2];
            memory = memory + (key * expand_dims(stored, {2}));
            return LoopResult{{memory}, {sum(elements[0] * expand_dims(memory, {2}), 3)}};
        };
        const Extents shape{leading[0], leading[1], depth, values.extent(3)};
        const Value initial =
            options.memory ? broadcast_to(widen(*options.memory), shape) : full(graph, real, shape, 0);
        const auto [last, stacked] = loop(leading[2], {initial}, step, {.sequences = sequences});
        const Value sums = flatten(permute(stacked[0], {1, 2, 3, 0, 4}), 1, 2);
        const Value output = options.scale ? sums * *options.scale : sums * rsqrt(extent_value(graph, depth, real));
        return LinearAttentionResult{narrow(output, queries.dtype()),
                                     narrow(last[0], options.memory.value_or(queries).dtype())};
    });
}

}  // namespace ferrule
