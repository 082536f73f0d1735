#include "compiler/arena.hpp"

#include <random>

#include <gtest/gtest.h>

#include "device/backend.hpp"

namespace ferrule::test {
namespace {

TEST(Arena, BlocksThatAreAliveTogetherNeverOverlap) {
    std::mt19937 engine(1);
    for (int round = 0; round < 200; ++round) {
        std::vector<compiler::Lifetime> blocks(engine() % 30);
        for (compiler::Lifetime& block : blocks) {
            const std::size_t first = engine() % 12;
            block = {engine() % 8 * (engine() % 700), first, first + (engine() % 5)};
        }
        const compiler::Arena arena = compiler::plan_arena(blocks);
        const auto end = [&](std::size_t i) { return arena.offsets[i] + blocks[i].bytes; };
        for (std::size_t i = 0; i < blocks.size(); ++i) {
            ASSERT_EQ(arena.offsets[i] % device::alignment, 0);
            ASSERT_LE(end(i), arena.bytes);
            for (std::size_t j = 0; j < i; ++j) {
                const bool meet = blocks[i].first <= blocks[j].last && blocks[j].first <= blocks[i].last;
                const bool overlap = std::max(arena.offsets[i], arena.offsets[j]) < std::min(end(i), end(j));
                ASSERT_FALSE(meet && overlap) << "blocks " << j << " and " << i << " in round " << round;
            }
        }
    }
}

}  // namespace
}  // namespace ferrule::test
