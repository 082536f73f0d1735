#include "compiler/arena.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>

#include "base/math.hpp"
#include "device/backend.hpp"

namespace ferrule::compiler {

namespace {

/// Ranges of bytes by their starts. They neither overlap nor touch.
class Ranges {
public:
    void add(std::size_t start, std::size_t end) {
        auto next = ends_.upper_bound(end);
        while (next != ends_.begin() && std::prev(next)->second >= start) {
            start = std::min(start, std::prev(next)->first);
            end = std::max(end, std::prev(next)->second);
            ends_.erase(std::prev(next));
        }
        ends_.emplace_hint(next, start, end);
    }

    /// The end of the last range that meets these bytes, or else `start`.
    std::size_t skip(std::size_t start, std::size_t bytes) const {
        const auto next = ends_.lower_bound(start + bytes);
        return next == ends_.begin() ? start : std::max(start, std::prev(next)->second);
    }

private:
    std::map<std::size_t, std::size_t> ends_;
};

/// The bytes in use at each step, in a binary tree over the steps, so that a block meets few sets however long the
/// plan.
class Occupancy {
public:
    explicit Occupancy(std::size_t steps)
        : leaves_(std::bit_ceil(steps)), throughout_(2 * leaves_), sometime_(2 * leaves_) {}

    /// Takes the lowest free bytes.
    std::size_t place(const Lifetime& block) {
        whole_.clear();
        partial_.clear();
        divide(block, 1, 0, leaves_);
        std::size_t offset = 0;
        for (std::size_t before = SIZE_MAX; before != offset;) {
            before = offset;
            for (const std::size_t node : whole_) offset = sometime_[node].skip(offset, block.bytes);
            for (const std::size_t node : partial_) offset = throughout_[node].skip(offset, block.bytes);
        }
        const std::size_t end = round_up(offset + block.bytes, device::alignment);
        for (const std::size_t node : partial_) sometime_[node].add(offset, end);
        for (const std::size_t node : whole_) {
            sometime_[node].add(offset, end);
            throughout_[node].add(offset, end);
        }
        return offset;
    }

private:
    /// Finds the highest nodes whose steps all lie in the block's life, and those above them.
    void divide(const Lifetime& block, std::size_t node, std::size_t first, std::size_t count) {
        if (first > block.last || first + count <= block.first) return;
        if (block.first <= first && first + count - 1 <= block.last) return whole_.push_back(node);
        partial_.push_back(node);
        divide(block, 2 * node, first, count / 2);
        divide(block, (2 * node) + 1, first + (count / 2), count / 2);
    }

    std::size_t leaves_;
    /// For each node: the bytes of the blocks for which it was whole, and of those for which it or one below it was.
    std::vector<Ranges> throughout_;
    std::vector<Ranges> sometime_;
    std::vector<std::size_t> whole_;
    std::vector<std::size_t> partial_;
};

/// Between blocks, which are given by their offsets.
std::size_t largest_gap(const std::map<std::size_t, const Lifetime*>& blocks, std::size_t limit) {
    std::size_t largest = 0;
    std::size_t free_from = 0;
    const auto note_gap_before = [&](std::size_t end) { largest = std::max(largest, end - std::min(end, free_from)); };
    for (const auto& [offset, block] : blocks) {
        note_gap_before(offset);
        free_from = round_up(offset + block->bytes, device::alignment);
    }
    note_gap_before(limit);
    return largest;
}

}  // namespace

Arena plan_arena(std::span<const Lifetime> blocks) {
    std::vector<std::size_t> order(blocks.size());
    std::iota(order.begin(), order.end(), 0);
    std::erase_if(order, [&](std::size_t i) { return blocks[i].bytes == 0; });
    std::ranges::stable_sort(order, std::greater(),
                             [&](std::size_t i) { return std::pair(!blocks[i].is_filler, blocks[i].bytes); });

    Arena arena{std::vector<std::size_t>(blocks.size()), 0};
    if (order.empty()) return arena;
    Occupancy occupancy(std::ranges::max(blocks, {}, &Lifetime::last).last + 1);
    for (const std::size_t i : order) {
        arena.offsets[i] = occupancy.place(blocks[i]);
        arena.bytes = std::max(arena.bytes, arena.offsets[i] + blocks[i].bytes);
    }
    return arena;
}

std::vector<std::size_t> largest_gaps(std::span<const Lifetime> blocks, const Arena& arena, std::size_t steps,
                                      std::size_t limit) {
    std::vector<std::vector<std::size_t>> born(steps);
    for (std::size_t i = 0; i < blocks.size(); ++i) {
        if (blocks[i].bytes > 0 && blocks[i].first < steps) born[blocks[i].first].push_back(i);
    }
    std::map<std::size_t, const Lifetime*> alive;
    std::vector<std::size_t> gaps;
    for (std::size_t step = 0; step < steps; ++step) {
        std::erase_if(alive, [&](const auto& placed) { return placed.second->last < step; });
        for (const std::size_t i : born[step]) alive[arena.offsets[i]] = &blocks[i];
        gaps.push_back(largest_gap(alive, limit));
    }
    return gaps;
}

}  // namespace ferrule::compiler
