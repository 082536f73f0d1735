#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "device/timeline.hpp"

namespace ferrule::runtime {

/// Host memory that one device copies to and from by itself. Pinning takes about a millisecond, and unpinning may wait
/// for the device, so blocks are used again, and are unpinned only to make room for others. Any thread may use it.
class PinnedPool {
    struct Piece {
        std::shared_ptr<device::Pinned> block;
        std::size_t offset = 0;
        std::size_t bytes = 0;
        /// The last copy that used it.
        device::Ticket used{};
    };

public:
    /// Memory that goes back to the pool when this is destroyed, and is lent again once its last copy has ended.
    class Lease {
    public:
        Lease(PinnedPool& pool, Piece piece) : pool_(&pool), piece_(std::move(piece)) {}
        Lease(Lease&&) noexcept = default;
        Lease& operator=(Lease&& other) noexcept;
        ~Lease();

        std::byte* data() const { return piece_.block->data() + piece_.offset; }
        device::PinnedPlace at(std::size_t offset) const { return {piece_.block.get(), piece_.offset + offset}; }
        /// The copy must end after all earlier ones that used this memory.
        void used_until(device::Ticket copy) { piece_.used = copy; }

    private:
        PinnedPool* pool_;
        Piece piece_;
    };

    explicit PinnedPool(device::Timeline& timeline) : timeline_(timeline) {}

    /// Nothing if so much is pinned already that the system should keep the rest. A lease must not outlive the pool.
    std::optional<Lease> take(std::size_t bytes);

    std::uint64_t bytes() const { return bytes_; }
    std::uint64_t allocations() const { return allocations_; }

private:
    bool is_free(const Piece& piece) const { return timeline_.wait(piece.used, {}); }
    bool make_room(std::size_t bytes);
    void grow(std::size_t piece_bytes);

    device::Timeline& timeline_;
    std::mutex mutex_;
    /// The oldest first. It has the capacity for every piece, so that giving one back cannot fail.
    std::vector<Piece> idle_;
    std::size_t pieces_ = 0;
    std::atomic<std::uint64_t> bytes_;
    std::atomic<std::uint64_t> allocations_;
};

}  // namespace ferrule::runtime
