#pragma once

#include "interop/layout.hpp"

namespace ferrule::interop {

/// The memory that the application has given one plan, checked: an entry for each input and output, and then one for
/// each of the persistent, temporary and state ranges. After the constructor, nothing allocates unless it throws.
class Ranges {
public:
    /// Throws InvalidArgument, naming the range. `layout` and `embedder` outlive it.
    Ranges(const Layout& layout, const device::Embedder& embedder, const Resources& resources);

    std::size_t entry_of(Layout::Home home) const { return ports() + static_cast<std::size_t>(home) - 1; }
    /// Throws InvalidArgument if no input or output has the name.
    std::size_t entry_of(std::string_view name) const;
    std::size_t ports() const { return layout_.port_bindings.size(); }
    bool is_given(std::size_t entry) const { return entries_[entry].memory.kind != Memory::Kind::none; }
    const device::Site& site(std::size_t entry) const { return entries_[entry].site; }
    /// Such as "input 'x'".
    std::string name_of(std::size_t entry) const;

    /// A change is begun, has entries replaced, and takes effect only if it is committed without an error.
    void begin_change() { draft_ = entries_; }
    void replace(std::size_t entry, const Memory& memory);
    void commit();

private:
    struct Entry {
        Memory memory;
        device::Site site;
    };

    const RangeRequirements& needs_of(std::size_t entry) const;
    Entry check(std::size_t entry, const Memory& memory) const;
    void check_image(std::size_t entry) const;
    bool overlap(std::size_t a, std::size_t b) const;

    const Layout& layout_;
    const device::Embedder& embedder_;
    std::vector<Entry> entries_;
    std::vector<Entry> draft_;
};

}  // namespace ferrule::interop
