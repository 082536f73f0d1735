#include "interop/bound_plan.hpp"

#include <array>

#include "base/error.hpp"

namespace ferrule::interop {
namespace {

NativeBuffer operator+(const NativeBuffer& place, std::size_t bytes) {
    return {place.address + bytes, place.buffer, place.offset + bytes};
}

std::string_view namespace_of(detail::Api api) {
    return std::array{"ferrule::cpu", "ferrule::cuda", "ferrule::vulkan"}.at(static_cast<std::size_t>(api));
}

std::vector<std::byte> initial_contents(const TensorRequirements& needs, const detail::StateDeclaration& declaration,
                                        const std::optional<State>& state) {
    const HostArray& declared = declaration.initial;
    const Tensor tensor =
        state ? state->get(needs.name) : Tensor::from_bytes(needs.dtype, declared.shape(), declared.bytes());
    require(tensor.dtype() == needs.dtype && tensor.shape() == needs.shape,
            "state '{}' starts as {} {}, but the plan needs {} {}", needs.name, to_string(tensor.dtype()),
            to_string(tensor.shape()), to_string(needs.dtype), to_string(needs.shape));
    return tensor.to_bytes();
}

}  // namespace

BoundPlan::BoundPlan(const Plan& plan, const Resources& resources)
    : device_(PlanAccess::device(plan)),
      embedder_(backend().embedder()),
      layout_(plan),
      ranges_(layout_, embedder_, resources),
      size_(plan),
      sites_(layout_.parts.size()) {
    make_recorder(plan);
    own_temporary_ = find_room(Home::temporary, layout_.needs.temporary.bytes);
    place_weights(plan);
    place_state(plan, resources.initial_state);
    locate();
    is_initialized_ = initializations_.empty();
    // The application's queue is not ordered after the one that fills the weights, or that last used the new buffers.
    backend().synchronize();
}

BoundPlan& BoundPlan::of(const Bindings& bindings) {
    require(bindings.plan_ != nullptr, "the bindings have been moved from");
    return *bindings.plan_;
}

void BoundPlan::make_recorder(const Plan& plan) {
    std::vector<device::ImageBinding> images;
    for (std::size_t port = 0; port < ranges_.ports(); ++port) {
        if (ranges_.site(port).image == nullptr) continue;
        const Shape& shape = layout_.port(port).shape;
        images.push_back({layout_.port_bindings[port], shape[0], shape[1]});
    }
    recorder_ = embedder_.make_recorder(PlanAccess::loaded(plan).data().steps, images);
}

NativeBuffer BoundPlan::find_room(Home home, std::size_t bytes) {
    const std::size_t entry = ranges_.entry_of(home);
    if (ranges_.is_given(entry) || bytes == 0) return ranges_.site(entry).place;
    return native(kept_.emplace_back(device::Binding{backend().allocate(bytes)}));
}

void BoundPlan::place_weights(const Plan& plan) {
    const std::size_t entry = ranges_.entry_of(Home::persistent);
    std::size_t binding = layout_.first_weight;
    for (const device::Binding& weight : PlanAccess::loaded(plan).data().weights) {
        const Layout::Part& part = layout_.parts[binding];
        NativeBuffer& place = sites_[binding++].place;
        if (!ranges_.is_given(entry)) {
            place = native(kept_.emplace_back(weight));
        } else if (part.bytes > 0) {
            place = ranges_.site(entry).place + part.offset;
            initializations_.push_back({native(sources_.emplace_back(weight)), place, part.bytes});
        }
    }
}

void BoundPlan::place_state(const Plan& plan, const std::optional<State>& initial) {
    const bool is_given = ranges_.is_given(ranges_.entry_of(Home::state));
    const NativeBuffer start = find_room(Home::state, layout_.needs.state.bytes);
    const device::Binding own = is_given || layout_.needs.state.bytes == 0 ? device::Binding{} : kept_.back();
    for (std::size_t i = 0; i < layout_.variables.size(); ++i) {
        const TensorRequirements& needs = layout_.needs.states[i];
        const std::vector<std::byte> contents =
            initial_contents(needs, PlanAccess::signature(plan).declarations()[i], initial);
        if (contents.empty()) continue;
        const NativeBuffer place = sites_[layout_.variables[i].current].place = start + needs.offset;
        const bool is_carried = layout_.variables[i].next.has_value();
        if (!is_given) backend().upload(contents, {own.buffer, needs.offset});
        if (!is_given && !is_carried) continue;

        const device::Binding source{backend().allocate(contents.size())};
        backend().upload(contents, source);
        (is_carried ? kept_ : sources_).push_back(source);
        const device::Copy copy{native(source), place, contents.size()};
        if (is_given) initializations_.push_back(copy);
        if (is_carried) resets_.push_back(copy);
    }
}

void BoundPlan::locate() {
    for (std::size_t port = 0; port < ranges_.ports(); ++port) sites_[layout_.port_bindings[port]] = ranges_.site(port);
    const std::size_t entry = ranges_.entry_of(Home::temporary);
    const NativeBuffer temporary = ranges_.is_given(entry) ? ranges_.site(entry).place : own_temporary_;
    for (std::size_t binding = 0; binding < layout_.first_weight; ++binding) {
        const Layout::Part& part = layout_.parts[binding];
        if (part.home == Home::temporary) sites_[binding].place = temporary + part.offset;
    }
    updates_.clear();
    for (const auto& [current, next] : layout_.variables) {
        const std::size_t bytes = layout_.parts[current].bytes;
        if (next && bytes > 0) updates_.push_back({sites_[*next].place, sites_[current].place, bytes});
    }
}

void BoundPlan::rebind(std::span<const Bindings::NamedMemory> changes) {
    ranges_.begin_change();
    for (const auto& [name, memory] : changes) ranges_.replace(ranges_.entry_of(name), memory);
    ranges_.commit();
    locate();
}

void BoundPlan::rebind_temporary(const Memory& memory) {
    ranges_.begin_change();
    ranges_.replace(ranges_.entry_of(Home::temporary), memory);
    ranges_.commit();
    locate();
}

const Shape& BoundPlan::output_shape(std::string_view name) const {
    const std::vector<TensorRequirements>& outputs = layout_.needs.outputs;
    const auto found = std::ranges::find(outputs, name, &TensorRequirements::name);
    require(found != outputs.end(), "the plan has no output '{}'", name);
    const std::size_t port = layout_.needs.inputs.size() + (found - outputs.begin());
    return size_.output(layout_.port_bindings[port] - layout_.first_output);
}

void BoundPlan::finish_initialization() {
    is_initialized_ = is_finished_ = true;
    sources_.clear();
    embedder_.trim();
}

/// An image may be smaller than the largest frame, so only a run can tell whether it is large enough.
void BoundPlan::fit_images() {
    for (std::size_t port = 0; port < ranges_.ports(); ++port) {
        const device::Site& given = ranges_.site(port);
        if (given.image == nullptr) continue;
        const std::size_t binding = layout_.port_bindings[port];
        const Shape& shape =
            layout_.is_output(port) ? size_.output(binding - layout_.first_output) : size_.input(binding);
        if (given.area.height < shape[0] || given.area.width < shape[1]) {
            fail("{}: its image has {} x {} pixels, but the frame has {} x {}", ranges_.name_of(port), given.area.width,
                 given.area.height, shape[1], shape[0]);
        }
        sites_[binding].area.height = shape[0];
        sites_[binding].area.width = shape[1];
    }
}

void BoundPlan::run(void* stream, const Slice& slice) {
    require(is_initialized_, "the persistent and state ranges must be initialised before the plan runs");
    require(0 <= slice.begin && slice.begin <= slice.end, "a slice cannot go from {} to {}", slice.begin, slice.end);
    fit_images();
    if (slice.begin != position_ && device_->debug()) {
        device_->debug()(
            fmt::format("a slice begins at step {}, but the work so far ends at step {}", slice.begin, position_));
    }
    const bool is_last = std::isinf(slice.end);
    device::Batch batch{.slice = slice, .sites = sites_};
    if (layout_.extents_binding) {
        batch.words = size_.entries();
        batch.words_place = sites_[*layout_.extents_binding].place;
    }
    if (is_last) batch.copies = updates_;
    recorder_->record(stream, batch);
    position_ = is_last ? 0 : slice.end;
}

void BoundPlan::record(detail::Api api, void* stream, detail::Task task, const Slice& slice) {
    require(api == embedder_.rules().api, "bindings on {} are for the calls of {}, not {}", device_->id(),
            namespace_of(embedder_.rules().api), namespace_of(api));
    if (task == detail::Task::run) {
        run(stream, slice);
    } else if (task == detail::Task::reset) {
        recorder_->record(stream, {.copies = resets_});
    } else {
        require(!is_finished_, "the bindings cannot be initialised after `finish_initialization`");
        recorder_->record(stream, {.copies = initializations_});
        is_initialized_ = true;
    }
}

}  // namespace ferrule::interop
