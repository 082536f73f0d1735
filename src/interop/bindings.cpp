#include "ferrule/bindings.hpp"

#include "interop/bound_plan.hpp"

namespace ferrule {

using interop::BoundPlan;

Bindings Plan::bind(const Resources& resources) const {
    return BoundPlan::handle(std::make_unique<BoundPlan>(*this, resources));
}

Bindings::Bindings(std::unique_ptr<BoundPlan> plan) : plan_(std::move(plan)) {}
Bindings::Bindings(Bindings&& other) noexcept = default;
Bindings& Bindings::operator=(Bindings&& other) noexcept = default;
Bindings::~Bindings() = default;

void Bindings::rebind(std::span<const NamedMemory> changes) {
    BoundPlan::of(*this).rebind(changes);
}

void Bindings::rebind_temporary(const Memory& memory) {
    BoundPlan::of(*this).rebind_temporary(memory);
}

void Bindings::resize(std::span<const NamedExtent> extents) {
    BoundPlan::of(*this).resize(extents);
}

const Shape& Bindings::output_shape(std::string_view name) const {
    return BoundPlan::of(*this).output_shape(name);
}

void Bindings::finish_initialization() {
    BoundPlan::of(*this).finish_initialization();
}

void detail::record(Api api, void* stream, Bindings& bindings, Task task, const Slice& slice) {
    BoundPlan::of(bindings).record(api, stream, task, slice);
}

}  // namespace ferrule
