#include "runtime/pinned_pool.hpp"

#include <algorithm>
#include <bit>

#include "base/math.hpp"
#include "ferrule/error.hpp"

namespace ferrule::runtime {
namespace {

constexpr std::size_t most_pinned_bytes = std::size_t{1} << 30U;
/// Smaller pieces share a block of up to this size, which keeps the blocks well below the 4,096 that Vulkan allows.
constexpr std::size_t shared_block_bytes = std::size_t{1} << 20U;
constexpr std::size_t least_piece_bytes = 1024;

/// Four sizes to an octave.
std::size_t size_class(std::size_t bytes) {
    return round_up(bytes, std::max(std::bit_floor(bytes) / 4, least_piece_bytes));
}

std::size_t pieces_in_block(std::size_t piece_bytes) {
    return std::max<std::size_t>(shared_block_bytes / piece_bytes, 1);
}

}  // namespace

PinnedPool::Lease& PinnedPool::Lease::operator=(Lease&& other) noexcept {
    std::swap(pool_, other.pool_);
    std::swap(piece_, other.piece_);
    return *this;
}

PinnedPool::Lease::~Lease() {
    if (!piece_.block) return;
    const std::scoped_lock lock(pool_->mutex_);
    pool_->idle_.push_back(std::move(piece_));
}

std::optional<PinnedPool::Lease> PinnedPool::take(std::size_t bytes) {
    if (bytes == 0 || bytes > most_pinned_bytes / 2) return std::nullopt;
    bytes = size_class(bytes);
    const std::scoped_lock lock(mutex_);
    auto found =
        std::ranges::find_if(idle_, [&](const Piece& piece) { return piece.bytes == bytes && is_free(piece); });
    if (found == idle_.end()) {
        if (!make_room(bytes * pieces_in_block(bytes))) return std::nullopt;
        try {
            grow(bytes);
        } catch (const OutOfMemory&) {
            return std::nullopt;
        }
        found = idle_.end() - 1;
    }
    Piece piece = std::move(*found);
    idle_.erase(found);
    return Lease(*this, std::move(piece));
}

bool PinnedPool::make_room(std::size_t bytes) {
    std::erase_if(idle_, [&](const Piece& piece) {
        if (bytes_ + bytes <= most_pinned_bytes || pieces_in_block(piece.bytes) > 1 || !is_free(piece)) return false;
        bytes_ -= piece.bytes;
        --pieces_;
        return true;
    });
    return bytes_ + bytes <= most_pinned_bytes;
}

void PinnedPool::grow(std::size_t piece_bytes) {
    const std::size_t count = pieces_in_block(piece_bytes);
    const std::shared_ptr<device::Pinned> block = timeline_.transfers()->pin(count * piece_bytes);
    idle_.reserve(pieces_ + count);
    for (std::size_t i = 0; i < count; ++i) idle_.push_back({block, i * piece_bytes, piece_bytes});
    pieces_ += count;
    bytes_ += count * piece_bytes;
    ++allocations_;
}

}  // namespace ferrule::runtime
