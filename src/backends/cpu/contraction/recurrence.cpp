#include "backends/cpu/contraction/recurrence.hpp"

#include <algorithm>

#include "backends/cpu/contraction/kernels.hpp"
#include "backends/cpu/contraction/tile.hpp"
#include "backends/cpu/executable.hpp"
#include "backends/cpu/strips/frame.hpp"
#include "base/math.hpp"
#include "kernel/builder.hpp"
#include "kernel/recurrence.hpp"

// A step multiplies the first state by every panel of weights, and then runs the cell through the strip engine. Sums
// and states lie in the workspace, which the hooks see as three more slots.

namespace ferrule::cpu {
namespace {

using kernel::Builder;
using kernel::Id;
using kernel::Kernel;
using kernel::Recurrence;

/// Sharing fewer multiplications than this with another thread gains less than meeting it costs.
constexpr std::int64_t least_shared_products = 32768;

int choose_vectors(const Recurrence& problem) {
    const std::int64_t all = ceil_div(problem.gates * problem.units, vector_lanes());
    if (problem.batch == 1 && all >= std::int64_t{4} * lone_pixel_panel) return lone_pixel_panel;
    return static_cast<int>(std::min<std::int64_t>(widest_panel(), all));
}

struct Layout {
    explicit Layout(const Recurrence& problem)
        : batch(problem.batch),
          units(problem.units),
          vectors(choose_vectors(problem)),
          panel_width(std::int64_t{vectors} * vector_lanes()),
          panels(ceil_div(problem.gates * problem.units, panel_width)),
          packed_slot(problem.packed_slot) {}

    int sums_slot() const { return packed_slot + 1; }
    int old_slot() const { return packed_slot + 2; }
    int next_slot() const { return packed_slot + 3; }
    std::int64_t sums_pitch() const { return panels * panel_width; }
    kernel::Index state_at(const Builder& builder, std::int64_t state) const {
        return ((builder.axis(1) + (state * batch)) * units) + builder.axis(2);
    }

    std::int64_t batch;
    std::int64_t units;
    int vectors;
    std::int64_t panel_width;
    std::int64_t panels;
    int packed_slot;
};

/// [panel][term][column].
Kernel pack(const Recurrence& problem, const Layout& layout) {
    const Shape extents{layout.panels, problem.units, layout.panel_width};
    Builder builder(extents);
    const kernel::Index column = (builder.axis(0) * layout.panel_width) + builder.axis(2);
    const kernel::Guard exists = kernel::Guard::less(column, problem.gates * problem.units);
    builder.store(problem.packed_slot, f32, kernel::flatten(builder.axes(), extents),
                  load_weight(builder, problem, column, builder.axis(1), exists));
    return std::move(builder).finish();
}

/// The hook as a kernel that loads its arguments from the workspace and stores the next states there.
Kernel through_memory(const Kernel& hook, const Recurrence& problem, const Layout& layout) {
    Builder builder(hook.extents);
    const kernel::Index first_sum = (builder.axis(1) * layout.sums_pitch()) + builder.axis(2);
    std::vector<Id> arguments;
    for (int gate = 0; gate < problem.gates; ++gate)
        arguments.push_back(builder.load(layout.sums_slot(), f32, first_sum + (gate * problem.units)));
    for (int state = 0; state < problem.states; ++state)
        arguments.push_back(builder.load(layout.old_slot(), f32, layout.state_at(builder, state)));
    const std::vector<Id> next = builder.splice(hook, builder.axes(), arguments);
    for (int state = 0; state < problem.states; ++state)
        builder.store(layout.next_slot(), f32, layout.state_at(builder, state), next[state]);
    return std::move(builder).finish();
}

/// Runs a kernel over (step, batch, unit) at one step.
class Sweep {
public:
    explicit Sweep(const Kernel& kernel)
        : routine_(kernel, choose_strip(kernel, {1, kernel.extents[1], kernel.extents[2]})),
          grid_(kernel.extents, routine_.strip, 1, 3) {}

    std::size_t scratch_bytes() const { return routine_.frame_bytes; }

    void run(Team& team, std::span<std::byte* const> buffers, std::int64_t step) const {
        team.run(grid_.count(), [&](Worker& worker) {
            Frame frame(routine_, worker.scratch(), buffers);
            Box box{{step}, {1}};
            while (const auto task = worker.next()) {
                grid_.place(box, *task);
                frame.run(box);
            }
        });
    }

private:
    Routine routine_;
    Grid grid_;
};

class Steps final : public Executable {
public:
    Steps(const Recurrence& problem, int threads)
        : layout_(problem),
          steps_(problem.steps),
          shares_(std::clamp<std::int64_t>(problem.batch * problem.weight_count() / least_shared_products, 1,
                                           std::min<std::int64_t>(threads, layout_.panels))),
          loop_(product_loop(layout_.vectors)),
          start_(through_memory(problem.start, problem, layout_)),
          cell_(through_memory(problem.cell, problem, layout_)),
          buffers_(workspace_, layout_.next_slot() + 1),
          sums_(workspace_, problem.batch * layout_.sums_pitch()) {
        for (Local<float>& states : states_)
            states = {workspace_, static_cast<std::size_t>(problem.states * problem.batch * problem.units)};
        for (std::int64_t row = 0; row < problem.batch; ++row) {
            state_rows_.push_back(row * problem.units);
            sum_rows_.push_back(row * layout_.sums_pitch());
        }
    }

    std::size_t workspace_bytes() const override { return workspace_.bytes(); }
    std::size_t scratch_bytes() const override { return std::max(start_.scratch_bytes(), cell_.scratch_bytes()); }

    void run(const Context& context) const override {
        const std::span buffers(buffers_.in(context.workspace), layout_.next_slot() + 1);
        std::ranges::copy(context.buffers, buffers.begin());
        const auto place = [&](const Local<float>& array) {
            return reinterpret_cast<std::byte*>(array.in(context.workspace));
        };
        buffers[layout_.sums_slot()] = place(sums_);
        buffers[layout_.old_slot()] = place(states_[0]);
        buffers[layout_.next_slot()] = place(states_[1]);
        start_.run(context.team, buffers, 0);
        for (std::int64_t step = 0; step < steps_; ++step) {
            std::swap(buffers[layout_.old_slot()], buffers[layout_.next_slot()]);
            context.team.run(shares_, [&](Worker& worker) {
                while (const auto share = worker.next()) multiply({buffers, nullptr}, *share, step % 2 == 1);
            });
            cell_.run(context.team, buffers, step);
        }
    }

private:
    /// Steps go through the panels in alternate directions, so that those which the cache still holds come first.
    void multiply(const Thread& thread, std::int64_t share, bool backward) const {
        const std::int64_t first = layout_.panels * share / shares_;
        const std::int64_t last = (layout_.panels * (share + 1) / shares_) - 1;
        const auto panel_at = [&](std::int64_t turn) { return backward ? first + last - turn : turn; };
        const auto weights_at = [&](std::int64_t turn) {
            return thread.floats(layout_.packed_slot) + (panel_at(turn) * layout_.units * layout_.panel_width);
        };
        const Segment terms{0, layout_.units};
        const Destination sums{thread.floats(layout_.sums_slot())};
        for (std::int64_t turn = first; turn <= last; ++turn) {
            loop_({.pixels = layout_.batch,
                   .input = thread.floats(layout_.old_slot()),
                   .input_offsets = state_rows_.data(),
                   .segments = {&terms, 1},
                   .weights = weights_at(turn),
                   .panel_width = layout_.panel_width,
                   .destination = &sums,
                   .output_offsets = sum_rows_.data(),
                   .channel = panel_at(turn) * layout_.panel_width,
                   .upcoming = weights_at(std::min(turn + 1, last))});
        }
    }

    Layout layout_;
    std::int64_t steps_;
    std::int64_t shares_;
    ProductLoop loop_;
    Sweep start_;
    Sweep cell_;
    ScratchPlan workspace_;
    Local<std::byte*> buffers_;
    Local<float> sums_;
    std::array<Local<float>, 2> states_;
    std::vector<std::int64_t> state_rows_;
    std::vector<std::int64_t> sum_rows_;
};

}  // namespace

device::Candidate propose_steps(const Recurrence& problem, int threads) {
    const auto products = static_cast<double>(problem.steps * problem.batch * problem.weight_count());
    return {"persistent", products / vector_lanes() / cycles_per_second / threads, pack(problem, Layout(problem)),
            [problem, threads] { return std::make_shared<Steps>(problem, threads); }};
}

}  // namespace ferrule::cpu
