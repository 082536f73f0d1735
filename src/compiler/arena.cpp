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
    std::ranges::stable_sort(order, std::greater(),
                             [&](std::size_t i) { return std::pair(!blocks[i].is_filler, blocks[i].bytes); });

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

std::size_t largest_gap(std::span<const Lifetime> blocks, const Arena& arena, std::size_t step, std::size_t limit) {
    std::map<std::size_t, std::size_t> taken{{limit, limit}};
    for (std::size_t i = 0; i < blocks.size(); ++i) {
        if (blocks[i].bytes > 0 && blocks[i].first <= step && step <= blocks[i].last)
            taken[arena.offsets[i]] = round_up(arena.offsets[i] + blocks[i].bytes, device::alignment);
    }
    std::size_t largest = 0;
    std::size_t free_from = 0;
    for (const auto& [start, end] : taken) {
        if (start > free_from) largest = std::max(largest, start - free_from);
        free_from = end;
    }
    return largest;
}

}  // namespace ferrule::compiler
