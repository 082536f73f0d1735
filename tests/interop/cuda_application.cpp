#include <dlfcn.h>

#include "ferrule/cuda.hpp"
#include "interop/application.hpp"

namespace ferrule::test {
namespace {

/// The driver is looked up by name, so that the tests start on a machine without it.
void* driver() {
    static void* const library = dlopen("libcuda.so.1", RTLD_NOW);
    return library;
}

template <class... Arguments>
int attempt(const char* name, Arguments... arguments) {
    return reinterpret_cast<int (*)(Arguments...)>(dlsym(driver(), name))(arguments...);
}

template <class... Arguments>
void call(const char* name, Arguments... arguments) {
    if (const int error = attempt(name, arguments...))
        throw std::runtime_error(name + (" gave " + std::to_string(error)));
}

/// It has a context of its own, not the primary one, which is current only during its own calls.
class CudaApplication final : public Application {
public:
    CudaApplication(const DeviceOptions& options, bool vendor_libraries) {
        call("cuCtxCreate_v2", &context_, 0U, 0);
        call("cuStreamCreate", &stream_, 1U);
        call("cuCtxPopCurrent_v2", nullptr);
        device_ = cuda::adopt({.context = context_, .vendor_libraries = vendor_libraries}, options);
    }
    CudaApplication(const CudaApplication&) = delete;
    CudaApplication& operator=(const CudaApplication&) = delete;
    ~CudaApplication() override {
        device_.reset();
        EXPECT_EQ(attempt("cuCtxDestroy_v2", context_), 0);
    }

    const Device& device() const override { return *device_; }
    void* context() const override { return context_; }

    Memory allocate(std::size_t bytes) override {
        std::uint64_t address = 0;
        inside("cuMemAlloc_v2", &address, bytes + 1);
        inside("cuMemsetD8Async", address, filler, bytes, stream_);
        return cuda::range(address, bytes);
    }
    void write(const Memory& target, std::span<const std::byte> bytes) override {
        inside("cuMemcpyHtoDAsync_v2", target.start, bytes.data(), bytes.size(), stream_);
        wait();
    }
    std::vector<std::byte> read(const Memory& source) override {
        std::vector<std::byte> bytes(source.bytes);
        inside("cuMemcpyDtoHAsync_v2", bytes.data(), source.start, bytes.size(), stream_);
        wait();
        return bytes;
    }

    void submit(const std::function<void(void*)>& record) override {
        record(stream_);
        CUctx_st* current = context_;
        call("cuCtxGetCurrent", &current);
        EXPECT_NE(current, context_);
    }
    /// In the strictest mode of capture, any allocation or wait is an error.
    void repeat(int times, const std::function<void(void*)>& record) override {
        void* graph = nullptr;
        void* executable = nullptr;
        inside("cuStreamBeginCapture_v2", stream_, 0);
        record(stream_);
        inside("cuStreamEndCapture", stream_, &graph);
        inside("cuGraphInstantiateWithFlags", &executable, graph, 0ULL);
        for (; times > 0; --times) inside("cuGraphLaunch", executable, stream_);
        wait();
        inside("cuGraphExecDestroy", executable);
        inside("cuGraphDestroy", graph);
    }
    void wait() override { inside("cuStreamSynchronize", stream_); }

    void initialize(void* /*stream*/, Bindings& bindings) override { cuda::enqueue_initialize(stream_, bindings); }
    void reset(void* /*stream*/, Bindings& bindings) override { cuda::enqueue_reset(stream_, bindings); }
    void record(void* /*stream*/, Bindings& bindings, const Slice& slice) override {
        cuda::enqueue(stream_, bindings, slice);
    }

private:
    template <class... Arguments>
    void inside(const char* name, Arguments... arguments) {
        call("cuCtxPushCurrent_v2", context_);
        call(name, arguments...);
        call("cuCtxPopCurrent_v2", nullptr);
    }

    CUctx_st* context_ = nullptr;
    CUstream_st* stream_ = nullptr;
    std::optional<Device> device_;
};

}  // namespace

std::unique_ptr<Application> make_cuda_application(const DeviceOptions& options, bool vendor_libraries) {
    return is_usable("cuda:0") ? std::make_unique<CudaApplication>(options, vendor_libraries) : nullptr;
}

}  // namespace ferrule::test
