#include "compiler/arena.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "base/math.hpp"
#include "device/backend.hpp"

namespace ferrule::compiler {

Arena plan_arena(std::span<const Lifetime> blocks) {
    std::vector<std::size_t> order(blocks.size());
    std::iota(order.begin(), order.end(), 0);
    std::erase_if(order, [&](std::size_t i) { return blocks[i].bytes == 0; });
    std::ranges::stable_sort(order, std::greater(), [&](std::size_t i) { return blocks[i].bytes; });

    Arena arena{std::vector<std::size_t>(blocks.size()), 0};
    std::multimap<std::size_t, Lifetime> placed;
    for (const std::size_t i : order) {
        const Lifetime& block = blocks[i];
        std::size_t offset = 0;
        for (const auto& [start, other] : placed) {
            if (start >= offset + block.bytes) break;
            if (other.first > block.last || block.first > other.last) continue;
            offset = std::max(offset, round_up(start + other.bytes, device::alignment));
        }
        placed.emplace(offset, block);
        arena.offsets[i] = offset;
        arena.bytes = std::max(arena.bytes, offset + block.bytes);
    }
    return arena;
}

}  // namespace ferrule::compiler
