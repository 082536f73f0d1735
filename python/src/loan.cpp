#include "loan.hpp"

#include <bit>

#include "element_types.hpp"

namespace ferrule::python {

struct Loan::Elements {
    nb::object owner;
    std::uintptr_t address = 0;
    DType dtype = f32;
    Shape shape{};
    Shape strides{};
    bool is_writable = true;
    bool is_on_cuda = false;
    std::optional<CUstream_st*> stream{};

    static Elements of_numpy(nb::handle source);
    static Elements of_capsule(nb::handle capsule);

    /// From the first element to the last.
    std::int64_t reach() const {
        std::int64_t count = 1;
        for (std::size_t axis = 0; axis < shape.size(); ++axis) {
            if (shape[axis] > 1 && strides[axis] < 0) refuse("a tensor's strides cannot be negative; copy it first");
            count += (shape[axis] - 1) * strides[axis];
        }
        return count;
    }
};

Loan::Elements Loan::Elements::of_numpy(nb::handle source) {
    const nb::module_ numpy = nb::module_::import_("numpy");
    const nb::object array = numpy.attr("asarray")(source);
    const nb::object type = array.attr("dtype");
    const DType dtype = from_numpy_type(type);
    const auto width = static_cast<std::int64_t>(size_of(dtype));
    const auto [address, is_read_only] =
        nb::cast<std::pair<std::uintptr_t, bool>>(array.attr("__array_interface__")["data"]);
    Shape strides = nb::cast<Shape>(array.attr("strides"));
    const bool is_plain =
        nb::cast<bool>(type.attr("isnative")) && address % width == 0 &&
        std::ranges::all_of(strides, [&](std::int64_t step) { return step >= 0 && step % width == 0; });
    if (!is_plain) {
        Elements copy = of_numpy(array.attr("astype")(numpy_type(dtype), "C"));
        copy.is_writable = false;
        return copy;
    }
    for (std::int64_t& step : strides) step /= width;
    // What is written to an array that was made here, of a list perhaps, would be lost.
    const bool is_writable = !is_read_only && nb::isinstance(source, numpy.attr("ndarray"));
    return {array, address, dtype, nb::cast<Shape>(array.attr("shape")), std::move(strides), is_writable};
}

Loan::Elements Loan::Elements::of_capsule(nb::handle capsule) {
    using Imported = nb::ndarray<nb::ro>;
    auto array = std::make_unique<Imported>(nb::cast<Imported>(capsule));
    Elements elements{.owner = nb::none(),
                      .address = std::bit_cast<std::uintptr_t>(array->data()),
                      .dtype = from_dlpack_type(array->dtype()),
                      .shape = Shape(array->shape_ptr(), array->shape_ptr() + array->ndim()),
                      .strides = Shape(array->stride_ptr(), array->stride_ptr() + array->ndim())};
    elements.owner = nb::capsule(array.release(), [](void* kept) noexcept { delete static_cast<Imported*>(kept); });
    return elements;
}

Loan::Elements Loan::locate(nb::handle array) const {
    // NumPy's own DLPack knows fewer types and layouts than its array interface.
    if (!nb::hasattr(array, "__dlpack__") || nb::hasattr(array, "__array_interface__"))
        return Elements::of_numpy(array);
    const auto [kind, ordinal] = nb::cast<std::pair<int, int>>(array.attr("__dlpack_device__")());
    if (kind == nb::device::cpu::value || kind == nb::device::cuda_host::value) {
        return Elements::of_capsule(array.attr("__dlpack__")());
    }
    if (kind != nb::device::cuda::value && kind != nb::device::cuda_managed::value) {
        refuse("an array on DLPack's device type {} cannot be used; move it to the host", kind);
    }
    if (cuda_ordinal(device_) != ordinal) {
        refuse("an array on cuda:{} cannot be used on {}; move it to the host", ordinal,
               device_ ? device_->id() : "the host");
    }
    // The producer makes the device's stream wait for the array.
    const auto stream = std::bit_cast<std::uintptr_t>(cuda::stream_of(*device_));
    Elements elements = Elements::of_capsule(array.attr("__dlpack__")("stream"_a = stream));
    elements.is_on_cuda = true;
    const nb::object torch = nb::module_::import_("sys").attr("modules").attr("get")("torch");
    if (!torch.is_none() && nb::isinstance(array, torch.attr("Tensor"))) elements.stream = pytorch_stream(ordinal);
    return elements;
}

Tensor Loan::take(const Array& array, bool writing) {
    if (nb::isinstance<PlacedTensor>(array.object)) return nb::cast<const PlacedTensor&>(array.object).value;
    Elements elements = locate(array.object);
    if (writing && !elements.is_writable) refuse("an output must be a writable array, in the machine's byte order");
    if (element_count(elements.shape) == 0) return Tensor::zeros(elements.dtype, elements.shape);
    const Shape flat{elements.reach()};
    const std::size_t bytes = flat[0] * size_of(elements.dtype);
    const std::uintptr_t begin = elements.address;
    const std::uintptr_t end = begin + bytes;
    for (const Entry& other : entries_) {
        if ((writing || other.is_written) && begin < other.end && other.begin < end) {
            refuse("an output shares its memory with an input or with another output");
        }
    }

    // Kernels may read a little past the end, which is harmless as far as the page goes on.
    constexpr std::size_t smallest_page = 4096;
    const std::size_t spare = (smallest_page - (end % smallest_page)) % smallest_page;
    const bool is_in_place = elements.is_on_cuda || (device_ && device_->id() == "cpu" && spare >= cpu::spare_bytes);
    auto* const first = std::bit_cast<std::byte*>(begin);
    const Memory memory = elements.is_on_cuda ? cuda::range(first, bytes + spare) : cpu::range(first, bytes + spare);
    const Tensor all = is_in_place ? borrow(*device_, memory, elements.dtype, flat)
                                   : Tensor::wrap_bytes(elements.dtype, flat, std::span(first, bytes));
    entries_.push_back({all, std::move(elements.owner), begin, end, writing, is_in_place, elements.stream});
    for (std::int64_t& step : elements.strides) step = std::max<std::int64_t>(step, 0);
    return all.strided(elements.shape, elements.strides);
}

std::vector<Tensor> Loan::read(const std::vector<Array>& arrays) {
    std::vector<Tensor> tensors;
    for (const Array& array : arrays) tensors.push_back(read(array));
    return tensors;
}

void Loan::end() {
    for (const Entry& entry : entries_) {
        if (!entry.is_in_place) {
            entry.tensor.release();
        } else if (entry.stream) {
            cuda::order_streams(*device_, cuda::stream_of(*device_), *entry.stream);
        } else {
            entry.tensor.native(*device_, Intent::read).ready().wait();
        }
    }
    has_ended_ = true;
}

Loan::~Loan() {
    try {
        // A call that failed half way may have submitted work.
        if (!has_ended_) end();
    } catch (const Error&) {
        // The device is lost, and reads nothing any more.
        return;
    }
}

Tensor copy_of(const Array& array, const std::optional<Device>& device) {
    Loan loan(device);
    const Tensor source = loan.read(array);
    return loan.finish([&] { return device ? source.clone(*device) : source.clone(); });
}

std::optional<int> cuda_ordinal(const std::optional<Device>& device) {
    constexpr std::string_view family = "cuda:";
    if (!device || !device->id().starts_with(family)) return std::nullopt;
    return std::stoi(device->id().substr(family.size()));
}

std::optional<CUstream_st*> pytorch_stream(int ordinal) {
    const nb::object cuda = nb::module_::import_("sys").attr("modules").attr("get")("torch.cuda");
    if (cuda.is_none() || !nb::cast<bool>(cuda.attr("is_initialized")())) return std::nullopt;
    const auto stream = nb::cast<std::uintptr_t>(cuda.attr("current_stream")(ordinal).attr("cuda_stream"));
    return std::bit_cast<CUstream_st*>(std::max<std::uintptr_t>(stream, 1));
}

}  // namespace ferrule::python
