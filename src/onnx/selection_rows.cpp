#include "ferrule/ops.hpp"
#include "onnx/table.hpp"

namespace ferrule::onnx {
namespace {

void import_compress(Call& c) {
    c.give(c.has("axis") ? compress(c[0], c[1], c.axis("axis")) : compress(flatten(c[0]), c[1]));
}

void import_unique(Call& c) {
    const auto axis = c.has("axis") ? std::optional(c.axis("axis")) : std::nullopt;
    const UniqueResult result = unique(c[0], {axis, c.flag("sorted", true)});
    for (const Value& value : {result.values, result.first, result.inverse, result.counts}) c.give(value);
}

void import_suppression(Call& c) {
    // An empty tensor is how some exporters leave a limit out.
    const auto limit = [&](std::size_t index) {
        return c.has(index) && c[index].shape() != Extents{0} ? std::optional<Operand>(c[index]) : std::nullopt;
    };
    c.give(non_max_suppression(c[0], c[1],
                               {.max_overlap = limit(3).value_or(0),
                                .min_score = limit(4),
                                .max_per_class = limit(2).value_or(0),
                                .format = c.flag("center_point_box") ? BoxFormat::center : BoxFormat::corners}));
}

}  // namespace

Rows selection_rows() {
    return {
        {"Compress", import_compress},
        {"NonMaxSuppression", import_suppression},
        {"NonZero", [](Call& c) { c.give(transpose(nonzero(c[0]))); }},
        {"Unique", import_unique},
    };
}

}  // namespace ferrule::onnx
