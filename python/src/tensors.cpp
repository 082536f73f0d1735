#include "exports.hpp"

namespace ferrule::python {
namespace {

using Colours = std::array<float, 3>;
using Levels = std::optional<std::pair<float, float>>;

void define_dtype(nb::module_& module) {
    nb::enum_<DType> types(module, "DType", "The type of a tensor's elements. Each is also a name of the package.");
    for (int number = 0; number <= static_cast<int>(u2); ++number) {
        const auto dtype = static_cast<DType>(number);
        types.value(std::string(to_string(dtype)).c_str(), dtype);
    }
    types.export_values();
}

nb::object as_array(const PlacedTensor& tensor, nb::handle dtype, std::optional<bool> copy) {
    return nb::module_::import_("numpy").attr("array")(to_numpy(tensor.value), dtype, "copy"_a = copy);
}

void define_tensor(nb::module_& module) {
    using Self = const PlacedTensor&;
    const auto item = [](Self self) { return to_numpy(self.value).attr("item")(); };
    nb::class_<PlacedTensor>(module, "Tensor",
                             "An array that moves between the host and devices by itself, and only when it must.")
        .def(
            "__init__",
            [](PlacedTensor* self, const Array& array, const std::optional<Device>& device) {
                new (self) PlacedTensor{copy_of(array, device), device};
            },
            "array"_a, "device"_a = nb::none(), "A copy of an array, on the host or on a device.")
        .def_static(
            "zeros",
            [](DType dtype, const Shape& shape, const std::optional<Device>& device) {
                return PlacedTensor{device ? Tensor::zeros(dtype, shape, *device) : Tensor::zeros(dtype, shape),
                                    device};
            },
            "dtype"_a, "shape"_a, "device"_a = nb::none())
        .def_prop_ro("dtype", [](Self self) { return self.value.dtype(); })
        .def_prop_ro("shape", [](Self self) { return as_tuple(self.value.shape()); })
        .def_prop_ro(
            "device", [](Self self) { return self.device; }, "The device that it was made on, or None for the host.")
        .def(
            "reshape",
            [](Self self, const Shape& shape) { return PlacedTensor{self.value.reshape(shape), self.device}; },
            "shape"_a, "A view with another shape, in which one extent may be -1.")
        .def(
            "copy_from",
            [](Self self, const Array& array) {
                Loan loan(self.device);
                const Tensor source = loan.read(array);
                loan.finish([&] { self.value.copy_from(source); });
            },
            "array"_a, "Sets the elements to those of an array of the same type and shape.")
        .def(
            "ready", [](Self self) { return self.value.ready(); }, "When the last call that writes to it ends.")
        .def("__array__", as_array, "dtype"_a = nb::none(), "copy"_a = nb::none(),
             nb::sig("def __array__(self, dtype: typing.Any = None, copy: bool | None = None) -> "
                     "numpy.typing.NDArray[typing.Any]"))
        // In the stub, this hides the module of the same name from all that follows it.
        .def(
            "numpy", [](Self self) { return to_numpy(self.value); },
            nb::sig("def numpy(self) -> numpy.typing.NDArray[typing.Any]"),
            "A read-only view of the elements on the host. Blocks until they are there.\n\n"
            "No call can write to the tensor while the view lives.")
        .def("item", item, nb::sig("def item(self) -> typing.Any"), "The only element, as a number. Blocks.")
        .def("__float__", [item](Self self) { return nb::cast<double>(item(self)); })
        .def("__bool__", [item](Self self) { return static_cast<bool>(nb::bool_(item(self))); })
        .def("__dlpack_device__", dlpack_device)
        .def("__dlpack__", to_dlpack, nb::kw_only(), "stream"_a = nb::none(), "max_version"_a = nb::none(),
             "dl_device"_a = nb::none(), "copy"_a = nb::none())
        .def("__repr__", [](Self self) {
            return fmt::format("<ferrule.Tensor {} {} on {}>", to_string(self.value.dtype()),
                               to_string(self.value.shape()), self.device ? self.device->id() : "the host");
        });
}

void define_images(nb::module_& module) {
    nb::class_<ImageFormat>(module, "ImageFormat",
                            "How pixels map to elements: a colour c in [0, 1] becomes\n"
                            "(low + c * (high - low) - mean) / deviation, where `range` is (low, high).")
        .def(
            "__init__",
            [](ImageFormat* self, ImageLayout layout, ChannelOrder channels, bool alpha, DType dtype, Levels range,
               Colours mean, Colours deviation, TransferCurve transfer) {
                new (self) ImageFormat{layout, channels, alpha, dtype, std::nullopt, mean, deviation, transfer};
                if (range) self->range = ValueRange{range->first, range->second};
            },
            nb::kw_only(), "layout"_a = "nchw", "channels"_a = "rgb", "alpha"_a = false, "dtype"_a = f32,
            "range"_a = nb::none(), "mean"_a = nb::make_tuple(0, 0, 0), "deviation"_a = nb::make_tuple(1, 1, 1),
            "transfer"_a = "srgb");
    module.def(
        "load_image",
        [](const std::filesystem::path& path, const std::optional<ImageFormat>& format) {
            return PlacedTensor{load_image(path, format.value_or(ImageFormat()))};
        },
        "path"_a, "format"_a = nb::none(), WithoutGil(),
        "Reads a PNG or JPEG file: by default as f32, 1 x 3 x height x width, RGB in [0, 1].");
    module.def(
        "save_image",
        [](const std::filesystem::path& path, const Array& image, const std::optional<ImageFormat>& format) {
            Loan loan;
            const Tensor pixels = loan.read(image);
            loan.finish([&] { save_image(path, pixels, format.value_or(ImageFormat())); });
        },
        "path"_a, "image"_a, "format"_a = nb::none(), "Writes a batch of one as PNG or JPEG, clamped and rounded.");
}

}  // namespace

void define_tensors(nb::module_& module) {
    define_dtype(module);
    define_tensor(module);
    define_images(module);
}

}  // namespace ferrule::python
