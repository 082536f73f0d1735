#pragma once

#include "kernel/builder.hpp"

namespace ferrule::kernel {

/// Copies parts of a kernel into a builder, with the source's axis `i` at `coordinates[i]` and its loads and stores
/// confined to `guard`. Only what is asked for, and what that needs, is copied.
class Splice {
public:
    Splice(Builder& builder, const Kernel& source, std::span<const Index> coordinates, Guard guard = {});

    /// Lets `replacement` stand for an instruction of the source.
    void bind(Id source, Id replacement) { copies_[source] = replacement; }
    /// Lets values stand for the source's arguments.
    void bind_arguments(std::span<const Id> arguments);

    Id value(Id source);
    void store(const Store& store);

private:
    Id copy(const Instruction& instruction);
    Index replace(const Atom& atom);
    Index translate(const Index& index);
    Guard translate(const Guard& guard);

    Builder& builder_;
    const Kernel& source_;
    Coordinates coordinates_;
    Guard guard_;
    std::vector<Id> copies_;
};

}  // namespace ferrule::kernel
