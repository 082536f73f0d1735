#include <algorithm>
#include <array>

#include "backends/cuda/codegen/nvrtc.hpp"
#include "backends/cuda/embedder.hpp"
#include "backends/cuda/kernels.hpp"
#include "backends/cuda/replay.hpp"
#include "backends/cuda/timeline.hpp"
#include "base/system.hpp"
#include "device/module.hpp"

namespace ferrule::cuda {
namespace {

constexpr int oldest_architecture = 80;

int attribute(CUdevice device, CUdevice_attribute which) {
    int value = 0;
    check(cuDeviceGetAttribute(&value, which, device), "describe the device");
    return value;
}

CUdevice device_at(int ordinal) {
    CUdevice device = 0;
    check(cuDeviceGet(&device, ordinal), "find the device");
    return device;
}

std::string name_of(CUdevice device) {
    std::array<char, 256> name{};
    check(cuDeviceGetName(name.data(), name.size(), device), "describe the device");
    return name.data();
}

/// A device that NVRTC does not know yet gets the oldest code, which the driver translates. FERRULE_CUDA_PORTABLE asks
/// for the same on any device, so that one GPU can test the kernels of both generations.
Toolchain choose_toolchain(CUdevice device, const DiskCache& cache) {
    const int architecture = (10 * attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)) +
                             attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    require<DeviceError>(architecture >= oldest_architecture, "{} is sm_{}, and the CUDA back end needs sm_{} or later",
                         name_of(device), architecture, oldest_architecture);
    const bool portable = !knows_architecture(architecture) || environment_variable("FERRULE_CUDA_PORTABLE");
    return {portable ? oldest_architecture : architecture, portable, cache};
}

Chip describe_chip(CUdevice device, int architecture) {
    // Under tensor load, a chip sustains about nine tenths of its peak clock and of its peak bandwidth.
    constexpr double sustained = 0.9;
    const double bus_bytes = attribute(device, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH) / 8.0;
    return {architecture, attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
            attribute(device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
            sustained * 1e3 * attribute(device, CU_DEVICE_ATTRIBUTE_CLOCK_RATE),
            sustained * 2e3 * attribute(device, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE) * bus_bytes};
}

device::Traits describe(CUdevice device, const Chip& chip) {
    std::size_t memory = 0;
    int driver = 0;
    check(cuDeviceTotalMem(&memory, device), "describe the device");
    check(cuDriverGetVersion(&driver), "describe the driver");
    const std::string description = fmt::format("{}, sm_{}, {} GiB, CUDA {}.{}, {}", name_of(device), chip.architecture,
                                                memory >> 30U, driver / 1000, driver % 1000 / 10, nvrtc_version());
    return {description, description, {f16, bf16}, chip.memory_bytes_per_second, 2e-6};
}

class DriverBackend final : public Backend {
public:
    DriverBackend(CUdevice device, const device::BackendOptions& options, const Adoption& lent = {})
        : toolchain_(choose_toolchain(device, options.cache)),
          chip_(describe_chip(device, toolchain_.architecture)),
          traits_(describe(device, chip_)),
          queue_(std::make_shared<Queue>(device, options.meter, lent)),
          timeline_(queue_),
          embedder_(make_embedder(queue_, options.debug)) {}

    const device::Traits& traits() const override { return traits_; }
    std::shared_ptr<CUctx_st> context() const override { return queue_->context(); }
    CUstream stream() const override { return queue_->stream(); }
    const Chip& chip() const override { return chip_; }

    std::shared_ptr<device::Buffer> allocate(std::size_t bytes) override {
        return queue_->allocate(bytes, queue_->stream());
    }

    // The driver has taken its copy when the call returns only if the memory is pageable, and the source may be pinned.
    void upload(std::span<const std::byte> source, const device::Binding& target) override {
        thread_local std::vector<std::byte> pageable(std::size_t{64} << 10U);
        const bool is_small = source.size() <= pageable.size();
        if (is_small) std::copy_n(source.data(), source.size(), pageable.data());
        const Current current = queue_->enter();
        check(cuMemcpyHtoDAsync(address_of(target), is_small ? pageable.data() : source.data(), source.size(),
                                queue_->stream()),
              "upload a tensor");
        if (!is_small) queue_->synchronize();
    }

    void download(const device::Binding& source, std::span<std::byte> target) override {
        const Current current = queue_->enter();
        check(cuMemcpyDtoHAsync(target.data(), address_of(source), target.size(), queue_->stream()),
              "download a tensor");
        queue_->synchronize();
    }

    void synchronize() override { timeline_.synchronize(); }
    device::Timeline& timeline() override { return timeline_; }
    device::Embedder& embedder() override { return *embedder_; }

    std::shared_ptr<device::Executable> compile(const kernel::Kernel& kernel) override {
        return load_kernels(queue_, toolchain_, generate(kernel, chip_));
    }

    std::shared_ptr<device::Executable> compile(const kernel::Structured& kernel) override {
        return load_kernels(queue_, toolchain_, generate(kernel, chip_));
    }

    std::unique_ptr<device::Provider> make_provider() override {
        return make_template_provider(
            chip_, [this](const Sources& sources) { return load_kernels(queue_, toolchain_, sources); });
    }

    std::unique_ptr<device::Replay> record(std::vector<device::Step> steps) override {
        return make_replay(queue_, std::move(steps));
    }

private:
    Toolchain toolchain_;
    Chip chip_;
    device::Traits traits_;
    std::shared_ptr<Queue> queue_;
    Timeline timeline_;
    std::shared_ptr<device::Embedder> embedder_;
};

class Module final : public device::BackendModule {
public:
    std::vector<device::DeviceKind> enumerate() const override {
        int count = 0;
        check(cuInit(0), "start");
        check(cuDeviceGetCount(&count), "count its devices");
        require<DeviceError>(count > 0, "CUDA finds no device");
        std::vector<device::DeviceKind> kinds;
        for (int ordinal = 0; ordinal < count; ++ordinal) {
            const bool integrated = attribute(device_at(ordinal), CU_DEVICE_ATTRIBUTE_INTEGRATED) != 0;
            kinds.push_back(integrated ? device::DeviceKind::integrated_gpu : device::DeviceKind::discrete_gpu);
        }
        return kinds;
    }

    std::shared_ptr<device::Backend> open(int ordinal, const device::BackendOptions& options) const override {
        return std::make_shared<DriverBackend>(device_at(ordinal), options);
    }

    device::Adopted adopt(const void* adoption, const device::BackendOptions& options) const override {
        Adoption lent = *static_cast<const Adoption*>(adoption);
        check(cuInit(0), "start");
        if (lent.context == nullptr) check(cuCtxGetCurrent(&lent.context), "find the current context");
        require(lent.context != nullptr, "the adoption has no context, and this thread has no current one");
        const Current current(lent.context);
        CUdevice device = 0;
        check(cuCtxGetDevice(&device), "find the context's device");
        CUcontext owner = lent.context;
        if (lent.stream != nullptr) check(cuStreamGetCtx(lent.stream, &owner), "find the stream's context");
        require(owner == lent.context, "the adoption's stream belongs to another context");
        require(lent.stream != CU_STREAM_PER_THREAD, "the adoption's stream must be the same on every thread");
        int ordinal = 0;
        while (device_at(ordinal) != device) ++ordinal;
        return {ordinal, std::make_shared<DriverBackend>(device, options, lent)};
    }
};

}  // namespace
}  // namespace ferrule::cuda

const ferrule::device::BackendModule* ferrule_backend_module() {
    static const ferrule::cuda::Module module;
    return &module;
}
