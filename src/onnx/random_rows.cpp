#include <bit>

#include "ferrule/ops.hpp"
#include "onnx/table.hpp"
#include "ops/lowering.hpp"

namespace ferrule::onnx {
namespace {

/// For the operators whose seed is a float.
RandomKey read_key(Call& c) {
    return next_random_key(c.graph(),
                           c.has("seed") ? std::optional(std::bit_cast<std::uint64_t>(c.real("seed"))) : std::nullopt);
}

void give_uniform(Call& c, const Extents& shape, DType dtype) {
    const double low = c.real("low", 0);
    c.give(cast((ops::widen(random_uniform(read_key(c), shape, dtype)) * (c.real("high", 1) - low)) + low, dtype));
}

void give_normal(Call& c, const Extents& shape, DType dtype) {
    c.give(
        cast((ops::widen(random_normal(read_key(c), shape, dtype)) * c.real("scale", 1)) + c.real("mean", 0), dtype));
}

template <auto Give>
void of_shape(Call& c) {
    Give(c, ir::to_extents(c.integers("shape")), c.dtype("dtype", f32));
}

template <auto Give>
void like_input(Call& c) {
    Give(c, c[0].shape(), c.dtype("dtype", c[0].dtype()));
}

void import_multinomial(Call& c) {
    c.give(cast(random_categorical(read_key(c), c[0], c.integer("sample_size", 1)), c.dtype("dtype", i32)));
}

bool is_known_zero(Call& c, std::size_t index) {
    return c.has(index) && c.known(index) && c.scalar(index).real() == 0;
}

void import_dropout(Call& c) {
    // Before opset 12 it did nothing outside a trainer.
    c.ignore("ratio");
    const auto seed = c.has("seed") ? std::optional<std::uint64_t>(c.integer("seed")) : std::nullopt;
    if (is_known_zero(c, 1) || !c.has(2) || is_known_zero(c, 2)) {
        c.give(c[0]);
        return c.give(full(c.graph(), c.opset() >= 10 ? boolean : c[0].dtype(), c[0].shape(), 1));
    }
    const Value x = cast(c[0], c[0].dtype() == f64 ? f64 : f32);
    const Value given = c.has(1) ? cast(reshape(c[1], {}), x.dtype()) : full(c.graph(), x.dtype(), {}, 0.5);
    const Value ratio = where(reshape(c[2], {}), given, 0);
    const Value kept = random_uniform(next_random_key(c.graph(), seed), x.shape(), x.dtype()) >= ratio;
    c.give(cast(where(kept, x / (1 - ratio), 0), c[0].dtype()));
    c.give(kept);
}

}  // namespace

Rows random_rows() {
    return {
        {"Bernoulli",
         [](Call& c) { c.give(cast(random_bernoulli(read_key(c), c[0]), c.dtype("dtype", c[0].dtype()))); }},
        {"Dropout", import_dropout, 7},
        {"Multinomial", import_multinomial},
        {"RandomNormal", of_shape<give_normal>},
        {"RandomNormalLike", like_input<give_normal>},
        {"RandomUniform", of_shape<give_uniform>},
        {"RandomUniformLike", like_input<give_uniform>},
    };
}

}  // namespace ferrule::onnx
