#include "backends/vulkan/replay.hpp"

#include <algorithm>
#include <utility>

#include "backends/vulkan/barriers.hpp"
#include "base/error.hpp"
#include "base/math.hpp"

namespace ferrule::vulkan {
namespace {

/// The most that vkCmdUpdateBuffer takes at once.
constexpr std::size_t max_update_bytes = 65536;

/// One dispatch's part of the table of addresses.
struct Row {
    std::size_t offset = 0;
    std::vector<device::Range> ranges;
    /// What the device's copy holds once submitted work has run. Empty if that is unknown.
    std::vector<VkDeviceAddress> addresses;
};

const Executable& executable_of(const device::Step& step) {
    return static_cast<const Executable&>(*step.executable);
}

Row make_row(const device::Step& step, const Dispatch& dispatch, std::size_t offset) {
    const std::map<int, std::size_t>& scratch = executable_of(step).scratch_offsets;
    Row row{offset};
    for (const int slot : dispatch.slots) {
        row.ranges.push_back(scratch.contains(slot) ? step.workspace : step.arguments.at(slot));
        if (scratch.contains(slot)) row.ranges.back().offset += scratch.at(slot);
    }
    return row;
}

/// The Vulkan objects of a replay, which must outlast its submissions.
struct Recording {
    std::vector<device::Step> steps;
    Owned<VkDescriptorSetLayout> set_layout;
    Owned<VkPipelineLayout> layout;
    Owned<VkDescriptorPool> descriptor_pool;
    VkDescriptorSet table{};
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

    void barrier() {
        constexpr VkPipelineStageFlags stage = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
        const VkMemoryBarrier barrier{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_SHADER_WRITE_BIT,
                                      VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT};
        context_.vk().vkCmdPipelineBarrier(piece(), stage, stage, 0, 1, &barrier, 0, nullptr, 0, nullptr);
    }

    /// A dispatch with more groups than the device takes at once, or more work than a piece, goes in slices.
    void dispatch(const Dispatch& dispatch, std::uint32_t row_offset) {
        const Hardware& hardware = context_.hardware();
        const VolkDeviceTable& vk = context_.vk();
        const double group_work = dispatch.work / static_cast<double>(dispatch.groups);
        const auto most = static_cast<std::int64_t>(
            std::clamp(hardware.max_submitted_work / group_work, 1.0, static_cast<double>(hardware.max_groups)));
        const std::int64_t slice = ceil_div(dispatch.groups, ceil_div(dispatch.groups, most));
        for (std::int64_t first = 0; first < dispatch.groups; first += slice) {
            const auto first_group = static_cast<std::uint32_t>(first);
            const auto count = static_cast<std::uint32_t>(std::min(slice, dispatch.groups - first));
            if (work_ > 0 && work_ + (count * group_work) > hardware.max_submitted_work) {
                end_piece();
                start_piece();
            }
            work_ += count * group_work;
            vk.vkCmdBindPipeline(piece(), VK_PIPELINE_BIND_POINT_COMPUTE, dispatch.pipeline.get());
            vk.vkCmdBindDescriptorSets(piece(), VK_PIPELINE_BIND_POINT_COMPUTE, recording_.layout.get(), 0, 1,
                                       &recording_.table, 1, &row_offset);
            vk.vkCmdPushConstants(piece(), recording_.layout.get(), VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof first_group,
                                  &first_group);
            vk.vkCmdDispatch(piece(), count, 1, 1);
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
          recording_(
              std::make_shared<Recording>(Recording{std::move(steps), pipelines.set_layout(), pipelines.layout()})) {
        const std::vector<Launch> launches = place_barriers(recording_->steps);
        if (const std::optional<Race> race = is_validating() ? find_race(recording_->steps, launches) : std::nullopt) {
            fail<DeviceError>("no barrier separates steps {} and {}", launches[race->first].step,
                              launches[race->second].step);
        }
        lay_out_table(launches, allocator);
        Encoder encoder(context_, *recording_);
        for (std::size_t i = 0; i < launches.size(); ++i) {
            if (launches[i].after_barrier) encoder.barrier();
            encoder.dispatch(dispatch_of(launches[i]), rows_[i].offset);
        }
        encoder.end_piece();
    }

    Replay(const Replay&) = delete;
    Replay& operator=(const Replay&) = delete;
    ~Replay() override { queue_->retire(std::move(recording_)); }

    void launch(std::span<const device::Binding> bindings) override {
        if (!rebind(bindings)) {
            submit({}, {});
            return;
        }
        try {
            submit([&](VkCommandBuffer commands) { update_table(commands); }, {});
        } catch (const Error&) {
            bound_.clear();
            for (Row& row : rows_) row.addresses.clear();
            throw;
        }
    }

    std::vector<double> time(std::span<const device::Binding> bindings, int runs) override;

private:
    const Dispatch& dispatch_of(const Launch& launch) const {
        return executable_of(recording_->steps[launch.step]).dispatches[launch.kernel];
    }

    void lay_out_table(std::span<const Launch> launches, Allocator& allocator);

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

    void update_table(VkCommandBuffer commands) {
        const Place table = place_of(table_);
        for (Row& row : rows_) {
            bool moved = row.addresses.empty();
            row.addresses.resize(row.ranges.size());
            for (std::size_t i = 0; i < row.ranges.size(); ++i) {
                const device::Range& range = row.ranges[i];
                const VkDeviceAddress address = range.bytes > 0 ? bound_.at(range.binding) + range.offset : 0;
                moved |= std::exchange(row.addresses[i], address) != address;
            }
            const std::span<const std::byte> bytes = std::as_bytes(std::span(row.addresses));
            for (std::size_t done = 0; moved && done < bytes.size(); done += max_update_bytes) {
                context_.vk().vkCmdUpdateBuffer(commands, table.buffer, table.offset + row.offset + done,
                                                std::min(max_update_bytes, bytes.size() - done), &bytes[done]);
            }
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
    /// One for each launch.
    std::vector<Row> rows_;
    /// The address of each binding in the last launch.
    std::vector<VkDeviceAddress> bound_;
};

void Replay::lay_out_table(std::span<const Launch> launches, Allocator& allocator) {
    std::size_t end = 0;
    std::size_t widest = 16;
    for (const Launch& launch : launches) {
        rows_.push_back(make_row(recording_->steps[launch.step], dispatch_of(launch), end));
        const std::size_t bytes = round_up(rows_.back().ranges.size() * sizeof(VkDeviceAddress), 16);
        widest = std::max(widest, bytes);
        end += round_up(bytes, device::alignment);
    }
    table_.buffer = allocator.allocate(end + widest);

    const VolkDeviceTable& vk = context_.vk();
    const VkDescriptorPoolSize size{VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC, 1};
    recording_->descriptor_pool =
        context_.create(vk.vkCreateDescriptorPool, vk.vkDestroyDescriptorPool,
                        {VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, nullptr, 0, 1, 1, &size}, "recording a plan");
    VkDescriptorSetLayout const layout = recording_->set_layout.get();
    const VkDescriptorSetAllocateInfo set{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, nullptr,
                                          recording_->descriptor_pool.get(), 1, &layout};
    check(vk.vkAllocateDescriptorSets(context_.device(), &set, &recording_->table), "recording a plan");
    const VkDescriptorBufferInfo window{place_of(table_).buffer, place_of(table_).offset, widest};
    const VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                     .dstSet = recording_->table,
                                     .descriptorCount = 1,
                                     .descriptorType = size.type,
                                     .pBufferInfo = &window};
    vk.vkUpdateDescriptorSets(context_.device(), 1, &write, 0, nullptr);
}

std::vector<double> Replay::time(std::span<const device::Binding> bindings, int runs) {
    if (runs <= 0) return {};
    const VolkDeviceTable& vk = context_.vk();
    const std::uint32_t count = 2 * runs;
    const Owned<VkQueryPool> stamps = context_.create(
        vk.vkCreateQueryPool, vk.vkDestroyQueryPool,
        {VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO, nullptr, 0, VK_QUERY_TYPE_TIMESTAMP, count}, "timing a plan");
    const auto stamp = [&](std::uint32_t number) {
        return [&, number](VkCommandBuffer commands) {
            vk.vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, stamps.get(), number);
        };
    };
    rebind(bindings);
    Ticket last = queue_->submit([&](VkCommandBuffer commands) {
        update_table(commands);
        vk.vkCmdResetQueryPool(commands, stamps.get(), 0, count);
    });
    for (std::uint32_t number = 0; number < count; number += 2) last = submit(stamp(number), stamp(number + 1));
    queue_->wait(last);

    std::vector<std::uint64_t> ticks(count);
    check(vk.vkGetQueryPoolResults(context_.device(), stamps.get(), 0, count, count * sizeof ticks[0], ticks.data(),
                                   sizeof ticks[0], VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
          "timing a plan");
    const std::uint64_t valid = ~std::uint64_t{0} >> (64 - context_.hardware().timestamp_bits);
    std::vector<double> seconds;
    for (std::size_t i = 0; i < count; i += 2) {
        seconds.push_back(static_cast<double>((ticks[i + 1] - ticks[i]) & valid) *
                          context_.hardware().timestamp_seconds);
    }
    return seconds;
}

}  // namespace

std::unique_ptr<device::Replay> record_replay(std::vector<device::Step> steps, std::shared_ptr<Queue> queue,
                                              Allocator& allocator, const PipelineFactory& pipelines) {
    return std::make_unique<Replay>(std::move(steps), std::move(queue), allocator, pipelines);
}

}  // namespace ferrule::vulkan
