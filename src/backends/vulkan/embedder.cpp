#include "backends/vulkan/embedder.hpp"

#include <array>

#include "backends/vulkan/images.hpp"
#include "backends/vulkan/table.hpp"
#include "base/error.hpp"

namespace ferrule::vulkan {
namespace {

std::int64_t count_groups(const Executable& executable) {
    std::int64_t count = 0;
    for (const Dispatch& dispatch : executable.dispatches) count += dispatch.source->groups;
    return count;
}

class Recorder final : public device::Recorder {
public:
    Recorder(std::shared_ptr<const Context> context, ImageSteps work, const PipelineFactory& pipelines)
        : context_(std::move(context)),
          steps_(std::move(work.steps)),
          table_(steps_, *context_, pipelines),
          // Not from the allocator, where it would keep a whole block alive that once held weights.
          block_(*context_, work.staging_bytes + table_.bytes(), Block::Use::device),
          staging_{{block_.address}},
          addresses_(table_.bytes() / sizeof(VkDeviceAddress)),
          groups_(table_.rows().size()) {
        table_.place_at({block_.buffer.get(), work.staging_bytes, block_.address + work.staging_bytes});
    }

    void record(void* stream, const device::Batch& batch) override {
        auto* const commands = static_cast<VkCommandBuffer>(stream);
        require(commands != nullptr, "the command buffer is null");
        if (const std::span<const Row> rows = choose_groups(batch.slice); !rows.empty()) {
            record_full_barrier(*context_, commands);
            record_write(*context_, commands, static_cast<VkBuffer>(batch.words_place.buffer), batch.words_place.offset,
                         std::as_bytes(batch.words));
            write_addresses(commands, rows, batch.sites);
            record_full_barrier(*context_, commands);
            for (const Row& row : rows) {
                if (row.launch.after_barrier && &row != rows.data()) table_.record_barrier(commands);
                dispatch(commands, row, batch.sites);
            }
        }
        if (!batch.copies.empty()) record_full_barrier(*context_, commands);
        for (const auto& [from, to, bytes] : batch.copies) {
            const VkBufferCopy copy{from.offset, to.offset, bytes};
            context_->vk().vkCmdCopyBuffer(commands, static_cast<VkBuffer>(from.buffer),
                                           static_cast<VkBuffer>(to.buffer), 1, &copy);
        }
    }

private:
    /// Sets `groups_`, and gives the rows that have any.
    std::span<const Row> choose_groups(const Slice& slice) {
        const std::span<const Row> rows = table_.rows();
        std::size_t first = rows.size();
        std::size_t end = first;
        device::Parts left;
        for (std::size_t i = 0; i < rows.size(); ++i) {
            const Launch& launch = rows[i].launch;
            if (launch.kernel == 0)
                left = device::parts_in(slice, launch.step, count_groups(executable_of(steps_[launch.step])));
            const std::int64_t count = rows[i].dispatch->source->groups;
            groups_[i] = {std::max<std::int64_t>(left.first, 0), std::min(left.end, count)};
            left = {left.first - count, left.end - count};
            if (groups_[i].empty()) continue;
            first = std::min(first, i);
            end = i + 1;
        }
        return rows.subspan(first, end - first);
    }

    void write_addresses(VkCommandBuffer commands, std::span<const Row> rows, std::span<const device::Site> sites) {
        std::size_t end = 0;
        for (const Row& row : rows) {
            end = (row.offset - rows[0].offset) / sizeof(VkDeviceAddress);
            for (const device::Range& range : row.ranges) {
                const device::Site& site =
                    range.bytes == 0 || range.binding == staging_binding ? staging_ : sites[range.binding];
                addresses_[end++] = site.image != nullptr ? pack_area(site.area) : site.place.address + range.offset;
            }
        }
        table_.record_update(commands, rows[0], std::span(addresses_).first(end));
    }

    void push_images(VkCommandBuffer commands, const Row& row, std::span<const device::Site> sites) const {
        const std::vector<ImageSlot>& images = row.dispatch->source->images;
        if (images.empty()) return;
        std::array<VkDescriptorImageInfo, max_images> views{};
        std::array<VkWriteDescriptorSet, max_images> writes{};
        for (std::uint32_t i = 0; i < images.size(); ++i) {
            const device::Site& site = sites[steps_[row.launch.step].arguments[images[i].slot].binding];
            views.at(i) = {VK_NULL_HANDLE, static_cast<VkImageView>(site.image),
                           static_cast<VkImageLayout>(site.area.layout)};
            writes.at(i) = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                            .dstBinding = i,
                            .descriptorCount = 1,
                            .descriptorType = images[i].descriptor_type(),
                            .pImageInfo = &views.at(i)};
        }
        context_->vk().vkCmdPushDescriptorSetKHR(commands, VK_PIPELINE_BIND_POINT_COMPUTE, row.dispatch->layout.get(),
                                                 1, images.size(), writes.data());
    }

    void dispatch(VkCommandBuffer commands, const Row& row, std::span<const device::Site> sites) const {
        const device::Parts groups = groups_[&row - table_.rows().data()];
        const std::int64_t most = context_->hardware().max_groups;
        for (std::int64_t first = groups.first; first < groups.end; first += most) {
            table_.record_bind(commands, row);
            push_images(commands, row, sites);
            table_.record_dispatch(commands, row, first, std::min(most, groups.end - first));
        }
    }

    std::shared_ptr<const Context> context_;
    std::vector<device::Step> steps_;
    Table table_;
    Block block_;
    device::Site staging_;
    /// Room for one recording: the table's contents, and the groups of each row that the slice has.
    std::vector<VkDeviceAddress> addresses_;
    std::vector<device::Parts> groups_;
};

class Embedder final : public device::Embedder {
public:
    Embedder(std::shared_ptr<const Context> context, std::shared_ptr<Allocator> allocator,
             std::shared_ptr<const PipelineFactory> pipelines)
        : context_(std::move(context)), allocator_(std::move(allocator)), pipelines_(std::move(pipelines)) {}

    device::RangeRules rules() const override { return {detail::Api::vulkan, 16}; }

    std::int64_t count_parts(const device::Executable& executable) const override {
        return count_groups(static_cast<const Executable&>(executable));
    }

    device::Site locate(const Memory& memory, bool written) const override {
        require_adopted();
        if (memory.kind == Memory::Kind::vulkan_image) {
            check_image(context_->hardware(), memory, written);
            return {.image = memory.handle, .area = memory.area};
        }
        auto* const buffer = static_cast<VkBuffer>(memory.handle);
        VkMemoryRequirements whole{};
        context_->vk().vkGetBufferMemoryRequirements(context_->device(), buffer, &whole);
        require(memory.start <= whole.size && memory.bytes <= whole.size - memory.start,
                "{} bytes from offset {} reach past the end of the buffer", memory.bytes, memory.start);
        const VkBufferDeviceAddressInfo info{VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, nullptr, buffer};
        return {
            {context_->vk().vkGetBufferDeviceAddress(context_->device(), &info) + memory.start, buffer, memory.start}};
    }

    std::unique_ptr<device::Recorder> make_recorder(std::vector<device::Step> steps,
                                                    std::span<const device::ImageBinding> images) override {
        require_adopted();
        return std::make_unique<Recorder>(context_, with_images(std::move(steps), images, *pipelines_), *pipelines_);
    }

    void trim() override { allocator_->trim(); }

private:
    void require_adopted() const {
        require(context_->is_adopted(), "a Vulkan plan can be bound only on a device from `vulkan::adopt`");
    }

    std::shared_ptr<const Context> context_;
    std::shared_ptr<Allocator> allocator_;
    std::shared_ptr<const PipelineFactory> pipelines_;
};

}  // namespace

std::shared_ptr<device::Embedder> make_embedder(std::shared_ptr<const Context> context,
                                                std::shared_ptr<Allocator> allocator,
                                                std::shared_ptr<const PipelineFactory> pipelines) {
    return std::make_shared<Embedder>(std::move(context), std::move(allocator), std::move(pipelines));
}

}  // namespace ferrule::vulkan
