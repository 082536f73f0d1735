#pragma once

#include <cstddef>
#include <memory>
#include <vector>

namespace ferrule::device {

/// Compiled work. Each back end derives its own kind, which knows how to launch. It is immutable and holds no tensor,
/// so steps and plans share it.
class Executable {
public:
    virtual ~Executable() = default;

    /// Scratch memory that it needs while it runs. The contents are undefined at the start.
    virtual std::size_t workspace_bytes() const { return 0; }
    virtual std::size_t kernel_count() const { return 1; }
};

/// Bytes of one of a plan's bindings.
struct Range {
    std::size_t binding = 0;
    std::size_t offset = 0;
    /// 0 for a slot that the step does not touch, whose other members then mean nothing.
    std::size_t bytes = 0;
    bool written = false;
};

/// One executable with its memory.
struct Step {
    std::shared_ptr<const Executable> executable;
    /// By slot.
    std::vector<Range> arguments;
    Range workspace;
};

/// True if one of the steps writes bytes that the other touches, so that they must keep their order.
bool conflict(const Step& a, const Step& b);

}  // namespace ferrule::device
