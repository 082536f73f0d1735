#include <cmath>
#include <numbers>

#include "ferrule/ops.hpp"
#include "onnx/table.hpp"
#include "ops/lowering.hpp"

namespace ferrule::onnx {
namespace {

HostArray constant_attribute(Call& c) {
    if (c.has("value_int")) return HostArray(Literal::of(i64, c.integer("value_int")));
    if (c.has("value_float")) return HostArray(Literal::of(f32, c.real("value_float")));
    if (c.has("value_ints"))
        return HostArray::copy_of(c.integers("value_ints"), {std::ssize(c.integers("value_ints"))});
    if (c.has("value_floats"))
        return HostArray::copy_of(c.reals("value_floats"), {std::ssize(c.reals("value_floats"))});
    require<Unsupported>(!c.has("sparse_value") && !c.has("value_string") && !c.has("value_strings"),
                         "sparse and string constants are not supported");
    return c.tensor("value");
}

void import_constant_of_shape(Call& c) {
    const HostArray fill = c.has("value") ? c.tensor("value").reshaped({}) : HostArray(Literal::of(f32, 0));
    c.give(broadcast_to(ops::constant(c.graph(), fill), c.extents(0)));
}

void import_eye_like(Call& c) {
    require(c[0].rank() == 2, "it needs a matrix");
    c.give(eye(c.graph(), c.dtype("dtype", c[0].dtype()), c[0].extent(0), c[0].extent(1), c.integer("k", 0)));
}

void import_one_hot(Call& c) {
    const Extent depth = is_float(c[1].dtype()) ? c.scalar(1).to(i64).integer() : c.extent(1);
    const std::vector<Value> values = split(c[2], 0, {1, 1});
    c.give(where(one_hot(cast(c[0], i64), depth, c.axis("axis", -1)), values[1], values[0]));
}

Extent range_count(Call& c) {
    const Literal step = c.scalar(2);
    require(step.real() != 0, "the step is 0");
    if (is_float(step.type())) {
        return std::max<std::int64_t>(
            Literal::of(i64, std::ceil((c.scalar(1).real() - c.scalar(0).real()) / step.real())).integer(), 0);
    }
    // Rounds up, for a step of either sign.
    return Extent::max(0 - ((c.extent(0) - c.extent(1)) / step.integer()), 0);
}

void import_range(Call& c) {
    c.ignore("stash_type");
    const Value start = ops::widen(reshape(c[0], {}));
    c.give(
        cast(start + (arange(c.graph(), range_count(c), start.dtype()) * ops::widen(reshape(c[2], {}))), c[0].dtype()));
}

void import_shape(Call& c) {
    c.give(slice(c.shape_of(c[0]), 0, {.start = c.integer("start", 0), .stop = c.integer("end", c[0].rank())}));
}

/// A window whose element `n` is `a0 - a1 cos(t) + a2 cos(2 t)`, where t runs through one turn.
void give_window(Call& c, double a0, double a1, double a2) {
    const Extent size = c.extent(0);
    const Value period = extent_value(c.graph(), c.flag("periodic", true) ? size : size - 1, f64);
    const Value t = arange(c.graph(), size, f64) * (2 * std::numbers::pi) / period;
    c.give(cast(a0 - (a1 * cos(t)) + (a2 * cos(2 * t)), c.dtype("output_datatype", f32)));
}

}  // namespace

Rows creation_rows() {
    return {
        {"BlackmanWindow", [](Call& c) { give_window(c, 0.42, 0.5, 0.08); }},
        {"Constant", [](Call& c) { c.give(ops::constant(c.graph(), constant_attribute(c))); }},
        {"ConstantOfShape", import_constant_of_shape},
        {"EyeLike", import_eye_like},
        {"HammingWindow", [](Call& c) { give_window(c, 25.0 / 46, 21.0 / 46, 0); }},
        {"HannWindow", [](Call& c) { give_window(c, 0.5, 0.5, 0); }},
        {"OneHot", import_one_hot},
        {"Range", import_range},
        {"Shape", import_shape},
        {"Size", [](Call& c) { c.give(prod(c.shape_of(c[0]))); }},
    };
}

}  // namespace ferrule::onnx
