#include "runtime/claims.hpp"

namespace ferrule::runtime {

Claims::~Claims() {
    if (entries_.empty()) return;
    // A part of the work may have been submitted before the failure.
    try {
        end(device_->timeline().mark());
    } catch (...) {
        end({});
    }
}

void Claims::add(const Tensor& tensor, Intent intent) {
    const View& view = TensorAccess::of(tensor);
    Entry& entry = entries_.emplace_back(Entry{&view, nullptr, intent_for_range(view, intent)});
    entry.replica = &view.storage->claim(device_, intent != Intent::read);
}

device::Binding Claims::bind(std::size_t index) {
    const auto& [view, replica, intent] = entries_[index];
    return view->storage->bind(*replica, intent, view->bytes);
}

Event Claims::finish() {
    const device::Ticket ticket = device_->timeline().mark();
    end(ticket);
    return device_->event(ticket);
}

void Claims::end(device::Ticket ticket) {
    for (const auto& [view, replica, intent] : entries_) {
        if (replica != nullptr) view->storage->unclaim(*replica, intent != Intent::read, ticket);
    }
    entries_.clear();
}

}  // namespace ferrule::runtime
