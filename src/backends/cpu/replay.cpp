#include "backends/cpu/replay.hpp"

#include <algorithm>

#include "backends/cpu/executable.hpp"
#include "backends/cpu/openmp.hpp"

namespace ferrule::cpu {
namespace {

using Bindings = std::span<const device::Binding>;
using Clock = std::chrono::steady_clock;

class Steps final : public Task {
public:
    explicit Steps(std::vector<device::Step> steps) : steps_(std::move(steps)) {
        for (const device::Step& step : steps_) {
            scratch_bytes_ = std::max(scratch_bytes_, executable_of(step).scratch_bytes());
            buffers_.resize(std::max(buffers_.size(), step.arguments.size()));
            const bool uses_team = executable_of(step).uses_team();
            calls_openmp_ |= !uses_team;
            if (stretches_.empty() || stretches_.back().gathers != uses_team)
                stretches_.push_back({{&step, &step}, uses_team});
            std::span<const device::Step>& last = stretches_.back().steps;
            last = {last.data(), last.size() + 1};
        }
    }

    std::size_t scratch_bytes() const { return scratch_bytes_; }
    /// True once a run has been quick, unless a step counts on threads that OpenMP would not give a caller who is
    /// inside a parallel region. Any thread may ask.
    bool suits_caller() const { return small_ && !(calls_openmp_ && omp_in_parallel() != 0); }

    void run(Bindings bindings, Team& team) override {
        const Clock::time_point start = Clock::now();
        for (Stretch& stretch : stretches_) {
            const auto lead = [&] { run_stretch(stretch.steps, bindings, team); };
            if (stretch.gathers) {
                stretch.gathers = team.gather(std::cref(lead));
            } else {
                lead();
            }
        }
        if (!small_ && Clock::now() - start < Queue::small_task) small_ = true;
    }

private:
    /// Neighbouring steps that are threaded in the same way.
    struct Stretch {
        std::span<const device::Step> steps;
        /// Turns false once the steps prove too small to share, so that they wake no thread again.
        bool gathers;
    };

    void run_stretch(std::span<const device::Step> steps, Bindings bindings, Team& team) {
        const auto locate = [&](const device::Range& range) {
            return range.bytes == 0 ? nullptr : address_of(bindings[range.binding]) + range.offset;
        };
        for (const device::Step& step : steps) {
            std::ranges::transform(step.arguments, buffers_.begin(), locate);
            const std::span buffers(buffers_.data(), step.arguments.size());
            executable_of(step).run({buffers, locate(step.workspace), team});
        }
    }

    std::vector<device::Step> steps_;
    std::vector<Stretch> stretches_;
    std::vector<std::byte*> buffers_;
    std::size_t scratch_bytes_ = 0;
    bool calls_openmp_ = false;
    std::atomic<bool> small_ = false;
};

class Replay final : public device::Replay {
public:
    Replay(std::shared_ptr<Queue> queue, std::vector<device::Step> steps)
        : queue_(std::move(queue)), steps_(std::make_shared<Steps>(std::move(steps))) {
        queue_->call([&](Team& team) { team.reserve(steps_->scratch_bytes()); });
    }

    void launch(Bindings bindings) override { queue_->submit(steps_, bindings, steps_->suits_caller()); }

    std::vector<double> time(Bindings bindings, int runs) override {
        std::vector<double> seconds(runs);
        queue_->call([&](Team& team) {
            for (double& taken : seconds) {
                const Clock::time_point start = Clock::now();
                steps_->run(bindings, team);
                taken = std::chrono::duration<double>(Clock::now() - start).count();
            }
        });
        return seconds;
    }

private:
    std::shared_ptr<Queue> queue_;
    std::shared_ptr<Steps> steps_;
};

}  // namespace

std::unique_ptr<device::Replay> make_replay(std::shared_ptr<Queue> queue, std::vector<device::Step> steps) {
    return std::make_unique<Replay>(std::move(queue), std::move(steps));
}

}  // namespace ferrule::cpu
