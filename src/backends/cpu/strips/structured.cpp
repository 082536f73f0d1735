#include "backends/cpu/strips/structured.hpp"

#include <algorithm>
#include <cstring>
#include <memory>
#include <utility>

#include "backends/cpu/strips/compile.hpp"
#include "backends/cpu/strips/frame.hpp"
#include "backends/cpu/strips/masking.hpp"
#include "base/math.hpp"
#include "kernel/transform.hpp"

namespace ferrule::cpu {
namespace {

/// The points that a variable has a value for, in a tile of these extents.
std::int64_t count_values(const MaskedKernel& kernel, int variable, const std::int64_t* tile) {
    std::int64_t count = 1;
    for (int axis = 0; axis < kernel.rank(); ++axis) {
        if (((kernel.variables[variable].axes >> (kernel.rank() + axis)) & 1U) != 0) count *= tile[axis];
    }
    return count;
}

/// A masked kernel's blocks as routines, and where everything lies in a thread's scratch memory.
struct Code {
    explicit Code(const kernel::Structured& source) : kernel(source) {
        const auto place = [&](std::size_t size) { return std::exchange(bytes, bytes + round_up(size, 64)); };
        slot_count = kernel.slot_of(static_cast<int>(kernel.variables.size()));
        place(slot_count * sizeof(std::byte*));
        frames = place(kernel.blocks.size() * sizeof(Frame));
        for (const MaskedKernel::Block& block : kernel.blocks) {
            Shape strip(block.kernel.rank(), 1);
            std::ranges::copy(kernel.tile, strip.begin() + kernel.rank());
            routines.emplace_back(block.kernel, std::move(strip), 0, kernel.first_array_slot);
            frame_places.push_back(place(routines.back().frame_bytes));
        }
        for (const auto& [type, count] : kernel.arrays) slot_places.push_back(place(count * size_of(type)));
        for (int i = 0; i < std::ssize(kernel.variables); ++i) {
            const std::size_t size = count_values(kernel, i, kernel.tile.data()) * size_of(kernel.variables[i].type);
            slot_places.insert(slot_places.end(), {place(size), place(size)});
        }
    }

    MaskedKernel kernel;
    std::vector<Routine> routines;
    /// The memory starts with the address of each slot.
    std::size_t slot_count = 0;
    std::size_t frames = 0;
    std::vector<std::size_t> frame_places;
    /// Of the slots that are the thread's own.
    std::vector<std::size_t> slot_places;
    std::size_t bytes = 0;
};

/// Runs tiles on one thread.
class Runner {
public:
    Runner(const Code& code, std::byte* memory, std::span<std::byte* const> buffers)
        : kernel_(code.kernel),
          slots_(reinterpret_cast<std::byte**>(memory), code.slot_count),
          frames_(reinterpret_cast<Frame*>(memory + code.frames)) {
        static_assert(std::is_trivially_destructible_v<Frame>);
        std::ranges::copy(buffers.first(kernel_.first_array_slot), slots_.begin());
        std::ranges::transform(code.slot_places, slots_.begin() + kernel_.first_array_slot,
                               [&](std::size_t place) { return memory + place; });
        for (std::size_t i = 0; i < code.routines.size(); ++i) {
            std::construct_at(frames_ + i, code.routines[i], memory + code.frame_places[i], slots_);
        }
        box_.size.fill(1);
    }

    void run_tile(std::int64_t number) {
        const int rank = kernel_.rank();
        for (int axis = rank - 1; axis >= 0; --axis) {
            const std::int64_t extent = kernel_.tile[axis];
            box_.origin[axis] = std::exchange(number, number / kernel_.tiles[axis]) % kernel_.tiles[axis];
            box_.size[rank + axis] = std::min(extent, kernel_.space[axis] - (box_.origin[axis] * extent));
        }
        int slot = kernel_.first_array_slot;
        for (const auto& [type, count] : kernel_.arrays) std::memset(slots_[slot++], 0, count * size_of(type));
        run(kernel_.actions);
    }

private:
    void run(const std::vector<Action>& actions) {
        for (const Action& action : actions) {
            switch (action.kind) {
            case Action::Kind::run: run_block(action.number); break;
            case Action::Kind::repeat:
                for (std::int64_t& step = box_.origin[action.number] = 0; step < action.count; ++step) run(action.body);
                break;
            case Action::Kind::when:
                if (holds_anywhere(action.number)) run(action.body);
                break;
            case Action::Kind::loop:
                for (run(action.body); holds_anywhere(action.number); run(action.body)) run(action.rest);
                break;
            }
        }
    }

    void run_block(int number) {
        frames_[number].run(box_);
        for (const int target : kernel_.blocks[number].targets) {
            std::swap(slots_[kernel_.slot_of(target)], slots_[kernel_.slot_of(target) + 1]);
        }
    }

    bool holds_anywhere(int mask) const {
        const std::span truths(reinterpret_cast<const std::int32_t*>(slots_[kernel_.slot_of(mask)]),
                               count_values(kernel_, mask, &box_.size[kernel_.rank()]));
        return std::ranges::find(truths, 1) != truths.end();
    }

    const MaskedKernel& kernel_;
    std::span<std::byte*> slots_;
    Frame* frames_;
    Box box_{};
};

class Tiles final : public Executable {
public:
    explicit Tiles(const kernel::Structured& kernel) : code_(kernel), count_(element_count(code_.kernel.tiles)) {
        for (const kernel::Kernel& first : kernel.preparations)
            preparations_.push_back(compile_kernel(merge_axes(first)));
        double hooks = 1;
        for_each_hook(kernel.body, [&](const kernel::Kernel& /*hook*/, double runs) { hooks += runs; });
        const double points = hooks * static_cast<double>(element_count(code_.kernel.tile));
        per_task_ = std::max<std::int64_t>(static_cast<std::int64_t>(static_cast<double>(task_points) / points), 1);
    }

    std::size_t scratch_bytes() const override {
        std::size_t bytes = code_.bytes;
        for (const auto& preparation : preparations_) bytes = std::max(bytes, preparation->scratch_bytes());
        return bytes;
    }

    std::int64_t parts() const override { return preparations_.empty() ? ceil_div(count_, per_task_) : 1; }

    void run(const Context& context) const override {
        for (const auto& preparation : preparations_) preparation->run(context);
        context.team.run(ceil_div(count_, per_task_), [&](Worker& worker) {
            Runner runner(code_, worker.scratch(), context.buffers);
            while (const auto task = worker.next()) {
                const std::int64_t end = std::min(count_, (*task + 1) * per_task_);
                for (std::int64_t tile = *task * per_task_; tile < end; ++tile) runner.run_tile(tile);
            }
        });
    }

private:
    std::vector<std::shared_ptr<Executable>> preparations_;
    Code code_;
    std::int64_t count_;
    std::int64_t per_task_ = 1;
};

}  // namespace

std::shared_ptr<Executable> compile_structured(const kernel::Structured& kernel) {
    return std::make_shared<Tiles>(kernel);
}

}  // namespace ferrule::cpu
