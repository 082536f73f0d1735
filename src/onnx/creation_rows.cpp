#include <cmath>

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
    if (!c.known(2) || (is_float(c[2].dtype()) && !(c.known(0) && c.known(1)))) {
        const Value start = ops::widen(c[0]);
        const Value limit = ops::widen(c[1]);
        const Value step = ops::widen(c[2]);
        const Value count =
            is_float(step.dtype()) ? ceil((limit - start) / step) : (limit - start + step - sign(step)) / step;
        return to_extent(maximum(cast(count, i64), 0));
    }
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

/// An experimental operator that early Windows ML models have.
void import_constant_fill(Call& c) {
    Extents shape = ir::to_extents(c.integers("shape", Shape()));
    const bool input_is_shape = c.flag("input_as_shape");
    if (c.has(0)) shape = input_is_shape ? c.extents(0) : c[0].shape();
    shape = ops::joined(shape, ir::to_extents(c.integers("extra_shape", Shape())));
    c.give(cast(full(c.graph(), f32, shape, c.real("value", 0)), c.dtype("dtype", f32)));
}

}  // namespace

Rows creation_rows() {
    return {
        {"Constant", [](Call& c) { c.give(ops::constant(c.graph(), constant_attribute(c))); }},
        {"ConstantFill", import_constant_fill},
        {"ConstantOfShape", import_constant_of_shape},
        {"EyeLike", import_eye_like},
        {"OneHot", import_one_hot},
        {"Range", import_range},
        {"Shape", import_shape},
        {"Size", [](Call& c) { c.give(prod(c.shape_of(c[0]))); }},
    };
}

}  // namespace ferrule::onnx
