#pragma once

#include <string>
#include <vector>

#include "backends/gpu/dialect.hpp"
#include "kernel/kernel.hpp"

namespace ferrule::gpu {

/// A hook as statements. They read axis `n` from a variable `in` of `index_type`, and argument `n` from
/// `arguments[n]`. Neighbouring loads and stores are joined into runs.
struct Block {
    /// Declares the variables that `fetches` fills.
    std::string variables;
    /// Every load whose address needs no other load. A caller may do these early, to have them in flight.
    std::string fetches;
    /// The arithmetic and the stores.
    std::string work;
    /// An expression for each result, valid after `work`.
    std::vector<std::string> results;
};

/// i32 if every number in the hook's index arithmetic fits in it, else i64.
DType index_type_for(const kernel::Kernel& hook);

/// `hook` has no reduction or scan. With `rough`, it calls `rough_div` and `rough_exp` where `find_exact` allows.
Block print_block(const kernel::Kernel& hook, const Dialect& dialect, DType index_type,
                  std::span<const std::string> arguments = {}, bool rough = false);

/// The block in braces of its own, with its axes at `axes` and its results assigned to `results`. Where
/// the hook is not live, it does nothing.
std::string print_call(const kernel::Kernel& hook, const Dialect& dialect, DType index_type,
                       std::span<const std::string> axes, std::span<const std::string> arguments = {},
                       std::span<const std::string> results = {});

std::string print_index(const kernel::Index& index, const Dialect& dialect, DType index_type);
std::string print_guard(const kernel::Guard& guard, const Dialect& dialect, DType index_type);

/// The shared array that stands for a slot of tile memory.
std::string tile_array_name(int slot);

/// `prefix0`, `prefix1`, ... or, with a suffix, `prefix0suffix`, ...
std::vector<std::string> numbered(std::string_view prefix, std::size_t count, std::string_view suffix = {});

}  // namespace ferrule::gpu
