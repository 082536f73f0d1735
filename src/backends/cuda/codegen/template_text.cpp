#include "backends/cuda/codegen/template_text.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "backends/cuda/codegen/dialect.hpp"
#include "backends/gpu/block.hpp"
#include "backends/gpu/hooks.hpp"
#include "backends/gpu/runs.hpp"
#include "base/dtype.hpp"

namespace ferrule::cuda {
namespace {

using kernel::Id;
using kernel::Instruction;
using kernel::Kernel;
using Kind = Instruction::Kind;

constexpr std::string_view parameters = "const Buffers& b, int group, Point point, int run";

std::vector<Id> operands_at(const Kernel& hook, const std::vector<Id>& lanes, int position) {
    std::vector<Id> operands;
    operands.reserve(lanes.size());
    for (const Id lane : lanes) operands.push_back(hook.code[lane].operand_ids[position]);
    return operands;
}

}  // namespace

std::optional<std::vector<CopySource>> match_copy(const Kernel& hook, DType type) {
    const auto only_chooses = [](const Instruction& instruction) {
        return instruction.kind == Kind::load || instruction.kind == Kind::condition || instruction.op == Op::select;
    };
    if (!std::ranges::all_of(hook.code, only_chooses)) return std::nullopt;
    const std::vector<gpu::Run> runs = gpu::find_load_runs(hook);
    const auto is_run = [&](const std::vector<Id>& lanes) {
        return std::ranges::count(runs, lanes) > 0 && hook.code[lanes[0]].type == type;
    };
    std::vector<CopySource> arms;
    std::vector<Id> lanes = hook.results;
    while (!is_run(lanes)) {
        const std::vector<Id> tests = operands_at(hook, lanes, 0);
        const std::vector<Id> chosen = operands_at(hook, lanes, 1);
        if (tests[0] < 0 || std::ranges::count(tests, tests[0]) != std::ssize(tests) ||
            hook.code[tests[0]].kind != Kind::condition || !is_run(chosen)) {
            return std::nullopt;
        }
        arms.push_back({hook.code[tests[0]].guard, hook.code[chosen[0]]});
        lanes = operands_at(hook, lanes, 2);
    }
    arms.push_back({{}, hook.code[lanes[0]]});
    // An address that comes from data, as in an embedding, needs a load before the copy.
    if (std::ranges::any_of(arms, kernel::depends_on_values, &CopySource::load)) return std::nullopt;
    return arms;
}

TemplateText::TemplateText(std::optional<int> packed_slot, DType operand_type, const std::vector<Kernel>& hooks)
    : is_rough_(is_half(operand_type)) {
    std::vector<kernel::SlotUse> slots;
    if (packed_slot) slots.push_back({*packed_slot, operand_type, false});
    slots = slots_used(hooks, slots);
    for (const Kernel& hook : hooks) index_type_ = std::max(index_type_, gpu::index_type_for(hook));
    slots_ = slot_numbers(slots);

    const int point_rank = hooks[0].rank() - 2;
    axes_ = "const Index i0 = group";
    for (int axis = 0; axis < point_rank; ++axis) axes_ += fmt::format(", i{} = point.at[{}]", axis + 1, axis);
    axes_ += fmt::format(", i{} = run;\n", point_rank + 1);
    text_ = print_preamble(slots) +
            fmt::format(
                "using Index = {};\nusing Element = {};\n#define ELEMENT \"{}\"\nusing Value = {};\n"
                "struct Point {{ Index at[{}]; }};\n",
                gpu::type_name(index_type_), stored_type_name(operand_type), to_string(operand_type),
                gpu::type_name(operand_type), point_rank);
    if (packed_slot)
        add(fmt::format("inline const Element* packed_weights(const Buffers& b) {{ return b.b{}; }}", *packed_slot));
}

void TemplateText::add_constants(std::initializer_list<std::pair<std::string_view, std::int64_t>> constants) {
    for (const auto& [name, value] : constants) text_ += fmt::format("static constexpr auto {} = {};\n", name, value);
}

void TemplateText::add_hook(std::string_view name, const Kernel& hook, bool exact) {
    const gpu::Block block =
        print_block(hook, dialect(), index_type_, gpu::numbered("values[", 8, "]"), is_rough_ && !exact);
    std::string results;
    for (std::size_t i = 0; i < block.results.size(); ++i)
        results += fmt::format("values[{}] = {};\n", i, block.results[i]);
    text_ += fmt::format(
        "struct {0} {{\n{1}__forceinline__ void fetch({2}) {{\n{3}{4}}}\n"
        "__forceinline__ void finish({2}, Value* values) const {{\n{3}{5}{6}}}\n}};\n",
        name, block.variables, parameters, axes_, block.fetches, block.work, results);
}

void TemplateText::add_live_test(std::string_view name, const Kernel& hook, const Shape& tile) {
    const gpu::Block test = print_block(gpu::tile_test(hook, tile), dialect(), index_type_);
    text_ += fmt::format("__forceinline__ bool {}({}) {{\n{}{}return {};\n}}\n", name, parameters, axes_, test.work,
                         test.results[0]);
}

void TemplateText::add_tile_test(const Kernel& output, const Shape& tile) {
    add_constants({{"kBounded", !output.live.always()}});
    add_live_test("is_live", output, tile);
}

void TemplateText::add_locator(const std::vector<CopySource>& arms) {
    text_ += fmt::format("__forceinline__ bool locate_input({}, const Element*& from) {{\n{}bool exists = false;\n",
                         parameters, axes_);
    for (const CopySource& arm : arms) {
        text_ += fmt::format("if ({}) {{\nfrom = b.b{} + ({});\nexists = {};\n}} else ",
                             print_guard(arm.taken, dialect(), index_type_), arm.load.slot,
                             print_index(arm.load.index, dialect(), index_type_),
                             print_guard(arm.load.guard, dialect(), index_type_));
    }
    text_ += "{}\nreturn exists;\n}\n";
}

}  // namespace ferrule::cuda
