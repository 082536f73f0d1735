#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "device/backend.hpp"
#include "ferrule/bindings.hpp"
#include "ferrule/native.hpp"

// What a back end does to run steps on the application's memory, in its command buffer, stream or thread.

namespace ferrule::device {

/// What one binding of a plan stands for: a place in a buffer, or else the area of an image that holds the tensor.
struct Site {
    NativeBuffer place{};
    void* image = nullptr;
    Memory::Area area{};
};

struct Copy {
    NativeBuffer from;
    NativeBuffer to;
    /// More than 0.
    std::size_t bytes = 0;
};

/// A run of the parts of one step.
struct Parts {
    std::int64_t first = 0;
    std::int64_t end = 0;

    bool empty() const { return first >= end; }
};

/// What a slice has of a step of `count` parts. Slices that meet share no part and leave none out.
inline Parts parts_in(const Slice& slice, std::size_t step, std::int64_t count) {
    const auto part_at = [&](double position) {
        return std::llround(std::clamp(position - static_cast<double>(step), 0.0, 1.0) * static_cast<double>(count));
    };
    return {part_at(slice.begin), part_at(slice.end)};
}

/// Work in three stages, each of which may be empty, and waits for the one before it and for earlier batches.
struct Batch {
    /// Written to `words_place`.
    std::span<const std::int32_t> words{};
    NativeBuffer words_place{};
    /// The steps, on one site for each binding.
    Slice slice{0, 0};
    std::span<const Site> sites{};
    std::span<const Copy> copies{};
};

/// Steps that are ready for any sites. One thread at a time uses it, and it outlives the work that it has recorded.
class Recorder {
public:
    virtual ~Recorder() = default;

    /// It allocates and waits for nothing, and keeps nothing of the batch.
    virtual void record(void* stream, const Batch& batch) = 0;
};

/// What a back end's own kernels need of the ranges of inputs and outputs.
struct RangeRules {
    detail::Api api{};
    std::size_t alignment = 1;
    /// They may read this far past the last element, and on to a multiple of `alignment`.
    std::size_t overrun_bytes = 0;
};

/// A binding that is an image, whose tensor is dense, and of `height` x `width` x 4.
struct ImageBinding {
    std::size_t binding = 0;
    std::int64_t height = 0;
    std::int64_t width = 0;
};

/// What a device whose own queue is one stream among the application's can share with those.
class Streams {
public:
    virtual ~Streams() = default;

    virtual void* own() const = 0;
    /// Makes what is put into `later` from now on wait for what is in `earlier`. Does not block.
    virtual void order(void* earlier, void* later) = 0;
    /// Blocks until the application's streams are idle too.
    virtual void synchronize_all() = 0;
    /// A buffer at an aligned address of the application's, which it does not free.
    virtual std::shared_ptr<Buffer> borrow(std::uint64_t address) = 0;
};

/// Any thread may call any method.
class Embedder {
public:
    virtual ~Embedder() = default;

    virtual RangeRules rules() const = 0;
    /// Into how many parts of like cost slices can cut a step.
    virtual std::int64_t count_parts(const Executable& executable) const = 0;
    /// Allocates nothing, unless it throws InvalidArgument because the device cannot use the memory in that way.
    virtual Site locate(const Memory& memory, bool written) const = 0;
    /// May compile. Throws InvalidArgument if the device was not opened for this.
    virtual std::unique_ptr<Recorder> make_recorder(std::vector<Step> steps, std::span<const ImageBinding> images) = 0;
    /// Gives the memory of freed buffers back to the system. May block.
    virtual void trim() = 0;
    virtual Streams* streams() { return nullptr; }
};

}  // namespace ferrule::device
