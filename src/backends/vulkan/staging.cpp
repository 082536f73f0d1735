#include "backends/vulkan/staging.hpp"

#include <algorithm>
#include <cstring>

#include "base/math.hpp"

namespace ferrule::vulkan {
namespace {

constexpr std::size_t half_bytes = std::size_t{8} << 20U;

}  // namespace

Staging::~Staging() {
    queue_->retire(up_.block);
    queue_->retire(down_.block);
}

const Block& Staging::block_of(Lane& lane, Block::Use use) {
    if (!lane.block) lane.block = std::make_shared<Block>(queue_->context(), 2 * half_bytes, use);
    return *lane.block;
}

void Staging::upload(std::span<const std::byte> source, const Place& target) {
    const std::scoped_lock lock(up_.mutex);
    const Block& block = block_of(up_, Block::Use::upload);
    for (std::size_t done = 0; done < source.size();) {
        Ticket& ticket = up_.tickets.at(cursor_ / half_bytes);
        if (cursor_ % half_bytes == 0) queue_->wait(ticket);
        const std::size_t bytes = std::min(source.size() - done, half_bytes - (cursor_ % half_bytes));
        std::memcpy(block.mapped + cursor_, &source[done], bytes);
        ticket = submit_copy(*queue_, {block.buffer.get(), cursor_}, {target.buffer, target.offset + done}, bytes,
                             Reader::device);
        done += bytes;
        cursor_ = round_up(cursor_ + bytes, device::alignment) % block.bytes;
    }
}

void Staging::download(const Place& source, std::span<std::byte> target) {
    const std::scoped_lock lock(down_.mutex);
    const Block& block = block_of(down_, Block::Use::download);
    const auto copy_of = [&](std::size_t part) {
        return VkBufferCopy{source.offset + (part * half_bytes), part % 2 * half_bytes,
                            std::min(half_bytes, target.size() - (part * half_bytes))};
    };
    const auto request = [&](std::size_t part) {
        const VkBufferCopy copy = copy_of(part);
        down_.tickets.at(part % 2) = submit_copy(*queue_, {source.buffer, copy.srcOffset},
                                                 {block.buffer.get(), copy.dstOffset}, copy.size, Reader::host);
    };
    const std::size_t parts = ceil_div(target.size(), half_bytes);
    if (parts > 0) request(0);
    for (std::size_t part = 0; part < parts; ++part) {
        if (part + 1 < parts) request(part + 1);
        queue_->wait(down_.tickets.at(part % 2));
        const VkBufferCopy copy = copy_of(part);
        std::memcpy(&target[part * half_bytes], block.mapped + copy.dstOffset, copy.size);
    }
}

}  // namespace ferrule::vulkan
