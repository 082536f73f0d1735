#include "backends/cuda/queue.hpp"

#include <algorithm>
#include <limits>

#include "base/math.hpp"

namespace ferrule::cuda {
namespace {

struct Place : device::Buffer {
    CUdeviceptr address = 0;
};

class Buffer final : public Place {
public:
    Buffer(std::shared_ptr<Queue> queue, CUmemoryPool pool, std::size_t bytes, CUstream first_user)
        : queue_(std::move(queue)) {
        const Current current = queue_->enter();
        // NVIDIA's compiler widens an aligned load to up to 16 bytes, even where the last of them are not asked for.
        const std::size_t padded = round_up(std::max<std::size_t>(bytes, 1), 16);
        const CUresult result = cuMemAllocFromPoolAsync(&address, padded, pool, first_user);
        if (result != CUDA_SUCCESS) check(result, fmt::format("allocate {} bytes", bytes));
    }
    Buffer(const Buffer&) = delete;
    Buffer& operator=(const Buffer&) = delete;
    ~Buffer() override {
        const Current current = queue_->enter();
        cuMemFreeAsync(address, queue_->stream());
    }

private:
    std::shared_ptr<Queue> queue_;
};

std::shared_ptr<CUctx_st> retain_context(CUdevice device) {
    CUcontext context = nullptr;
    check(cuDevicePrimaryCtxRetain(&context, device), "open the device");
    return {context, [device](CUcontext /*context*/) { cuDevicePrimaryCtxRelease(device); }};
}

}  // namespace

OwnedStream make_stream() {
    CUstream stream = nullptr;
    check(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING), "create a stream");
    return OwnedStream(stream);
}

OwnedEvent make_event(CUevent_flags flags) {
    CUevent event = nullptr;
    check(cuEventCreate(&event, flags), "create an event");
    return OwnedEvent(event);
}

Queue::Queue(CUdevice device, std::shared_ptr<device::Meter> meter, const Adoption& lent)
    : context_(lent.context != nullptr ? std::shared_ptr<CUctx_st>(lent.context, [](CUcontext /*context*/) {})
                                       : retain_context(device)),
      meter_(std::move(meter)),
      stream_(lent.stream) {
    const Current current = enter();
    if (stream_ == nullptr) {
        own_stream_ = make_stream();
        stream_ = own_stream_.get();
    }
    // A pool of our own, because the default pool's settings are the application's.
    CUmemPoolProps properties{};
    properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, device};
    CUmemoryPool pool = nullptr;
    check(cuMemPoolCreate(&pool, &properties), "create a memory pool");
    pool_.reset(pool);
    cuuint64_t keep_all = std::numeric_limits<cuuint64_t>::max();
    check(cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &keep_all), "set up a memory pool");
}

Queue::~Queue() {
    const Current current = enter();
    cuStreamSynchronize(stream());
    pool_.reset();
    own_stream_.reset();
}

std::shared_ptr<device::Buffer> Queue::allocate(std::size_t bytes, CUstream first_user) {
    return meter_->charge(std::make_shared<Buffer>(shared_from_this(), pool_.get(), bytes, first_user), bytes);
}

void Queue::synchronize() const {
    const Current current = enter();
    check(cuStreamSynchronize(stream()), "finish its work");
}

void Queue::trim() const {
    synchronize();
    const Current current = enter();
    check(cuMemPoolTrimTo(pool_.get(), 0), "free memory");
}

std::shared_ptr<device::Buffer> borrowed_buffer(CUdeviceptr address) {
    auto place = std::make_shared<Place>();
    place->address = address;
    return place;
}

CUdeviceptr address_of(const device::Binding& binding) {
    return binding.buffer ? static_cast<const Place&>(*binding.buffer).address + binding.offset : 0;
}

}  // namespace ferrule::cuda
