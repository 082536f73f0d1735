#include "backends/vulkan/replay.hpp"

#include <algorithm>
#include <utility>

#include "backends/vulkan/table.hpp"
#include "backends/vulkan/timestamps.hpp"
#include "base/math.hpp"

namespace ferrule::vulkan {
namespace {

/// The Vulkan objects of a replay, which must outlast its submissions.
struct Recording {
    Recording(std::vector<device::Step> work, const Context& context, const PipelineFactory& pipelines)
        : steps(std::move(work)), table(steps, context, pipelines) {}

    std::vector<device::Step> steps;
    Table table;
    Owned<VkCommandPool> command_pool;
    /// Each is submitted by itself, so that no watchdog sees one long job.
    std::vector<VkCommandBuffer> pieces;
};

/// Writes dispatches into as many pieces as their work needs.
class Encoder {
public:
    Encoder(const Context& context, Recording& recording) : context_(context), recording_(recording) {
        recording_.command_pool = create_command_pool(context_, 0);
        start_piece();
        record_full_barrier(context_, piece());
    }

    /// A dispatch with more groups than the device takes at once, or more work than a piece, goes in slices.
    void dispatch(const Row& row) {
        const Hardware& hardware = context_.hardware();
        const Source& source = *row.dispatch->source;
        if (row.launch.after_barrier) recording_.table.record_barrier(piece());
        const double group_work = source.work / static_cast<double>(source.groups);
        const auto most = static_cast<std::int64_t>(
            std::clamp(hardware.max_submitted_work / group_work, 1.0, static_cast<double>(hardware.max_groups)));
        const std::int64_t slice = ceil_div(source.groups, ceil_div(source.groups, most));
        for (std::int64_t first = 0; first < source.groups; first += slice) {
            const auto count = static_cast<std::uint32_t>(std::min(slice, source.groups - first));
            if (work_ > 0 && work_ + (count * group_work) > hardware.max_submitted_work) {
                end_piece();
                start_piece();
            }
            work_ += count * group_work;
            recording_.table.record_bind(piece(), row);
            recording_.table.record_dispatch(piece(), row, first, count);
        }
    }

    void end_piece() { check(context_.vk().vkEndCommandBuffer(piece()), "recording a plan"); }

private:
    VkCommandBuffer piece() const { return recording_.pieces.back(); }

    void start_piece() {
        recording_.pieces.push_back(allocate_commands(context_, recording_.command_pool.get()));
        begin_commands(context_, piece(), VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT);
        work_ = 0;
    }

    const Context& context_;
    Recording& recording_;
    double work_ = 0;
};

class Replay final : public device::Replay {
public:
    Replay(std::vector<device::Step> steps, std::shared_ptr<Queue> queue, Allocator& allocator,
           const PipelineFactory& pipelines)
        : queue_(std::move(queue)),
          context_(queue_->context()),
          recording_(std::make_shared<Recording>(std::move(steps), context_, pipelines)),
          table_{allocator.allocate(recording_->table.bytes())} {
        for (const Row& row : recording_->table.rows()) addresses_.emplace_back(row.ranges.size());
        recording_->table.place_at(place_of(table_));
        Encoder encoder(context_, *recording_);
        for (const Row& row : recording_->table.rows()) encoder.dispatch(row);
        encoder.end_piece();
    }

    Replay(const Replay&) = delete;
    Replay& operator=(const Replay&) = delete;
    ~Replay() override { queue_->retire(std::move(recording_)); }

    void launch(std::span<const device::Binding> bindings) override {
        const bool was_known = std::exchange(is_table_known_, false);
        const auto update = [&](VkCommandBuffer commands) { update_table(commands, was_known); };
        submit(rebind(bindings) || !was_known ? Commands(update) : Commands(), {});
        is_table_known_ = true;
    }

    std::vector<double> time(std::span<const device::Binding> bindings, int runs) override;

private:
    /// True if any binding is not where it was.
    bool rebind(std::span<const device::Binding> bindings) {
        bool moved = bound_.size() != bindings.size();
        bound_.resize(bindings.size());
        for (std::size_t i = 0; i < bindings.size(); ++i) {
            const VkDeviceAddress address = bindings[i].buffer ? place_of(bindings[i]).address : 0;
            moved |= std::exchange(bound_[i], address) != address;
        }
        return moved;
    }

    /// Writes the rows that have moved, or all if the table is not known.
    void update_table(VkCommandBuffer commands, bool is_known) {
        const std::span<const Row> rows = recording_->table.rows();
        for (std::size_t number = 0; number < rows.size(); ++number) {
            const Row& row = rows[number];
            std::vector<VkDeviceAddress>& addresses = addresses_[number];
            bool moved = !is_known;
            for (std::size_t i = 0; i < row.ranges.size(); ++i) {
                const device::Range& range = row.ranges[i];
                const VkDeviceAddress address = range.bytes > 0 ? bound_.at(range.binding) + range.offset : 0;
                moved |= std::exchange(addresses[i], address) != address;
            }
            if (moved) recording_->table.record_update(commands, row, addresses);
        }
    }

    Ticket submit(const Commands& before, const Commands& after) {
        const std::vector<VkCommandBuffer>& pieces = recording_->pieces;
        const Commands none;
        Ticket ticket = 0;
        for (VkCommandBuffer const piece : pieces) {
            ticket =
                queue_->submit(piece == pieces.front() ? before : none, piece, piece == pieces.back() ? after : none);
        }
        return ticket;
    }

    std::shared_ptr<Queue> queue_;
    const Context& context_;
    std::shared_ptr<Recording> recording_;
    device::Binding table_;
    /// What each row of the device's table holds once submitted work has run.
    std::vector<std::vector<VkDeviceAddress>> addresses_;
    /// The address of each binding in the last launch.
    std::vector<VkDeviceAddress> bound_;
    /// False at first, and after a submission that failed, when the device's table may hold anything.
    bool is_table_known_ = false;
};

std::vector<double> Replay::time(std::span<const device::Binding> bindings, int runs) {
    if (runs <= 0) return {};
    const std::uint32_t count = 2 * runs;
    const Timestamps stamps(context_, count);
    const auto stamp = [&](std::uint32_t number) {
        return [&, number](VkCommandBuffer commands) { stamps.record_write(commands, number); };
    };
    const bool was_known = std::exchange(is_table_known_, false);
    rebind(bindings);
    try {
        Ticket last = queue_->submit([&](VkCommandBuffer commands) {
            update_table(commands, was_known);
            stamps.record_reset(commands);
        });
        for (std::uint32_t number = 0; number < count; number += 2) last = submit(stamp(number), stamp(number + 1));
        queue_->wait(last);
    } catch (...) {
        queue_->retire(stamps.pool());
        throw;
    }
    is_table_known_ = true;

    std::vector<double> seconds;
    for (std::uint32_t number = 0; number < count; number += 2)
        seconds.push_back(stamps.seconds_between(stamps.ticks(number), stamps.ticks(number + 1)));
    return seconds;
}

}  // namespace

std::unique_ptr<device::Replay> record_replay(std::vector<device::Step> steps, std::shared_ptr<Queue> queue,
                                              Allocator& allocator, const PipelineFactory& pipelines) {
    return std::make_unique<Replay>(std::move(steps), std::move(queue), allocator, pipelines);
}

}  // namespace ferrule::vulkan
