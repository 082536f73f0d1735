#include <bit>

#include "base/error.hpp"
#include "base/math.hpp"
#include "device/embedder.hpp"
#include "ferrule/bindings.hpp"
#include "ferrule/cpu.hpp"
#include "ferrule/cuda.hpp"
#include "runtime/storage.hpp"
#include "runtime/view.hpp"

namespace ferrule {
namespace {

static_assert(cpu::spare_bytes == device::host_padding);

device::Streams& streams_of(const Device& device) {
    device::Streams* const streams = runtime::DeviceState::of(device)->backend().embedder().streams();
    require(streams != nullptr, "the device {} has no CUDA streams", device.id());
    return *streams;
}

}  // namespace

Tensor borrow(const Device& device, const Memory& memory, DType dtype, Shape shape) {
    const std::shared_ptr<runtime::DeviceState>& state = runtime::DeviceState::of(device);
    device::SharedMemory* const shared = state->timeline().shared_memory();
    const device::RangeRules rules = state->backend().embedder().rules();
    require<Unsupported>(rules.api != detail::Api::vulkan, "a tensor cannot borrow Vulkan memory; bind a plan to it");
    require(memory.kind == (shared != nullptr ? Memory::Kind::host : Memory::Kind::cuda),
            "the memory is for another kind of device than {}", device.id());
    const std::size_t bytes = runtime::byte_count(dtype, shape);
    if (bytes == 0) return Tensor::zeros(dtype, std::move(shape));
    const std::size_t width = size_of(dtype);
    require(memory.start != 0 && memory.start % width == 0, "memory for {} must start at a multiple of {} bytes",
            to_string(dtype), width);

    // A GPU's buffers start at a multiple of the alignment, so the tensor is a view that starts further on.
    const std::size_t lead = shared != nullptr ? 0 : memory.start % device::alignment;
    const std::size_t needed = round_up(lead + bytes + rules.overrun_bytes, rules.alignment) - lead;
    require(memory.bytes >= needed, "the memory has {} bytes, but needs {}", memory.bytes, needed);
    auto buffer = shared != nullptr ? shared->borrow({std::shared_ptr<void>(), std::bit_cast<std::byte*>(memory.start)})
                                    : streams_of(device).borrow(memory.start - lead);
    const auto count = static_cast<std::int64_t>((lead + bytes) / width);
    auto storage = std::make_shared<runtime::Storage>(lead + bytes, state, std::move(buffer));
    return runtime::TensorAccess::make(std::move(storage), dtype, {count})
        .slice(0, static_cast<std::int64_t>(lead / width), count)
        .reshape(std::move(shape));
}

CUstream_st* cuda::stream_of(const Device& device) {
    return static_cast<CUstream_st*>(streams_of(device).own());
}

void cuda::order_streams(const Device& device, CUstream_st* earlier, CUstream_st* later) {
    streams_of(device).order(earlier, later);
}

void cuda::synchronize_context(const Device& device) {
    streams_of(device).synchronize_all();
}

}  // namespace ferrule
