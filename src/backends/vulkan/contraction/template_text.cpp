#include "backends/vulkan/contraction/template_text.hpp"

#include <fmt/core.h>

#include "backends/gpu/block.hpp"
#include "backends/gpu/hooks.hpp"
#include "backends/gpu/runs.hpp"
#include "backends/vulkan/glsl.hpp"
#include "base/text.hpp"
#include "embedded/items.glsl.hpp"
#include "kernel/builder.hpp"

namespace ferrule::vulkan {
namespace {

using kernel::Kernel;

std::string print_parameters(const Kernel& hook) {
    return join(gpu::numbered("uint at", hook.rank()), ", ");
}

std::string print_axes(const Kernel& hook) {
    std::string text;
    for (int axis = 0; axis < hook.rank(); ++axis) {
        text += fmt::format("{0} i{1} = {0}(at{1});\n", gpu::type_name(gpu::index_type_for(hook)), axis);
    }
    return text;
}

/// True if the hook's results are one run of halves, just as it lies in memory.
bool only_reads_halves(const Kernel& hook, DType type) {
    return hook.code.size() == hook.results.size() && hook.code[0].type == type &&
           gpu::find_load_runs(hook) == std::vector<gpu::Run>{hook.results};
}

}  // namespace

TemplateText::TemplateText(DType held)
    : held_(held), text_(fmt::format("#define real4 {}\n", held == f64 ? "dvec4" : "vec4")) {
    if (is_half(held)) text_ += fmt::format("#define Half {}\n", held == f16 ? "float16_t" : "bfloat16_t");
}

void TemplateText::define(std::initializer_list<std::pair<std::string_view, std::int64_t>> constants) {
    for (const auto& [name, value] : constants) text_ += fmt::format("#define {} {}\n", name, value);
}

void TemplateText::define_table(std::string_view name, const Shape& numbers) {
    const auto print = [](std::int64_t number) { return std::to_string(number); };
    text_ += fmt::format("const uint {}[] = {{{}}};\n", name, join(numbers, ", ", print));
}

void TemplateText::note_slots(const Kernel& hook) {
    for (const kernel::SlotUse& use : slots_used(hook)) slots_[use.slot] = use;
}

std::string TemplateText::print_load(const Kernel& hook) {
    note_slots(hook);
    const Glsl glsl;
    const DType index_type = gpu::index_type_for(hook);
    if (is_half(held_) && only_reads_halves(hook, held_)) {
        // Converting would make the thread wait for a load that is meant to stay in flight.
        const kernel::Instruction& load = hook.code[hook.results[0]];
        return fmt::format("{{\n{}return {} ? {} : uvec4(0);\n}}\n", print_axes(hook),
                           print_guard(load.guard, glsl, index_type),
                           glsl.load_run(load.slot, held_, lanes(), print_index(load.index, glsl, index_type)));
    }
    const gpu::Block block = print_block(hook, glsl, index_type);
    return fmt::format(
        "{{\n{}{}{}{}return {};\n}}\n", print_axes(hook), block.variables, block.fetches, block.work,
        is_half(held_) ? glsl.make_run(held_, block.results) : fmt::format("real4({})", join(block.results, ", ")));
}

void TemplateText::add_input(std::span<const Kernel> hooks, const Shape& first_runs) {
    text_ += fmt::format("{} load_input({}) {{\n", held_type(), print_parameters(hooks[0]));
    for (std::size_t i = 0; i < hooks.size(); ++i) {
        if (i + 1 < hooks.size()) text_ += fmt::format("if (at{} < {}) ", hooks[i].rank() - 1, first_runs[i + 1]);
        text_ += print_load(hooks[i]);
    }
    text_ += "}\n";
}

void TemplateText::add_weights(int slot, std::int64_t elements) {
    kernel::Builder hook({elements / lanes()});
    for (int lane = 0; lane < lanes(); ++lane) hook.result(hook.load(slot, held_, (hook.axis(0) * lanes()) + lane));
    text_ += fmt::format("{} load_weights(uint at0) {}", held_type(), print_load(std::move(hook).finish()));
}

void TemplateText::add_weights_address(int slot) {
    slots_[slot] = {slot, held_, false};
    text_ += fmt::format("#define PACKED_RUNS Runs(b{}).runs\n", slot);
}

void TemplateText::add_links(std::span<const Kernel> hooks) {
    text_ += "float link(uint layer, uint row, uint channel, float sum) {\nfloat result = 0;\n";
    for (std::size_t layer = 0; layer < hooks.size(); ++layer) {
        note_slots(hooks[layer]);
        text_ += fmt::format("if (layer == {}) {}", layer,
                             print_call(hooks[layer], Glsl(), gpu::index_type_for(hooks[layer]),
                                        {{"0", "row", "channel"}}, {{"sum"}}, {{"result"}}));
    }
    text_ += "return result;\n}\n";
}

void TemplateText::add_output(const Kernel& hook, const Shape& tile) {
    note_slots(hook);
    if (!hook.live.always()) {
        const Kernel test = gpu::tile_test(hook, tile);
        text_ += fmt::format(
            "#define BOUNDED\nbool is_live({}) {{\nbool live;\n{}return live;\n}}\n", print_parameters(test),
            print_call(test, Glsl(), gpu::index_type_for(test), gpu::numbered("at", test.rank()), {}, {{"live"}}));
    }
    std::vector<std::string> sums;
    sums.reserve(lanes());
    for (int lane = 0; lane < lanes(); ++lane) sums.push_back(fmt::format("sums{}[{}]", lane / 4, lane % 4));
    text_ += fmt::format("void store_output({}, {}) {}", print_parameters(hook),
                         join(gpu::numbered("real4 sums", lanes() / 4), ", "),
                         print_call(hook, Glsl(), gpu::index_type_for(hook), gpu::numbered("at", hook.rank()), sums));
}

Source TemplateText::finish(std::string_view body) && {
    Source source{std::move(text_.append(embedded::items_glsl).append(body))};
    for (const auto& entry : slots_) source.slots.push_back(entry.second);
    return source;
}

}  // namespace ferrule::vulkan
