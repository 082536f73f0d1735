#include "interop/ranges.hpp"

#include <array>

#include "base/error.hpp"
#include "base/shape.hpp"
#include "base/text.hpp"

namespace ferrule::interop {
namespace {

using Home = Layout::Home;
using Kind = Memory::Kind;

template <class Number>
bool intersect(Number a, Number a_length, Number b, Number b_length) {
    return std::max(a, b) < std::min(a + a_length, b + b_length);
}

void check_count(std::span<const Memory> given, std::span<const TensorRequirements> needed, std::string_view role) {
    if (given.size() == needed.size()) return;
    fail("the plan has {} {} ({}), but memory was given for {}", needed.size(), role,
         join(needed, ", ", [](const TensorRequirements& tensor) { return "'" + tensor.name + "'"; }), given.size());
}

bool belongs_to(detail::Api api, Kind kind) {
    if (api == detail::Api::vulkan) return kind == Kind::vulkan_buffer || kind == Kind::vulkan_image;
    return kind == (api == detail::Api::cuda ? Kind::cuda : Kind::host);
}

}  // namespace

Ranges::Ranges(const Layout& layout, const device::Embedder& embedder, const Resources& resources)
    : layout_(layout), embedder_(embedder) {
    check_count(resources.inputs, layout.needs.inputs, "inputs");
    check_count(resources.outputs, layout.needs.outputs, "outputs");
    std::vector<Memory> all = resources.inputs;
    all.insert(all.end(), resources.outputs.begin(), resources.outputs.end());
    all.insert(all.end(), {resources.persistent, resources.temporary, resources.state});
    for (const Memory& memory : all) {
        const bool is_left_out = memory.kind == Kind::none && draft_.size() >= ports();
        draft_.push_back(is_left_out ? Entry{} : check(draft_.size(), memory));
    }
    commit();
}

std::size_t Ranges::entry_of(std::string_view name) const {
    std::optional<std::size_t> found;
    for (std::size_t entry = 0; entry < ports(); ++entry) {
        if (layout_.port(entry).name != name) continue;
        require(!found, "'{}' names both an input and an output; rename one, or bind again", name);
        found = entry;
    }
    if (!found) fail("the plan has no input or output '{}'", name);
    return *found;
}

std::string Ranges::name_of(std::size_t entry) const {
    if (entry >= ports())
        return fmt::format("the {} range", std::array{"persistent", "temporary", "state"}.at(entry - ports()));
    return fmt::format("{} '{}'", layout_.is_output(entry) ? "output" : "input", layout_.port(entry).name);
}

const RangeRequirements& Ranges::needs_of(std::size_t entry) const {
    if (entry < ports()) return layout_.port(entry);
    const Requirements& needs = layout_.needs;
    return *std::array{&needs.persistent, &needs.temporary, &needs.state}.at(entry - ports());
}

void Ranges::check_image(std::size_t entry) const {
    require(entry < ports(), "it cannot be an image");
    const TensorRequirements& tensor = layout_.port(entry);
    const Shape& shape = tensor.shape;
    if (tensor.dtype != f32 || shape.size() != 3 || shape[2] != 4 || tensor.bytes == 0) {
        fail("an image stands for f32 [height, width, 4], not {} {}; `with_frames` makes such inputs and outputs",
             to_string(tensor.dtype), to_string(shape));
    }
    require(tensor.strides[0] == 4 * shape[1] && tensor.strides[1] == 4 && tensor.strides[2] == 1,
            "an image cannot stand for a tensor with strides of its own");
}

Ranges::Entry Ranges::check(std::size_t entry, const Memory& memory) const try {
    const RangeRequirements& needs = needs_of(entry);
    if (needs.bytes == 0 && memory.kind != Kind::vulkan_image) return {};
    require(memory.kind != Kind::none, "no memory was given");
    require(belongs_to(embedder_.rules().api, memory.kind), "the memory is for another kind of device");
    const bool written = layout_.is_output(entry);
    if (memory.kind == Kind::vulkan_image) {
        check_image(entry);
        return {memory, embedder_.locate(memory, written)};
    }
    require(memory.handle != nullptr || (memory.kind != Kind::vulkan_buffer && memory.start != 0),
            "the memory is null");
    require(memory.bytes >= needs.bytes, "it has {} bytes, but needs {}", memory.bytes, needs.bytes);
    const device::Site site = embedder_.locate(memory, written);
    require(site.place.address % needs.alignment == 0, "it starts {} bytes past a multiple of {}, its alignment",
            site.place.address % needs.alignment, needs.alignment);
    return {memory, site};
} catch (const Error&) {
    rethrow_with_context(name_of(entry));
}

void Ranges::replace(std::size_t entry, const Memory& memory) {
    if ((memory.kind == Kind::vulkan_image) != (site(entry).image != nullptr)) {
        fail("{}: changing between an image and a range takes other kernels, so bind again", name_of(entry));
    }
    draft_[entry] = check(entry, memory);
}

/// What kernels read past the end of a tensor may be anyone's, so it does not count.
bool Ranges::overlap(std::size_t a, std::size_t b) const {
    const device::Site& x = draft_[a].site;
    const device::Site& y = draft_[b].site;
    if (x.image != nullptr || y.image != nullptr) {
        return x.image == y.image && intersect(x.area.x, x.area.width, y.area.x, y.area.width) &&
               intersect(x.area.y, x.area.height, y.area.y, y.area.height);
    }
    const auto length = [&](std::size_t entry) -> std::uint64_t {
        if (draft_[entry].memory.kind == Kind::none) return 0;
        return entry < ports() ? layout_.parts[layout_.port_bindings[entry]].bytes : needs_of(entry).bytes;
    };
    return intersect(x.place.address, length(a), y.place.address, length(b));
}

void Ranges::commit() {
    // Inputs come first, and only they may overlap each other.
    for (std::size_t b = layout_.needs.inputs.size(); b < draft_.size(); ++b) {
        for (std::size_t a = 0; a < b; ++a) {
            if (overlap(a, b)) fail("{} overlaps {}", name_of(b), name_of(a));
        }
    }
    entries_ = draft_;
}

}  // namespace ferrule::interop
