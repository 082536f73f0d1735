#pragma once

#include <array>
#include <span>

#include "backends/vulkan/memory.hpp"

namespace ferrule::vulkan {

/// Copies between host and device in the queue's order. Each direction has a mapped block of two halves, so that the
/// host works on one while the device works on the other. Any thread may call it.
class Staging {
public:
    explicit Staging(std::shared_ptr<Queue> queue) : queue_(std::move(queue)) {}
    Staging(const Staging&) = delete;
    Staging& operator=(const Staging&) = delete;
    ~Staging();

    void upload(std::span<const std::byte> source, const Place& target);
    void download(const Place& source, std::span<std::byte> target);

private:
    struct Lane {
        std::mutex mutex;
        /// Made when it is first needed.
        std::shared_ptr<const Block> block;
        /// The last copy that used each half.
        std::array<Ticket, 2> tickets{};
    };

    const Block& block_of(Lane& lane, Block::Use use);

    std::shared_ptr<Queue> queue_;
    Lane up_;
    Lane down_;
    /// Where the next upload goes.
    std::size_t cursor_ = 0;
};

}  // namespace ferrule::vulkan
