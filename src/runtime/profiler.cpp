#include "runtime/profiler.hpp"

#include <array>
#include <utility>

#include "base/error.hpp"

namespace ferrule {
namespace {

const Label*& innermost_label() {
    thread_local const Label* label = nullptr;
    return label;
}

}  // namespace

Label::Label(const std::string& name)
    : outer_(innermost_label()), name_(outer_ != nullptr ? outer_->name_ + "/" + name : name) {
    innermost_label() = this;
}

Label::~Label() {
    innermost_label() = outer_;
}

namespace runtime {

void Profiler::launch(device::Replay& replay, std::span<const device::Binding> bindings) {
    const Label* label = innermost_label();
    if (label == nullptr && !tracing_) {
        const std::shared_lock beside(submitting_);
        replay.launch(bindings);
        return;
    }
    const std::unique_lock alone(submitting_);
    Interval interval = begin(label != nullptr ? label->name() : "call", device::Lane::work, {});
    for (; label != nullptr; label = label->outer_) interval.labels.push_back(label->name());
    replay.launch(bindings);
    end(std::move(interval));
}

Profiler::Interval Profiler::begin(std::string name, device::Lane lane, device::Ticket after) {
    return {std::move(name), lane, Clock::now(), timeline_.stamp(lane, after)};
}

void Profiler::end(Interval interval) {
    interval.end = timeline_.stamp(interval.lane, {});
    const std::scoped_lock lock(mutex_);
    if (origin_ && interval.submitted >= host_origin_) {
        using Microseconds = std::chrono::duration<double, std::micro>;
        trace_.push_back({"host", interval.name, Microseconds(interval.submitted - host_origin_).count(),
                          Microseconds(Clock::now() - interval.submitted).count()});
    }
    running_.push_back(std::move(interval));
    collect();
}

void Profiler::collect() {
    while (!running_.empty() && running_.front().end->reached()) {
        // It leaves the list first, so that a failure below cannot count it twice.
        const Interval interval = std::move(running_.front());
        running_.pop_front();
        const double seconds = interval.end->seconds_since(*interval.begin);
        for (const std::string& label : interval.labels) {
            LabelTime& total = labels_[label];
            ++total.launches;
            total.milliseconds += seconds * 1e3;
        }
        if (origin_ && interval.submitted >= host_origin_) add_to_trace(interval, seconds);
    }
}

void Profiler::add_to_trace(const Interval& interval, double seconds) {
    constexpr std::array tracks{"work", "uploads", "downloads"};
    TraceSpan span{tracks.at(static_cast<std::size_t>(interval.lane)), interval.name,
                   interval.begin->seconds_since(*origin_) * 1e6, seconds * 1e6};
    if (interval.bytes > 0) span.details["bytes"] = std::to_string(interval.bytes);
    trace_.push_back(std::move(span));
}

std::map<std::string, LabelTime, std::less<>> Profiler::labels() {
    const std::scoped_lock lock(mutex_);
    collect();
    return labels_;
}

void Profiler::start_trace(device::Backend& backend) {
    const std::unique_lock alone(submitting_);
    require(!tracing_, "a trace has already been started on this device");
    backend.synchronize();
    std::unique_ptr<device::Stamp> origin = timeline_.stamp(device::Lane::work, {});
    backend.synchronize();
    const std::scoped_lock lock(mutex_);
    origin_ = std::move(origin);
    host_origin_ = Clock::now();
    tracing_ = true;
}

Trace Profiler::stop_trace(device::Backend& backend) {
    const std::unique_lock alone(submitting_);
    require(tracing_, "no trace has been started on this device");
    backend.synchronize();
    const std::scoped_lock lock(mutex_);
    collect();
    tracing_ = false;
    origin_.reset();
    return std::exchange(trace_, {});
}

}  // namespace runtime
}  // namespace ferrule
