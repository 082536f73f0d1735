#include <bit>
#include <exception>

#include <nccl.h>

#include "backends/cuda/interface.hpp"
#include "device/collective.hpp"

namespace ferrule::cuda::nccl {
namespace {

void check(ncclResult_t result) {
    require<DeviceError>(result == ncclSuccess, "NCCL failed: {}; NCCL_DEBUG=WARN tells more",
                         ncclGetErrorString(result));
}

/// A rank that has failed must not wait for sums that the others may never take part in.
void leave(ncclComm_t communicator) {
    (std::uncaught_exceptions() > 0 ? ncclCommAbort : ncclCommDestroy)(communicator);
}

using Communicator = Owned<ncclComm_t, leave>;

class Collective final : public device::Collective {
public:
    Collective(const Backend& backend, Communicator communicator)
        : context_(backend.context()), stream_(backend.stream()), communicator_(std::move(communicator)) {}
    Collective(const Collective&) = delete;
    Collective& operator=(const Collective&) = delete;
    ~Collective() override {
        const Current current(context_.get());
        communicator_.reset();
    }

    void sum(const NativeBuffer& numbers, DType dtype, std::size_t count) override {
        const Current current(context_.get());
        ncclResult_t earlier = ncclSuccess;
        check(ncclCommGetAsyncError(communicator_.get(), &earlier));
        check(earlier);
        void* const data = std::bit_cast<void*>(numbers.address);
        check(ncclAllReduce(data, data, count, dtype == f64 ? ncclFloat64 : ncclFloat32, ncclSum, communicator_.get(),
                            stream_));
    }

private:
    std::shared_ptr<CUctx_st> context_;
    CUstream stream_;
    Communicator communicator_;
};

class Module final : public device::CollectiveModule {
public:
    device::Invitation invite() const override {
        ncclUniqueId id{};
        check(ncclGetUniqueId(&id));
        return std::bit_cast<device::Invitation>(id);
    }

    std::unique_ptr<device::Collective> join(device::Backend& device, const device::Invitation& invitation, int rank,
                                             int size) const override {
        const auto& backend = static_cast<const Backend&>(device);
        const Current current(backend.context().get());
        ncclComm_t communicator = nullptr;
        const ncclResult_t result =
            ncclCommInitRank(&communicator, size, std::bit_cast<ncclUniqueId>(invitation), rank);
        if (result == ncclInvalidUsage) return nullptr;
        check(result);
        return std::make_unique<Collective>(backend, Communicator(communicator));
    }
};

}  // namespace
}  // namespace ferrule::cuda::nccl

const ferrule::device::CollectiveModule* ferrule_collective_module() {
    static const ferrule::cuda::nccl::Module module;
    return &module;
}
