#pragma once

#include <atomic>
#include <chrono>
#include <list>
#include <mutex>
#include <shared_mutex>

#include "device/timeline.hpp"
#include "ferrule/statistics.hpp"

namespace ferrule::runtime {

/// Times a device's launches for labels and traces, and its transfers for traces. Any thread may use it.
class Profiler {
public:
    explicit Profiler(device::Timeline& timeline) : timeline_(timeline) {}

    void launch(device::Replay& replay, std::span<const device::Binding> bindings);

    /// `start()` puts one copy into a lane, to begin no sooner than `after`. It must note the copy's ticket itself,
    /// since this may still throw afterwards.
    template <class Start>
    void transfer(const char* name, device::Lane lane, device::Ticket after, std::size_t bytes, Start start) {
        if (!tracing_) {
            start();
            return;
        }
        const std::unique_lock alone(submitting_);
        Interval interval = begin(name, lane, after);
        interval.bytes = bytes;
        start();
        end(std::move(interval));
    }

    std::map<std::string, LabelTime, std::less<>> labels();
    /// Both block until the device is idle.
    void start_trace(device::Backend& backend);
    Trace stop_trace(device::Backend& backend);

private:
    using Clock = std::chrono::steady_clock;

    struct Interval {
        std::string name;
        device::Lane lane;
        Clock::time_point submitted;
        std::unique_ptr<device::Stamp> begin;
        std::unique_ptr<device::Stamp> end{};
        /// The labels that it counts for.
        std::vector<std::string> labels{};
        std::size_t bytes = 0;
    };

    Interval begin(std::string name, device::Lane lane, device::Ticket after);
    void end(Interval interval);
    void collect();
    void add_to_trace(const Interval& interval, double seconds);

    device::Timeline& timeline_;
    /// Shared by launches that are not timed, so that none gets between the stamps of one that is.
    std::shared_mutex submitting_;
    std::atomic<bool> tracing_;

    std::mutex mutex_;
    std::list<Interval> running_;
    std::map<std::string, LabelTime, std::less<>> labels_;
    /// The start of the trace by each clock.
    std::unique_ptr<device::Stamp> origin_;
    Clock::time_point host_origin_;
    Trace trace_;
};

}  // namespace ferrule::runtime
