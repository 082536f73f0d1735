#include "faults/faulty_device.hpp"

#include "base/error.hpp"
#include "device/timeline.hpp"
#include "runtime/device_state.hpp"

namespace ferrule::test {
namespace {

using device::Binding;
using device::Buffer;
using device::Ticket;

class Tripwire {
public:
    explicit Tripwire(std::shared_ptr<Faults> faults) : faults_(std::move(faults)) {}

    void require_device() const {
        require<DeviceError>(!faults_->has_struck || !faults_->loses_device, "the device was lost");
    }

    template <class Failure = DeviceError>
    void pass() const {
        require_device();
        if (faults_->countdown < 0 || faults_->countdown-- > 0) return;
        faults_->has_struck = true;
        fail<Failure>("an injected failure");
    }

    std::shared_ptr<Buffer> counted(const std::shared_ptr<Buffer>& buffer) const {
        ++faults_->live_buffers;
        return {buffer.get(), [buffer, faults = faults_](Buffer* /*same*/) { --faults->live_buffers; }};
    }

private:
    std::shared_ptr<Faults> faults_;
};

class FaultyTransfers final : public device::Transfers {
public:
    FaultyTransfers(device::Transfers* real, Tripwire wire) : real_(real), wire_(std::move(wire)) {}

    std::unique_ptr<device::Pinned> pin(std::size_t bytes) override {
        wire_.pass<OutOfMemory>();
        return real_->pin(bytes);
    }
    std::shared_ptr<Buffer> allocate_for_upload(std::size_t bytes) override {
        wire_.pass<OutOfMemory>();
        return wire_.counted(real_->allocate_for_upload(bytes));
    }
    Ticket upload(device::PinnedPlace source, const Binding& target, std::size_t bytes, Ticket after) override {
        wire_.pass();
        return real_->upload(source, target, bytes, after);
    }
    Ticket download(const Binding& source, device::PinnedPlace target, std::size_t bytes, Ticket after) override {
        wire_.pass();
        return real_->download(source, target, bytes, after);
    }

private:
    device::Transfers* real_;
    Tripwire wire_;
};

class FaultyTimeline final : public device::Timeline {
public:
    FaultyTimeline(device::Timeline& real, const Tripwire& wire)
        : real_(real), wire_(wire), transfers_(real.transfers(), wire) {}

    Ticket mark() override { return real_.mark(); }
    /// The real device is not lost, and must not outlive the memory that it works on.
    bool wait(Ticket ticket, std::chrono::nanoseconds timeout) override {
        const bool reached = real_.wait(ticket, timeout);
        if (reached) wire_.require_device();
        return reached;
    }
    void order_after(Ticket ticket) override { real_.order_after(ticket); }
    std::unique_ptr<device::Stamp> stamp(device::Lane lane, Ticket after) override { return real_.stamp(lane, after); }
    void copy(const Binding& source, const Binding& target, std::size_t bytes) override {
        wire_.pass();
        real_.copy(source, target, bytes);
    }
    void clear(const Binding& target, std::size_t bytes) override {
        wire_.pass();
        real_.clear(target, bytes);
    }
    NativeBuffer native(const Binding& binding) override { return real_.native(binding); }
    NativeEvent native(Ticket ticket) override { return real_.native(ticket); }
    device::Transfers* transfers() override { return real_.transfers() != nullptr ? &transfers_ : nullptr; }
    device::SharedMemory* shared_memory() override { return real_.shared_memory(); }

private:
    device::Timeline& real_;
    Tripwire wire_;
    FaultyTransfers transfers_;
};

class FaultyReplay final : public device::Replay {
public:
    FaultyReplay(std::unique_ptr<device::Replay> real, Tripwire wire)
        : real_(std::move(real)), wire_(std::move(wire)) {}

    void launch(std::span<const Binding> bindings) override {
        wire_.pass();
        real_->launch(bindings);
    }
    std::vector<double> time(std::span<const Binding> bindings, int runs) override {
        wire_.pass();
        return real_->time(bindings, runs);
    }

private:
    std::unique_ptr<device::Replay> real_;
    Tripwire wire_;
};

class FaultyBackend final : public device::Backend {
public:
    FaultyBackend(const Device& real, const Tripwire& wire)
        : device_(real),
          real_(runtime::DeviceState::of(real)->backend()),
          wire_(wire),
          timeline_(real_.timeline(), wire) {}

    const device::Traits& traits() const override { return real_.traits(); }
    std::shared_ptr<Buffer> allocate(std::size_t bytes) override {
        wire_.pass<OutOfMemory>();
        return wire_.counted(real_.allocate(bytes));
    }
    void upload(std::span<const std::byte> source, const Binding& target) override {
        wire_.pass();
        real_.upload(source, target);
    }
    void download(const Binding& source, std::span<std::byte> target) override {
        wire_.pass();
        real_.download(source, target);
    }
    void synchronize() override {
        real_.synchronize();
        wire_.require_device();
    }
    device::Timeline& timeline() override { return timeline_; }
    device::Embedder& embedder() override { return real_.embedder(); }
    std::shared_ptr<device::Executable> compile(const kernel::Kernel& kernel) override {
        wire_.pass();
        return real_.compile(kernel);
    }
    std::shared_ptr<device::Executable> compile(const kernel::Structured& kernel) override {
        wire_.pass();
        return real_.compile(kernel);
    }
    std::unique_ptr<device::Provider> make_provider() override { return real_.make_provider(); }
    std::unique_ptr<device::Replay> record(std::vector<device::Step> steps) override {
        wire_.pass();
        return std::make_unique<FaultyReplay>(real_.record(std::move(steps)), wire_);
    }

private:
    Device device_;
    device::Backend& real_;
    Tripwire wire_;
    FaultyTimeline timeline_;
};

}  // namespace

Device make_faulty(const Device& real, const std::shared_ptr<Faults>& faults) {
    return runtime::DeviceState::handle(
        std::make_shared<runtime::DeviceState>(real.id(), std::make_shared<FaultyBackend>(real, Tripwire(faults)),
                                               device::BackendOptions{}, std::vector<std::string>{}));
}

}  // namespace ferrule::test
