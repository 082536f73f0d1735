#pragma once

#include <initializer_list>
#include <optional>

#include "backends/cuda/codegen/source.hpp"

namespace ferrule::cuda {

/// One arm of a load hook that only chooses where to copy a run from.
struct CopySource {
    /// When this arm is taken, if no earlier one was.
    kernel::Guard taken;
    /// The run's first load.
    kernel::Instruction load;
};

/// The hook's arms, if its results are a whole run of `type` as it lies in memory, or zeros.
std::optional<std::vector<CopySource>> match_copy(const kernel::Kernel& hook, DType type);

/// Writes the part of a template's program that depends on the problem. Hooks run over (group, point..., run).
class TemplateText {
public:
    /// `hooks` are all that will be added.
    TemplateText(std::optional<int> packed_slot, DType operand_type, const std::vector<kernel::Kernel>& hooks);
    TemplateText(const kernel::Contraction& problem, const std::vector<kernel::Kernel>& hooks)
        : TemplateText(problem.packed_slot, problem.operand_type, hooks) {}

    void add_constants(std::initializer_list<std::pair<std::string_view, std::int64_t>> constants);
    /// `struct NAME` with `fetch`, which starts the hook's loads, and `finish`, which does the rest. The latter takes
    /// an array that holds the arguments and gets the results. With `exact`, it has no rough functions even beside
    /// halves.
    void add_hook(std::string_view name, const kernel::Kernel& hook, bool exact = false);
    /// `locate_input`, which gives a run's address and whether it exists.
    void add_locator(const std::vector<CopySource>& arms);
    /// A function that tests whether any of a tile of the hook's space is live, from its first point and run.
    void add_live_test(std::string_view name, const kernel::Kernel& hook, const Shape& tile);
    /// `kBounded`, and such a test of a store hook, as `is_live`.
    void add_tile_test(const kernel::Kernel& output, const Shape& tile);
    void add(std::string_view text) { text_.append(text).append("\n"); }

    KernelSource finish(std::int64_t blocks, int threads) && {
        return {std::move(text_), std::move(slots_), blocks, threads};
    }

private:
    /// Rounding the operands to halves costs far more precision than rough functions do.
    bool is_rough_;
    std::string text_;
    std::vector<int> slots_;
    DType index_type_ = i32;
    /// Statements that name a hook's axes.
    std::string axes_;
};

}  // namespace ferrule::cuda
