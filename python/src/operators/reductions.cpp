#include "common.hpp"

namespace ferrule::python {
namespace {

template <class Where, class Options>
struct AlongAxes {
    const char* name;
    Value (*apply)(const Value&, Where, const Options&);
    const char* summary;
};

void define_totals(nb::module_& module) {
    for (const auto& row : std::initializer_list<AlongAxes<const AxisSet&, ReduceOptions>>{
             {"sum", sum, "The sum over some axes, by default all."},
             {"prod", prod, "The product over some axes, by default all."},
             {"min", min, "The smallest element, or NaN if any is."},
             {"max", max, "The largest element, or NaN if any is."},
             {"any", any, "True if any element is not 0."},
             {"all", all, "True if no element is 0."},
             {"mean", mean, "The mean of floats."},
             {"variance", variance, "The mean squared distance from the mean."},
             {"norm", norm, "The Euclidean length."},
             {"logsumexp", logsumexp, "log(sum(exp(x))), without overflow."}}) {
        module.def(
            row.name,
            [apply = row.apply](const Value& x, const AxisSet& axes, bool keep) { return apply(x, axes, {keep}); },
            "x"_a, "axes"_a = nb::none(), nb::kw_only(), "keep_dims"_a = false, row.summary);
    }
    for (const auto& row :
         std::initializer_list<AlongAxes<int, ScanOptions>>{{"cumsum", cumsum, "The running sum."},
                                                            {"cumprod", cumprod, "The running product."},
                                                            {"cummin", cummin, "The running minimum."},
                                                            {"cummax", cummax, "The running maximum."}}) {
        module.def(
            row.name,
            [apply = row.apply](const Value& x, int axis, bool exclusive, bool reverse) {
                return apply(x, axis, {exclusive, reverse});
            },
            "x"_a, "axis"_a, nb::kw_only(), "exclusive"_a = false, "reverse"_a = false, row.summary);
    }
}

void define_orders(nb::module_& module) {
    for (const auto& row : std::initializer_list<AlongAxes<int, ArgOptions>>{
             {"argmax", argmax, "The index of the first, or last, largest element."},
             {"argmin", argmin, "The index of the first, or last, smallest element."}}) {
        module.def(
            row.name,
            [apply = row.apply](const Value& x, int axis, bool keep, bool last) {
                return apply(x, axis, {keep, last});
            },
            "x"_a, "axis"_a, nb::kw_only(), "keep_dims"_a = false, "last"_a = false, row.summary);
    }
    for (const auto& row : std::initializer_list<AlongAxes<int, SortOptions>>{
             {"sort", sort, "The elements in stable order along one axis."},
             {"argsort", argsort, "The index from which `sort` takes each element."}}) {
        module.def(
            row.name,
            [apply = row.apply](const Value& x, int axis, bool descending) { return apply(x, axis, {descending}); },
            "x"_a, "axis"_a = -1, nb::kw_only(), "descending"_a = false, row.summary);
    }
    module.def(
        "top_k",
        [](const Value& x, const Extent& k, int axis, bool smallest) {
            const TopKResult found = top_k(x, k, axis, {smallest});
            return std::pair(found.values, found.indices);
        },
        "x"_a, "k"_a, "axis"_a = -1, nb::kw_only(), "smallest"_a = false, "The k largest elements, and their indices.");
}

}  // namespace

void define_reductions(nb::module_& module) {
    define_totals(module);
    define_orders(module);
    module.def("matmul", [](const Value& a, const Value& b) { return matmul(a, b); }, "a"_a, "b"_a, "As in NumPy.");
    module.def(
        "einsum",
        [](const std::string& equation, const nb::args& operands) {
            return einsum(equation, nb::cast<Values>(operands));
        },
        nb::sig("def einsum(equation: str, /, *operands: Value) -> Value"), "As in NumPy.");
    module.def(
        "dft",
        [](const Value& x, int axis, std::optional<std::int64_t> length, bool inverse, bool onesided) {
            return dft(x, axis, {length, inverse, onesided});
        },
        "x"_a, "axis"_a = -2, nb::kw_only(), "length"_a = nb::none(), "inverse"_a = false, "onesided"_a = false,
        "The Fourier transform of a signal whose last axis holds the real part, or the real and imaginary parts.");
    module.def(
        "stft",
        [](const Value& x, std::int64_t frame_length, std::int64_t step, const MaybeValue& window, bool onesided) {
            return stft(x, frame_length, step, {window, onesided});
        },
        "x"_a, "frame_length"_a, "step"_a, nb::kw_only(), "window"_a = nb::none(), "onesided"_a = true,
        "Turns [..., samples, parts] into [..., frames, frequencies, 2].");
}

}  // namespace ferrule::python
