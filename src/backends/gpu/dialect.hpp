#pragma once

#include <span>
#include <string>

#include "base/op.hpp"

// Generated code keeps to what CUDA and GLSL share. Each language's prelude supplies the rest under common names:
//   - the types bool, int, uint, int64_t, uint64_t, float and double, each of which also converts as a function;
//   - `op_NAME`, overloaded on those types, for each `Op` but `cast`;
//   - `to_NAME` for each `DType`, which casts any of those types and gives the type's arithmetic type;
//   - `max` on int and int64_t, `barrier()`, and `unfused_sub` on floats, which no product is fused into.

namespace ferrule::gpu {

/// What a prelude cannot hide. A *run* is `width` neighbouring elements of a buffer, still in their stored type.
/// Its width is a power of two, it is at most 16 bytes, and its index is a multiple of its width.
class Dialect {
public:
    virtual ~Dialect() = default;

    /// `value` has an arithmetic type.
    virtual std::string literal(const Literal& value) const = 0;

    /// `run_type(...) name` declares a run.
    virtual std::string run_type(DType type, int width) const = 0;
    virtual std::string zero_run(DType type, int width) const = 0;
    virtual std::string load_run(int slot, DType type, int width, const std::string& index) const = 0;
    /// One element of a run, in its arithmetic type.
    virtual std::string element(const std::string& run, DType type, int width, int position) const = 0;
    /// A statement that narrows values to `type` and stores them as one run.
    virtual std::string store_run(int slot, DType type, const std::string& index,
                                  std::span<const std::string> values) const = 0;

    /// One of the call's extents, as an int. They do not change while a plan runs.
    virtual std::string extent(int entry) const = 0;

    /// A line that asks for the next loop to be unrolled `count` times. It may be empty.
    virtual std::string unroll(int count) const = 0;

    /// True if a group may wait for an earlier group of its launch.
    virtual bool starts_groups_in_order() const { return false; }
    /// Then this is an expression, for all threads together, that gives `op` over the 32-bit `total` of each earlier
    /// group of a row of `pieces` groups, or else `nothing`. The slot has two zeroed u64 *cells* for each group.
    virtual std::string look_back(int /*slot*/, std::int64_t /*pieces*/, Op /*op*/, const std::string& /*total*/,
                                  const std::string& /*nothing*/) const {
        return {};
    }
};

/// The name of the type in which values of `type` are held.
std::string_view type_name(DType type);

}  // namespace ferrule::gpu
