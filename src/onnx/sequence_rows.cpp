#include "ferrule/ops.hpp"
#include "onnx/table.hpp"
#include "ops/lowering.hpp"

namespace ferrule::onnx {
namespace {

Sequence sequence_at(Call& c, std::size_t index) {
    const Item item = c.item(index);
    require(std::holds_alternative<Sequence>(item), "its input number {} is not a sequence", index + 1);
    return std::get<Sequence>(item);
}

/// The position that an input names, which is at most `last`, as it is by default.
std::ptrdiff_t position(Call& c, std::size_t index, const Sequence& sequence, std::ptrdiff_t last) {
    const std::int64_t given = c.has(index) ? c.scalar(index).integer() : last;
    const std::int64_t place = given < 0 ? given + std::ssize(sequence) : given;
    require(place >= 0 && place <= last, "position {} is outside a sequence of {}", given, sequence.size());
    return place;
}

void import_at(Call& c) {
    const Sequence sequence = sequence_at(c, 0);
    const auto is_like_first = [&](const Value& element) { return element.shape() == sequence[0].shape(); };
    // In a loop the position changes, and the loop can stay one.
    if (!c.known(1) && !sequence.empty() && std::ranges::all_of(sequence, is_like_first)) {
        return c.give(take(stack(sequence, 0), reshape(c[1], {})));
    }
    c.give(sequence[position(c, 1, sequence, std::ssize(sequence) - 1)]);
}

void import_insert(Call& c) {
    Sequence sequence = sequence_at(c, 0);
    sequence.insert(sequence.begin() + position(c, 2, sequence, std::ssize(sequence)), c[1]);
    c.give(sequence);
}

void import_erase(Call& c) {
    Sequence sequence = sequence_at(c, 0);
    sequence.erase(sequence.begin() + position(c, 1, sequence, std::ssize(sequence) - 1));
    c.give(sequence);
}

void import_concat(Call& c) {
    const Sequence sequence = sequence_at(c, 0);
    require(!sequence.empty(), "the sequence is empty");
    c.give(c.flag("new_axis") ? stack(sequence, c.axis("axis")) : concat(sequence, c.axis("axis")));
}

void import_split_to_sequence(Call& c) {
    const int axis = c.axis("axis", 0);
    const bool keeps_axis = c.flag("keepdims", true) || c.has(1);
    if (c.has(1) && c[1].rank() > 0) return c.give(split(c[0], axis, c.extents(1)));
    const std::int64_t size = c.has(1) ? c.scalar(1).integer() : 1;
    require(size > 0, "the parts have {} elements", size);
    const std::int64_t whole = ops::fixed(c[0].extent(axis), "the extent that is split");
    constexpr std::int64_t most_parts = 1 << 16;
    require<Unsupported>(whole / size <= most_parts, "a sequence may have at most {} elements", most_parts);
    Sequence parts;
    for (std::int64_t start = 0; start < whole; start += size) {
        const Value part = slice(c[0], axis, {start, start + std::min(size, whole - start)});
        parts.push_back(keeps_axis ? part : squeeze(part, {axis}));
    }
    c.give(parts);
}

void import_map(Call& c) {
    const std::size_t length = sequence_at(c, 0).size();
    Items inputs;
    while (inputs.size() < c.input_count()) inputs.push_back(c.item(inputs.size()));
    c.ignore("body");
    std::vector<Sequence> outputs(c.output_count());
    for (std::size_t i = 0; i < length; ++i) {
        Items arguments = inputs;
        for (std::size_t j = 0; j < inputs.size(); ++j) {
            const auto* sequence = std::get_if<Sequence>(&inputs[j]);
            if (sequence == nullptr) continue;
            require(sequence->size() == length, "its sequences have {} and {} elements", length, sequence->size());
            arguments[j] = (*sequence)[i];
        }
        const std::vector<Value> results = as_tensors(c.run("body", arguments), "a result of its body");
        require(results.size() == outputs.size(), "its body has {} outputs, not {}", results.size(), outputs.size());
        for (std::size_t j = 0; j < outputs.size(); ++j) outputs[j].push_back(results[j]);
    }
    for (const Sequence& output : outputs) c.give(output);
}

void import_empty(Call& c) {
    c.ignore("dtype");
    c.give(Sequence());
}

void import_optional(Call& c) {
    c.ignore("type");
    c.give(c.item(0));
}

void import_get_element(Call& c) {
    require(c.has(0), "the optional is empty");
    c.give(c.item(0));
}

}  // namespace

Rows sequence_rows() {
    return {
        {"ConcatFromSequence", import_concat},
        {"Identity", [](Call& c) { c.give(c.item(0)); }},
        {"Optional", import_optional},
        {"OptionalGetElement", import_get_element},
        {"OptionalHasElement", [](Call& c) { c.give(full(c.graph(), boolean, {}, c.has(0))); }},
        {"SequenceAt", import_at},
        {"SequenceConstruct", [](Call& c) { c.give(c.inputs()); }},
        {"SequenceEmpty", import_empty},
        {"SequenceErase", import_erase},
        {"SequenceInsert", import_insert},
        {"SequenceLength", [](Call& c) { c.give(full(c.graph(), i64, {}, sequence_at(c, 0).size())); }},
        {"SequenceMap", import_map},
        {"SplitToSequence", import_split_to_sequence},
    };
}

}  // namespace ferrule::onnx
