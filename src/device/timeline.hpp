#pragma once

#include <chrono>
#include <cstdint>
#include <memory>

#include "device/backend.hpp"
#include "ferrule/native.hpp"

// What coherent tensors need of a back end, and the compiler does not. Any thread may call any method.

namespace ferrule::device {

/// The queue that runs plans, and those that may copy beside it. Each works in order.
enum class Lane : std::uint8_t { work, upload, download };

/// A point in a lane. Later points have higher counts, and 0 has always been reached.
struct Ticket {
    Lane lane = Lane::work;
    std::uint64_t count = 0;
};

inline constexpr auto forever = std::chrono::nanoseconds::max();

/// The moment at which a lane gets to some point, by the device's clock. It must not outlive its back end.
class Stamp {
public:
    virtual ~Stamp() = default;

    /// Never blocks.
    virtual bool reached() const = 0;
    /// Both have been reached.
    virtual double seconds_since(const Stamp& earlier) const = 0;
};

/// Host memory that the device copies to and from by itself. Destroying it may block.
class Pinned {
public:
    virtual ~Pinned() = default;

    virtual std::byte* data() const = 0;
};

struct PinnedPlace {
    const Pinned* block = nullptr;
    std::size_t offset = 0;
};

/// The copies of a device that has memory of its own. They neither block nor wait for the work lane beyond `after`.
/// Until a copy has ended, its buffer may be freed only after `Timeline::order_after`.
class Transfers {
public:
    virtual ~Transfers() = default;

    virtual std::unique_ptr<Pinned> pin(std::size_t bytes) = 0;
    /// Memory that `upload` may write at once, whereas that of `Backend::allocate` may still serve earlier work.
    virtual std::shared_ptr<Buffer> allocate_for_upload(std::size_t bytes) = 0;
    virtual Ticket upload(PinnedPlace source, const Binding& target, std::size_t bytes, Ticket after) = 0;
    virtual Ticket download(const Binding& source, PinnedPlace target, std::size_t bytes, Ticket after) = 0;
};

/// Host memory that a device without memory of its own can use has this many readable bytes past its end.
inline constexpr std::size_t host_padding = 256;

/// The way between the host's memory and the buffers of a device that works on it. Its bindings may start anywhere.
class SharedMemory {
public:
    virtual ~SharedMemory() = default;

    /// A buffer over memory with `host_padding`, which it keeps alive.
    virtual std::shared_ptr<Buffer> borrow(std::shared_ptr<std::byte> memory) = 0;
    virtual std::byte* data(const Binding& binding) = 0;
};

class Timeline {
public:
    virtual ~Timeline() = default;

    /// The point after all that has been submitted to the work lane. It allocates nothing.
    virtual Ticket mark() = 0;
    /// True if the point was reached in time. Throws DeviceError if the work before it failed.
    virtual bool wait(Ticket ticket, std::chrono::nanoseconds timeout) = 0;
    /// Makes what is submitted to the work lane from now on wait for a point. Does not block.
    virtual void order_after(Ticket ticket) = 0;
    /// The moment at which a lane has done what was submitted to it so far, and `after` has been reached.
    virtual std::unique_ptr<Stamp> stamp(Lane lane, Ticket after) = 0;

    /// Both go into the work lane, and take any offset and size above 0. The ranges of a copy do not overlap.
    virtual void copy(const Binding& source, const Binding& target, std::size_t bytes) = 0;
    /// `target` is a whole buffer, of `bytes`.
    virtual void clear(const Binding& target, std::size_t bytes) = 0;

    virtual NativeBuffer native(const Binding& binding) = 0;
    virtual NativeEvent native(Ticket ticket) = 0;

    /// A device has one of the two.
    virtual Transfers* transfers() { return nullptr; }
    virtual SharedMemory* shared_memory() { return nullptr; }
};

}  // namespace ferrule::device
