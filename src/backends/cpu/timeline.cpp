#include "backends/cpu/timeline.hpp"

#include <cstring>

#include "backends/cpu/executable.hpp"

namespace ferrule::cpu {
namespace {

using Bindings = std::span<const device::Binding>;
using Clock = std::chrono::steady_clock;

static_assert(overrun_bytes <= device::host_padding);

/// What one core moves in the time of a small task.
constexpr std::size_t small_bytes = std::size_t{2} << 20U;

class BorrowedBuffer final : public HostBuffer {
public:
    explicit BorrowedBuffer(std::shared_ptr<std::byte> memory) : HostBuffer(memory.get()), memory_(std::move(memory)) {}

private:
    std::shared_ptr<std::byte> memory_;
};

class Stamp final : public device::Stamp {
public:
    explicit Stamp(Queue& queue)
        : queue_(queue),
          number_(queue.submit([time = time_](Bindings /*bindings*/, Team& /*team*/) { *time = Clock::now(); }, {},
                               true)) {}

    bool reached() const override { return queue_.wait(number_, {}); }
    double seconds_since(const device::Stamp& earlier) const override {
        return std::chrono::duration<double>(*time_ - *static_cast<const Stamp&>(earlier).time_).count();
    }

private:
    Queue& queue_;
    std::shared_ptr<Clock::time_point> time_ = std::make_shared<Clock::time_point>();
    std::uint64_t number_;
};

class Timeline final : public device::Timeline, public device::SharedMemory {
public:
    explicit Timeline(std::shared_ptr<Queue> queue) : queue_(std::move(queue)) {}

    device::Ticket mark() override { return {device::Lane::work, queue_->submitted()}; }
    bool wait(device::Ticket ticket, std::chrono::nanoseconds timeout) override {
        return ticket.count == 0 || queue_->wait(ticket.count, timeout);
    }
    // There is only one lane.
    void order_after(device::Ticket /*ticket*/) override {}
    std::unique_ptr<device::Stamp> stamp(device::Lane /*lane*/, device::Ticket /*after*/) override {
        return std::make_unique<Stamp>(*queue_);
    }

    void copy(const device::Binding& source, const device::Binding& target, std::size_t bytes) override {
        const auto move = [bytes](Bindings ends, Team& /*team*/) {
            std::memcpy(address_of(ends[1]), address_of(ends[0]), bytes);
        };
        queue_->submit(move, std::array{source, target}, bytes <= small_bytes);
    }
    void clear(const device::Binding& target, std::size_t bytes) override {
        const auto fill = [bytes](Bindings targets, Team& /*team*/) { std::memset(address_of(targets[0]), 0, bytes); };
        queue_->submit(fill, {&target, 1}, bytes <= small_bytes);
    }

    NativeBuffer native(const device::Binding& binding) override {
        return {reinterpret_cast<std::uintptr_t>(address_of(binding))};
    }
    NativeEvent native(device::Ticket /*ticket*/) override { return {}; }

    SharedMemory* shared_memory() override { return this; }
    std::shared_ptr<device::Buffer> borrow(std::shared_ptr<std::byte> memory) override {
        return std::make_shared<BorrowedBuffer>(std::move(memory));
    }
    std::byte* data(const device::Binding& binding) override { return address_of(binding); }

private:
    std::shared_ptr<Queue> queue_;
};

}  // namespace

std::unique_ptr<device::Timeline> make_timeline(std::shared_ptr<Queue> queue) {
    return std::make_unique<Timeline>(std::move(queue));
}

}  // namespace ferrule::cpu
