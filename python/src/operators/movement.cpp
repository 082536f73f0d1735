#include "common.hpp"

namespace ferrule::python {
namespace {

void define_shapes(nb::module_& module) {
    module.def("reshape", reshape, "x"_a, "shape"_a, "The same elements with another shape. One extent may be -1.");
    module.def("flatten", flatten, "x"_a, "first"_a = 0, "last"_a = -1, "Merges the axes from `first` to `last`.");
    module.def("squeeze", squeeze, "x"_a, "axes"_a, "Removes axes of extent 1.");
    module.def("expand_dims", expand_dims, "x"_a, "axes"_a, "Adds axes of extent 1, counted in the result.");
    module.def("permute", permute, "x"_a, "order"_a, "A tensor whose axis i is the axis order[i] of x.");
    module.def(
        "transpose", [](const Value& x, int a, int b) { return transpose(x, a, b); }, "x"_a, "a"_a = -2, "b"_a = -1,
        "Swaps two axes.");
    module.def("broadcast_to", broadcast_to, "x"_a, "shape"_a, "As in NumPy.");
    module.def("tile", tile, "x"_a, "counts"_a, "Repeats the whole tensor, counts[i] times along axis i.");
    module.def("repeat", repeat, "x"_a, "counts"_a, "Repeats each element, counts[i] times along axis i.");
    module.def("flip", flip, "x"_a, "axis"_a, "Reverses one axis.");
    module.def("split", split, "x"_a, "axis"_a, "extents"_a, "Cuts one axis into parts of these extents.");
    module.def("concat", concat, "parts"_a, "axis"_a, "Joins tensors along an axis that they have.");
    module.def("stack", stack, "parts"_a, "axis"_a, "Joins tensors of one shape along a new axis.");
    module.def(
        "pad",
        [](const Value& x, const Extents& before, const Extents& after, PadMode mode, Number fill) {
            return pad(x, before, after, {mode, fill});
        },
        "x"_a, "before"_a, "after"_a, nb::kw_only(), "mode"_a = "constant", "fill"_a = 0,
        "Adds elements at both ends of the last len(before) axes.");
    module.def("depth_to_space", depth_to_space, "x"_a, "block"_a, "order"_a = "channel_major",
               "Turns [n, c * block * block, h, w] into [n, c, h * block, w * block]: a pixel shuffle.");
    module.def("space_to_depth", space_to_depth, "x"_a, "block"_a, "order"_a = "channel_major",
               "The inverse of `depth_to_space`.");
}

void define_indexing(nb::module_& module) {
    module.def("take", take, "x"_a, "indices"_a, "axis"_a = 0, "As in NumPy, but an index out of range is clamped.");
    module.def("take_along_axis", take_along_axis, "x"_a, "indices"_a, "axis"_a, "As in NumPy, and clamped.");
    module.def("gather_nd", gather_nd, "x"_a, "indices"_a, "batch_axes"_a = 0,
               "Takes what each tuple of coordinates, along the last axis of the indices, names.");
    module.def("scatter", scatter, "x"_a, "indices"_a, "updates"_a, "axis"_a = 0, "combine"_a = "replace",
               "A copy of x with the updates written where `take` reads.");
    module.def("scatter_along_axis", scatter_along_axis, "x"_a, "indices"_a, "updates"_a, "axis"_a,
               "combine"_a = "replace", "A copy of x with the updates written where `take_along_axis` reads.");
    module.def("scatter_nd", scatter_nd, "x"_a, "indices"_a, "updates"_a, "combine"_a = "replace",
               "A copy of x with the updates written where `gather_nd` reads.");
    module.def("one_hot", one_hot, "indices"_a, "depth"_a, "axis"_a = -1, "Booleans that are true at each index.");
    module.def("tril", tril, "x"_a, "diagonal"_a = 0, "Zeroes each matrix above one diagonal.");
    module.def("triu", triu, "x"_a, "diagonal"_a = 0, "Zeroes each matrix below one diagonal.");
    module.def("nonzero", nonzero, "x"_a, "The coordinates of the elements that are not 0, as [count, rank].");
    module.def("compress", compress, "x"_a, "keep"_a, "axis"_a = 0,
               "The elements along an axis for which `keep` is true.");
}

void define_creation(nb::module_& module) {
    module.def("full", full, "graph"_a, "dtype"_a, "shape"_a, "fill"_a, "A tensor whose elements all equal `fill`.");
    module.def("full_like", full_like, "x"_a, "fill"_a, "The same, with the type and shape of x.");
    module.def("arange", arange, "graph"_a, "count"_a, "dtype"_a = i64, "0, 1, ..., count - 1.");
    module.def("eye", eye, "graph"_a, "dtype"_a, "rows"_a, "columns"_a, "diagonal"_a = 0, "Ones on one diagonal.");
    module.def("extent_value", extent_value, "graph"_a, "extent"_a, "dtype"_a = i64,
               "The number that an extent has in each call, as a tensor of rank 0.");
}

void define_random(nb::module_& module) {
    nb::class_<RandomKey>(module, "RandomKey", "Names one draw: two 64-bit integers of rank 0.")
        .def(nb::init<Value, Value>(), "seed"_a, "offset"_a);
    module.def("next_random_key", next_random_key, "graph"_a, "seed"_a = nb::none(),
               "A key that differs from every other one of its graph, and from call to call.");
    module.def("random_uniform", random_uniform, "key"_a, "shape"_a, "dtype"_a = f32,
               "Floats that are uniform in [0, 1).");
    module.def("random_normal", random_normal, "key"_a, "shape"_a, "dtype"_a = f32,
               "Floats of mean 0 and deviation 1.");
    module.def("random_bernoulli", random_bernoulli, "key"_a, "probabilities"_a,
               "Booleans, true with those probabilities.");
    module.def("random_categorical", random_categorical, "key"_a, "logits"_a, "count"_a,
               "For [..., classes] of logits, [..., count] classes that are drawn with replacement.");
}

}  // namespace

void define_movement(nb::module_& module) {
    define_shapes(module);
    define_indexing(module);
    define_creation(module);
    define_random(module);
}

}  // namespace ferrule::python
