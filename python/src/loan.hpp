#pragma once

#include <ferrule/cuda.hpp>

#include "common.hpp"

namespace ferrule::python {

/// The Python class `Tensor`.
struct PlacedTensor {
    Tensor value;
    /// The device that it was made on. DLPack has to name one place.
    std::optional<Device> device{};
};

/// The number of a CUDA device.
std::optional<int> cuda_ordinal(const std::optional<Device>& device);

/// PyTorch's current stream on a CUDA device, if PyTorch is in use. Unlike a stream that DLPack names, it is known to
/// stay alive. The default stream is `CU_STREAM_LEGACY`, as in DLPack.
std::optional<CUstream_st*> pytorch_stream(int ordinal);

/// Other libraries' arrays, as tensors for the length of one call. Their owners may change them as soon as the loan has
/// ended, so nothing has to be told of changes. It is used with the GIL held.
class Loan {
public:
    /// Without a device, only arrays on the host can be borrowed.
    explicit Loan(std::optional<Device> device = {}) : device_(std::move(device)) {}
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan();

    Tensor read(const Array& array) { return take(array, false); }
    std::vector<Tensor> read(const std::vector<Array>& arrays);
    Tensor write(const Array& array) { return take(array, true); }

    /// Does some work with the tensors, without the GIL, and ends the loan. That blocks until the device has done with
    /// them, except that for a tensor of PyTorch's on CUDA it is PyTorch's stream that waits.
    template <class Work>
    auto finish(const Work& work) {
        const nb::gil_scoped_release released;
        if constexpr (std::is_void_v<decltype(work())>) {
            work();
            end();
        } else {
            auto result = work();
            end();
            return result;
        }
    }

private:
    struct Elements;
    struct Entry {
        Tensor tensor;
        nb::object owner;
        std::uintptr_t begin;
        std::uintptr_t end;
        bool is_written;
        /// False if the device works on a copy.
        bool is_in_place;
        std::optional<CUstream_st*> stream;
    };

    Elements locate(nb::handle array) const;
    Tensor take(const Array& array, bool writing);
    void end();

    std::optional<Device> device_;
    std::vector<Entry> entries_;
    bool has_ended_ = false;
};

/// A tensor of its own with an array's elements, on the host or on a device.
Tensor copy_of(const Array& array, const std::optional<Device>& device = {});

}  // namespace ferrule::python
