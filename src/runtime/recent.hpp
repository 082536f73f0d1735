#pragma once

#include <algorithm>
#include <list>
#include <mutex>
#include <optional>
#include <utility>

namespace ferrule::runtime {

/// A few values by key, of which the least recently used goes first. Any thread may use it.
template <class Key, class Value>
class Recent {
public:
    explicit Recent(std::size_t capacity) : capacity_(capacity) {}

    /// The value whose key `matches`, or else what `make` gives: a key and its value. Only one thread makes at a time,
    /// while the others go on finding. `make` may itself call this, for another key.
    template <class Matches, class Make>
    Value find_or_make(Matches matches, Make make) {
        if (std::optional<Value> value = find(matches)) return std::move(*value);
        const std::scoped_lock making(making_);
        if (std::optional<Value> value = find(matches)) return std::move(*value);
        Entries made;
        made.push_back(make());
        // Destroying a value may wait for a device, so that happens after the lock is given up.
        Entries dropped;
        const std::scoped_lock listing(listing_);
        entries_.splice(entries_.begin(), made);
        if (entries_.size() > capacity_) dropped.splice(dropped.end(), entries_, std::prev(entries_.end()));
        return entries_.front().second;
    }

private:
    using Entries = std::list<std::pair<Key, Value>>;

    template <class Matches>
    std::optional<Value> find(Matches matches) {
        const std::scoped_lock listing(listing_);
        const auto found = std::ranges::find_if(entries_, matches, &std::pair<Key, Value>::first);
        if (found == entries_.end()) return std::nullopt;
        entries_.splice(entries_.begin(), entries_, found);
        return found->second;
    }

    std::size_t capacity_;
    std::recursive_mutex making_;
    std::mutex listing_;
    /// The most recently used first.
    Entries entries_;
};

}  // namespace ferrule::runtime
