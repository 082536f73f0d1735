#include "exports.hpp"

#include <bit>

#include "element_types.hpp"

namespace ferrule::python {
namespace {

/// The first element of a tensor, which stays where it is for as long as this lives.
using Hold = std::shared_ptr<const void>;

constexpr DlpackDevice host{nb::device::cpu::value, 0};

template <class T>
Hold hold_as(const Tensor& tensor) {
    const auto access = std::make_shared<Access<const T>>(tensor.read<T>());
    return {access, access->size() > 0 ? static_cast<const void*>(&(*access)[0]) : access.get()};
}

template <class... T>
Hold hold_as_any(const Tensor& tensor) {
    Hold hold;
    ((hold = dtype_of<T> == tensor.dtype() ? hold_as<T>(tensor) : hold), ...);
    return hold;
}

Hold hold_on_host(const Tensor& tensor) {
    const nb::gil_scoped_release released;
    return hold_as_any<bool, std::int8_t, std::uint8_t, std::int16_t, std::uint16_t, std::int32_t, std::uint32_t,
                       std::int64_t, std::uint64_t, Float16, BFloat16, float, double, Code<f8e4m3fn>, Code<f8e4m3fnuz>,
                       Code<f8e5m2>, Code<f8e5m2fnuz>, Code<f8e8m0>, Code<f4e2m1>, Code<i4>, Code<u4>, Code<i2>,
                       Code<u2>>(tensor);
}

/// CUDA memory that a consumer has. Its work on it may still be queued when it lets go, so before the device can use
/// the memory again it waits for that work: in its stream if the consumer's is known to be alive, else on the host.
class CudaHold {
public:
    CudaHold(const Tensor& tensor, Device device, std::optional<CUstream_st*> lasting_stream)
        : device_(std::move(device)), stream_(lasting_stream), access_(tensor.native(device_, Intent::read)) {}
    CudaHold(const CudaHold&) = delete;
    CudaHold& operator=(const CudaHold&) = delete;
    ~CudaHold() {
        try {
            if (stream_) {
                cuda::order_streams(device_, *stream_, cuda::stream_of(device_));
            } else {
                cuda::synchronize_context(device_);
            }
        } catch (const Error&) {
            // The device is lost, and uses no memory again.
            return;
        }
    }

    const void* first() const { return std::bit_cast<const void*>(access_.buffer().address); }

private:
    Device device_;
    std::optional<CUstream_st*> stream_;
    NativeAccess access_;
};

Hold hold_on_cuda(const Tensor& tensor, const Device& device, int ordinal, std::optional<std::intptr_t> number) {
    // DLPack numbers the default streams as CUDA does.
    constexpr std::intptr_t legacy_stream = 1;
    constexpr std::intptr_t no_stream = -1;
    auto* const stream = std::bit_cast<CUstream_st*>(number.value_or(legacy_stream));
    const bool lasts = number.value_or(legacy_stream) <= legacy_stream || stream == pytorch_stream(ordinal);
    const nb::gil_scoped_release released;
    const auto hold =
        std::make_shared<CudaHold>(tensor, device, lasts && number != no_stream ? std::optional(stream) : std::nullopt);
    if (number != no_stream) cuda::order_streams(device, cuda::stream_of(device), stream);
    return {hold, hold->first()};
}

template <class... Traits>
nb::object view_of(const Tensor& tensor, const Hold& hold, nb::dlpack::dtype type, DlpackDevice place) {
    const nb::capsule owner(new Hold(hold), [](void* kept) noexcept { delete static_cast<Hold*>(kept); });
    const std::vector<std::size_t> shape(tensor.shape().begin(), tensor.shape().end());
    return nb::ndarray<Traits...>(std::bit_cast<void*>(hold.get()), shape.size(), shape.data(), owner,
                                  tensor.strides().data(), type, place.first, place.second)
        .cast();
}

}  // namespace

nb::object to_numpy(const Tensor& tensor) {
    const nb::object type = numpy_type(tensor.dtype());
    nb::dlpack::dtype bits = nb::dtype<std::uint8_t>();
    bits.bits *= size_of(tensor.dtype());
    return view_of<nb::numpy, nb::ro>(tensor, hold_on_host(tensor), bits, host).attr("view")(type);
}

DlpackDevice dlpack_device(const PlacedTensor& tensor) {
    const std::optional<int> ordinal = cuda_ordinal(tensor.device);
    return ordinal ? DlpackDevice{nb::device::cuda::value, *ordinal} : host;
}

nb::object to_dlpack(const PlacedTensor& tensor, std::optional<std::intptr_t> stream,
                     std::optional<std::pair<int, int>> max_version, std::optional<DlpackDevice> wanted,
                     std::optional<bool> copy) {
    const DlpackDevice own = dlpack_device(tensor);
    const DlpackDevice place = wanted.value_or(own);
    if (place != own && (place != host || copy == false)) {
        throw nb::buffer_error("the tensor can be given only on its own device, or as a copy on the host");
    }
    const nb::dlpack::dtype type = dlpack_type(tensor.value.dtype());
    const bool is_copy = copy.value_or(false);
    const Tensor source = is_copy ? without_gil([&] { return tensor.value.clone(); }) : tensor.value;
    const Hold hold = place == host ? hold_on_host(source) : hold_on_cuda(source, *tensor.device, place.second, stream);
    const nb::object array = is_copy ? view_of<nb::array_api>(source, hold, type, place)
                                     : view_of<nb::array_api, nb::ro>(source, hold, type, place);
    return array.attr("__dlpack__")("max_version"_a = max_version);
}

}  // namespace ferrule::python
