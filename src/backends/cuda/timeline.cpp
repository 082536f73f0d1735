#include "backends/cuda/timeline.hpp"

#include <thread>

namespace ferrule::cuda {
namespace {

using device::Lane;
using device::Ticket;

bool has_happened(CUevent event) {
    const CUresult result = cuEventQuery(event);
    if (result != CUDA_ERROR_NOT_READY) check(result, "finish its work");
    return result == CUDA_SUCCESS;
}

class Stamp final : public device::Stamp {
public:
    Stamp(const Queue& queue, CUstream stream) : queue_(queue), event_(make_event(CU_EVENT_DEFAULT)) {
        check(cuEventRecord(event_.get(), stream), "start a timer");
    }
    Stamp(const Stamp&) = delete;
    Stamp& operator=(const Stamp&) = delete;
    ~Stamp() override {
        const Current current = queue_.enter();
        event_.reset();
    }

    bool reached() const override {
        const Current current = queue_.enter();
        return has_happened(event_.get());
    }

    double seconds_since(const device::Stamp& earlier) const override {
        const Current current = queue_.enter();
        float milliseconds = 0;
        check(cuEventElapsedTime(&milliseconds, static_cast<const Stamp&>(earlier).event_.get(), event_.get()),
              "read a timer");
        return milliseconds * 1e-3;
    }

private:
    const Queue& queue_;
    OwnedEvent event_;
};

class Pinned final : public device::Pinned {
public:
    Pinned(std::shared_ptr<Queue> queue, std::size_t bytes) : queue_(std::move(queue)) {
        const Current current = queue_->enter();
        check(cuMemHostAlloc(&data_, bytes, 0), "pin host memory");
    }
    Pinned(const Pinned&) = delete;
    Pinned& operator=(const Pinned&) = delete;
    ~Pinned() override {
        const Current current = queue_->enter();
        cuMemFreeHost(data_);
    }

    std::byte* data() const override { return static_cast<std::byte*>(data_); }

private:
    std::shared_ptr<Queue> queue_;
    void* data_ = nullptr;
};

}  // namespace

Marks::Marks(CUstream stream) : stream_(stream) {
    for (OwnedEvent& event : events_) event = make_event(CU_EVENT_DISABLE_TIMING);
}

std::uint64_t Marks::mark() {
    const std::scoped_lock lock(marking_);
    const std::uint64_t count = marked_ + 1;
    // Before an event is used again, learn that its point has been reached, and if possible that many more have.
    if (count > events_.size() && !has_reached(count - events_.size()) && !poll(count - (events_.size() / 2))) {
        poll(count - events_.size());
    }
    check(cuEventRecord(event(count), stream_), "record an event");
    return marked_ = count;
}

void Marks::note(std::uint64_t count) {
    std::uint64_t known = reached_;
    while (known < count && !reached_.compare_exchange_weak(known, count)) {
    }
}

bool Marks::poll(std::uint64_t count) {
    if (!has_reached(count) && has_happened(event(count))) note(count);
    return has_reached(count);
}

void Marks::wait(std::uint64_t count) {
    check(cuEventSynchronize(event(count)), "finish its work");
    note(count);
}

Timeline::Timeline(std::shared_ptr<Queue> queue) : queue_(std::move(queue)) {
    const Current current = queue_->enter();
    copy_streams_ = {make_stream(), make_stream()};
    lanes_ = {std::make_unique<Marks>(queue_->stream()), std::make_unique<Marks>(copy_streams_[0].get()),
              std::make_unique<Marks>(copy_streams_[1].get())};
}

Timeline::~Timeline() {
    const Current current = queue_->enter();
    lanes_ = {};
    copy_streams_ = {};
}

void Timeline::synchronize() {
    const Current current = queue_->enter();
    for (const auto& lane : lanes_) check(cuStreamSynchronize(lane->stream()), "finish its work");
}

Ticket Timeline::mark() {
    const Current current = queue_->enter();
    return {Lane::work, marks(Lane::work).mark()};
}

bool Timeline::wait(Ticket ticket, std::chrono::nanoseconds timeout) {
    using Clock = std::chrono::steady_clock;
    Marks& lane = marks(ticket.lane);
    if (lane.has_reached(ticket.count)) return true;
    const Current current = queue_->enter();
    if (timeout == device::forever) {
        lane.wait(ticket.count);
        return true;
    }
    // The driver has no wait with a timeout.
    const Clock::time_point deadline = Clock::now() + timeout;
    while (!lane.poll(ticket.count)) {
        if (Clock::now() >= deadline) return false;
        std::this_thread::sleep_for(std::chrono::microseconds(20));
    }
    return true;
}

void Timeline::order(Lane lane, Ticket after) {
    Marks& other = marks(after.lane);
    if (after.lane == lane || other.has_reached(after.count)) return;
    const Current current = queue_->enter();
    if (other.poll(after.count)) return;
    check(cuStreamWaitEvent(marks(lane).stream(), other.event(after.count), 0), "order two streams");
}

std::unique_ptr<device::Stamp> Timeline::stamp(Lane lane, Ticket after) {
    const Current current = queue_->enter();
    order(lane, after);
    return std::make_unique<Stamp>(*queue_, marks(lane).stream());
}

void Timeline::copy(const device::Binding& source, const device::Binding& target, std::size_t bytes) {
    const Current current = queue_->enter();
    check(cuMemcpyDtoDAsync(address_of(target), address_of(source), bytes, queue_->stream()), "copy a tensor");
}

void Timeline::clear(const device::Binding& target, std::size_t bytes) {
    const Current current = queue_->enter();
    check(cuMemsetD8Async(address_of(target), 0, bytes, queue_->stream()), "clear a tensor");
}

std::unique_ptr<device::Pinned> Timeline::pin(std::size_t bytes) {
    return std::make_unique<Pinned>(queue_, bytes);
}

std::shared_ptr<device::Buffer> Timeline::allocate_for_upload(std::size_t bytes) {
    return queue_->allocate(bytes, marks(Lane::upload).stream());
}

Ticket Timeline::upload(device::PinnedPlace source, const device::Binding& target, std::size_t bytes, Ticket after) {
    const Current current = queue_->enter();
    Marks& lane = marks(Lane::upload);
    order(Lane::upload, after);
    check(cuMemcpyHtoDAsync(address_of(target), source.block->data() + source.offset, bytes, lane.stream()),
          "upload a tensor");
    return {Lane::upload, lane.mark()};
}

Ticket Timeline::download(const device::Binding& source, device::PinnedPlace target, std::size_t bytes, Ticket after) {
    const Current current = queue_->enter();
    Marks& lane = marks(Lane::download);
    order(Lane::download, after);
    check(cuMemcpyDtoHAsync(target.block->data() + target.offset, address_of(source), bytes, lane.stream()),
          "download a tensor");
    return {Lane::download, lane.mark()};
}

}  // namespace ferrule::cuda
