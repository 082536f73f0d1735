#pragma once

#include "interop/frame_size.hpp"
#include "interop/ranges.hpp"

namespace ferrule::interop {

/// What `Bindings` refers to. It holds a plan's kernels and what it needs of its weights, but not the plan itself.
class BoundPlan {
public:
    BoundPlan(const Plan& plan, const Resources& resources);

    static Bindings handle(std::unique_ptr<BoundPlan> plan) { return Bindings(std::move(plan)); }
    /// Throws InvalidArgument if the bindings have been moved from.
    static BoundPlan& of(const Bindings& bindings);

    void rebind(std::span<const Bindings::NamedMemory> changes);
    void rebind_temporary(const Memory& memory);
    void resize(std::span<const Bindings::NamedExtent> extents) { size_.resize(extents); }
    const Shape& output_shape(std::string_view name) const;
    void finish_initialization();
    void record(detail::Api api, void* stream, detail::Task task, const Slice& slice);

private:
    using Home = Layout::Home;

    NativeBuffer native(const device::Binding& binding) const { return backend().timeline().native(binding); }
    device::Backend& backend() const { return device_->backend(); }
    /// The start of one of the three ranges: the application's, or else a new one of Ferrule's.
    NativeBuffer find_room(Home home, std::size_t bytes);
    void place_weights(const Plan& plan);
    void place_state(const Plan& plan, const std::optional<State>& initial);
    void make_recorder(const Plan& plan);
    /// Brings `sites_` and `updates_` into line with the ranges.
    void locate();
    void fit_images();
    void run(void* stream, const Slice& slice);

    /// First, because kernels and buffers may refer to the back end until they are destroyed.
    std::shared_ptr<runtime::DeviceState> device_;
    device::Embedder& embedder_;
    Layout layout_;
    Ranges ranges_;
    FrameSize size_;

    /// Ferrule's own memory that is in use for good, and that which only initialising reads.
    std::vector<device::Binding> kept_;
    std::vector<device::Binding> sources_;
    NativeBuffer own_temporary_;
    /// One for each binding.
    std::vector<device::Site> sites_;
    std::vector<device::Copy> initializations_;
    std::vector<device::Copy> resets_;
    /// What ends a run: the next state becomes the present one.
    std::vector<device::Copy> updates_;
    std::unique_ptr<device::Recorder> recorder_;

    bool is_initialized_ = false;
    bool is_finished_ = false;
    /// Where the next slice should begin.
    double position_ = 0;
};

}  // namespace ferrule::interop
