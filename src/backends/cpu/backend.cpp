#include <algorithm>

#include <fmt/core.h>

#include "backends/cpu/contraction/kernels.hpp"
#include "backends/cpu/contraction/provider.hpp"
#include "backends/cpu/embedder.hpp"
#include "backends/cpu/executable.hpp"
#include "backends/cpu/replay.hpp"
#include "backends/cpu/strips/compile.hpp"
#include "backends/cpu/strips/loops.hpp"
#include "backends/cpu/strips/structured.hpp"
#include "backends/cpu/timeline.hpp"
#include "device/module.hpp"

namespace ferrule::cpu {
namespace {

device::Traits traits_for(int threads) {
    const std::string description = fmt::format("{} thread{}, {}{}", threads, threads == 1 ? "" : "s",
                                                instruction_set(), multiplies_bf16() ? " with bf16" : "");
    return {.description = description,
            .identity = description,
            .fast_halves = {},
            // A few cores are enough to fill the way to memory.
            .bytes_per_second = 1.5e10 * std::min(threads, 6),
            .launch_seconds = 2e-6,
            .plain_operations_per_byte = 0.1};
}

class HostBackend final : public Backend {
public:
    HostBackend(const device::BackendOptions& options, bool is_real_time)
        : threads_(is_real_time ? 1 : options.threads),
          traits_(traits_for(threads_)),
          queue_(std::make_shared<Queue>(threads_)),
          timeline_(make_timeline(queue_)),
          meter_(options.meter),
          embedder_(make_embedder(pool_, is_real_time)) {}

    int threads() const override { return threads_; }
    double operations_per_second() const override { return 4.0 * vector_lanes() * cycles_per_second * threads_; }
    const device::Traits& traits() const override { return traits_; }

    std::shared_ptr<device::Buffer> allocate(std::size_t bytes) override {
        return meter_->charge(pool_->allocate(bytes), bytes);
    }

    void upload(std::span<const std::byte> source, const device::Binding& target) override {
        synchronize();
        std::copy_n(source.data(), source.size(), address_of(target));
    }

    void download(const device::Binding& source, std::span<std::byte> target) override {
        synchronize();
        std::copy_n(address_of(source), target.size(), target.begin());
    }

    void synchronize() override { queue_->wait(queue_->submitted(), device::forever); }
    device::Timeline& timeline() override { return *timeline_; }
    device::Embedder& embedder() override { return *embedder_; }

    std::shared_ptr<device::Executable> compile(const kernel::Kernel& kernel) override {
        return compile_kernel(kernel);
    }

    std::shared_ptr<device::Executable> compile(const kernel::Structured& kernel) override {
        return compile_structured(kernel);
    }

    std::unique_ptr<device::Provider> make_provider() override { return make_contraction_provider(threads_); }

    std::unique_ptr<device::Replay> record(std::vector<device::Step> steps) override {
        return make_replay(queue_, std::move(steps));
    }

private:
    int threads_;
    device::Traits traits_;
    std::shared_ptr<Queue> queue_;
    std::unique_ptr<device::Timeline> timeline_;
    std::shared_ptr<device::Meter> meter_;
    std::shared_ptr<Pool> pool_ = std::make_shared<Pool>();
    std::shared_ptr<device::Embedder> embedder_;
};

class Module final : public device::BackendModule {
public:
    std::vector<device::DeviceKind> enumerate() const override { return {device::DeviceKind::cpu}; }

    std::shared_ptr<device::Backend> open(int /*ordinal*/, const device::BackendOptions& options) const override {
        return std::make_shared<HostBackend>(options, false);
    }

    device::Adopted adopt(const void* /*adoption*/, const device::BackendOptions& options) const override {
        return {0, std::make_shared<HostBackend>(options, true)};
    }
};

}  // namespace
}  // namespace ferrule::cpu

const ferrule::device::BackendModule* ferrule_backend_module() {
    static const ferrule::cpu::Module module;
    return &module;
}
