#include <algorithm>
#include <chrono>
#include <mutex>

#include <fmt/core.h>

#include "backends/cpu/contraction/provider.hpp"
#include "backends/cpu/executable.hpp"
#include "backends/cpu/strips/compile.hpp"
#include "backends/cpu/strips/loops.hpp"
#include "device/module.hpp"

namespace ferrule::cpu {
namespace {

/// The device's queue is a lock: whoever holds it does the work at once, so nothing is ever pending.
struct Queue {
    explicit Queue(int threads) : team(threads) {}

    std::mutex mutex;
    Team team;
};

const Executable& executable_of(const device::Step& step) {
    return static_cast<const Executable&>(*step.executable);
}

class Replay final : public device::Replay {
public:
    Replay(std::shared_ptr<Queue> queue, std::vector<device::Step> steps)
        : queue_(std::move(queue)), steps_(std::move(steps)) {
        const std::scoped_lock lock(queue_->mutex);
        for (const device::Step& step : steps_) {
            queue_->team.reserve(executable_of(step).scratch_bytes());
            buffers_.resize(std::max(buffers_.size(), step.arguments.size()));
            const bool uses_team = executable_of(step).uses_team();
            if (stretches_.empty() || stretches_.back().gathers != uses_team)
                stretches_.push_back({{&step, &step}, uses_team});
            std::span<const device::Step>& last = stretches_.back().steps;
            last = {last.data(), last.size() + 1};
        }
    }

    void launch(std::span<const device::Binding> bindings) override {
        const std::scoped_lock lock(queue_->mutex);
        run(bindings);
    }

    std::vector<double> time(std::span<const device::Binding> bindings, int runs) override {
        using Clock = std::chrono::steady_clock;
        const std::scoped_lock lock(queue_->mutex);
        std::vector<double> seconds(runs);
        for (double& taken : seconds) {
            const Clock::time_point start = Clock::now();
            run(bindings);
            taken = std::chrono::duration<double>(Clock::now() - start).count();
        }
        return seconds;
    }

private:
    /// Neighbouring steps that are threaded in the same way.
    struct Stretch {
        std::span<const device::Step> steps;
        /// Turns false once the steps prove too small to share, so that they wake no thread again.
        bool gathers;
    };

    void run(std::span<const device::Binding> bindings) {
        for (Stretch& stretch : stretches_) {
            const auto lead = [&] { run(stretch.steps, bindings); };
            if (stretch.gathers) {
                stretch.gathers = queue_->team.gather(std::cref(lead));
            } else {
                lead();
            }
        }
    }

    void run(std::span<const device::Step> steps, std::span<const device::Binding> bindings) {
        const auto locate = [&](const device::Range& range) {
            return range.bytes == 0 ? nullptr : address_of(bindings[range.binding]) + range.offset;
        };
        for (const device::Step& step : steps) {
            std::ranges::transform(step.arguments, buffers_.begin(), locate);
            const std::span buffers(buffers_.data(), step.arguments.size());
            executable_of(step).run({buffers, locate(step.workspace), queue_->team});
        }
    }

    std::shared_ptr<Queue> queue_;
    std::vector<device::Step> steps_;
    std::vector<Stretch> stretches_;
    std::vector<std::byte*> buffers_;
};

device::Traits traits_for(int threads) {
    const std::string description = fmt::format("{} thread{}, {}", threads, threads == 1 ? "" : "s", instruction_set());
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
    explicit HostBackend(int threads)
        : threads_(threads), traits_(traits_for(threads)), queue_(std::make_shared<Queue>(threads)) {}

    int threads() const override { return threads_; }
    double operations_per_second() const override { return 4.0 * vector_lanes() * cycles_per_second * threads_; }
    const device::Traits& traits() const override { return traits_; }

    std::shared_ptr<device::Buffer> allocate(std::size_t bytes) override { return pool_->allocate(bytes); }

    void upload(std::span<const std::byte> source, const device::Binding& target) override {
        const std::scoped_lock lock(queue_->mutex);
        std::ranges::copy(source, address_of(target));
    }

    void download(const device::Binding& source, std::span<std::byte> target) override {
        const std::scoped_lock lock(queue_->mutex);
        std::copy_n(address_of(source), target.size(), target.begin());
    }

    void synchronize() override { const std::scoped_lock lock(queue_->mutex); }

    std::shared_ptr<device::Executable> compile(const kernel::Kernel& kernel) override {
        if (kernel.has(kernel::Instruction::Kind::scan)) return compile_scan(kernel);
        return kernel.has(kernel::Instruction::Kind::reduce) ? compile_reduction(kernel) : compile_map(kernel);
    }

    std::unique_ptr<device::Provider> make_provider() override { return make_contraction_provider(threads_); }

    std::unique_ptr<device::Replay> record(std::vector<device::Step> steps) override {
        return std::make_unique<Replay>(queue_, std::move(steps));
    }

private:
    int threads_;
    device::Traits traits_;
    std::shared_ptr<Queue> queue_;
    std::shared_ptr<Pool> pool_ = std::make_shared<Pool>();
};

class Module final : public device::BackendModule {
public:
    std::vector<device::DeviceKind> enumerate() const override { return {device::DeviceKind::cpu}; }

    std::shared_ptr<device::Backend> open(int /*ordinal*/, const device::BackendOptions& options) const override {
        return std::make_shared<HostBackend>(options.threads);
    }
};

}  // namespace
}  // namespace ferrule::cpu

const ferrule::device::BackendModule* ferrule_backend_module() {
    static const ferrule::cpu::Module module;
    return &module;
}
