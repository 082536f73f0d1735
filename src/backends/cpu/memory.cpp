#include "backends/cpu/memory.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "backends/cpu/executable.hpp"
#include "base/error.hpp"
#include "base/math.hpp"
#include "base/system.hpp"

namespace ferrule::cpu {
namespace {

constexpr std::size_t huge_page = std::size_t{2} << 20U;

/// Eight sizes to an octave, so that buffers of nearly the same size can stand in for each other.
std::size_t size_class(std::size_t bytes) {
    require<OutOfMemory>(bytes < std::numeric_limits<std::size_t>::max() / 4, "cannot allocate {} bytes", bytes);
    return round_up(bytes, std::max(std::bit_floor(bytes) / 8, device::alignment));
}

class Buffer final : public HostBuffer {
public:
    Buffer(std::weak_ptr<Pool> pool, Pool::Entry entry)
        : HostBuffer(entry.mapped().get()), pool_(std::move(pool)), entry_(std::move(entry)) {}
    ~Buffer() override {
        if (const std::shared_ptr<Pool> pool = pool_.lock()) pool->recycle(std::move(entry_));
    }

private:
    std::weak_ptr<Pool> pool_;
    Pool::Entry entry_;
};

}  // namespace

void FreeBlock::operator()(std::byte* memory) const {
    free_aligned(memory);
}

Block allocate_block(std::size_t bytes) {
    // Tiles reach across many small pages, whose translations would crowd each other out.
    const std::size_t alignment = bytes >= huge_page / 2 ? huge_page : device::alignment;
    const std::size_t size = round_up(bytes + overrun_bytes, alignment);
    void* memory = allocate_aligned(alignment, size);
    require<OutOfMemory>(memory != nullptr, "cannot allocate {} bytes of main memory", bytes);
    if (alignment == huge_page) prefer_huge_pages(memory, round_up(bytes, huge_page));
    return Block(static_cast<std::byte*>(memory));
}

std::shared_ptr<device::Buffer> Pool::allocate(std::size_t bytes) {
    return std::make_shared<Buffer>(weak_from_this(), take(size_class(bytes)));
}

Pool::Entry Pool::take(std::size_t bytes) {
    const std::scoped_lock lock(mutex_);
    Entry entry = idle_.extract(bytes);
    if (entry) {
        idle_bytes_ -= bytes;
    } else {
        entry = idle_.extract(idle_.emplace(bytes, grow(bytes)));
    }
    used_bytes_ += bytes;
    peak_bytes_ = std::max(peak_bytes_, used_bytes_);
    return entry;
}

Block Pool::grow(std::size_t bytes) {
    // No more stays idle than was ever in use at once, so that changing shapes pile up nothing.
    free_idle(peak_bytes_);
    try {
        return allocate_block(bytes);
    } catch (const OutOfMemory&) {
        free_idle(0);
        return allocate_block(bytes);
    }
}

void Pool::free_idle(std::size_t kept_bytes) {
    while (idle_bytes_ > kept_bytes) idle_bytes_ -= idle_.extract(std::prev(idle_.end())).key();
}

void Pool::trim() {
    const std::scoped_lock lock(mutex_);
    idle_.clear();
    idle_bytes_ = 0;
}

void Pool::recycle(Entry entry) noexcept {
    const std::scoped_lock lock(mutex_);
    used_bytes_ -= entry.key();
    idle_bytes_ += entry.key();
    idle_.insert(std::move(entry));
}

std::byte* address_of(const device::Binding& binding) {
    return static_cast<const HostBuffer&>(*binding.buffer).data() + binding.offset;
}

}  // namespace ferrule::cpu
