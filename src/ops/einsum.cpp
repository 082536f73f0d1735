#include "ferrule/ops/einsum.hpp"

#include <algorithm>
#include <string>

#include "ferrule/ops/arithmetic.hpp"
#include "ferrule/ops/logic.hpp"
#include "ferrule/ops/matmul.hpp"
#include "ferrule/ops/movement.hpp"
#include "ferrule/ops/reduction.hpp"
#include "ops/lowering.hpp"

namespace ferrule {
namespace {

using namespace ops;

/// One letter an axis. The axes of an ellipsis get codes below all letters, counted from its end so that they
/// broadcast.
using Labels = std::string;

constexpr int most_ellipsis_axes = 32;

struct Term {
    Value value;
    Labels labels;
};

bool has(const Labels& labels, char label) {
    return labels.find(label) != Labels::npos;
}

template <class Predicate>
Labels only(Labels labels, Predicate predicate) {
    std::erase_if(labels, std::not_fn(predicate));
    return labels;
}

Axes axes_of(const Term& term, const Labels& labels) {
    Axes axes;
    for (const char label : labels) axes.push_back(static_cast<int>(term.labels.find(label)));
    return axes;
}

Labels parse_labels(Labels text, int ellipsis_axes) {
    const std::size_t dots = text.find("...");
    if (dots != Labels::npos) text.erase(dots, 3);
    const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
    require(std::ranges::all_of(text, is_letter), "'{}' holds more than letters and one ellipsis", text);
    require(ellipsis_axes <= most_ellipsis_axes, "an ellipsis stands for too many axes");
    for (int i = 0; dots != Labels::npos && i < ellipsis_axes; ++i)
        text.insert(dots, 1, static_cast<char>(most_ellipsis_axes - i));
    return text;
}

/// Takes the diagonal wherever a label is repeated.
Term without_repeats(Term term) {
    for (int axis = term.value.rank() - 1; axis > 0; --axis) {
        const int first = static_cast<int>(term.labels.find(term.labels[axis]));
        if (first == axis) continue;
        require((term.value.extent(axis) - term.value.extent(first)).number().value_or(0) == 0,
                "the axes labelled '{}' differ in extent", term.labels[axis]);
        term.value = sum(where(coordinate(term.value, first) == coordinate(term.value, axis), term.value, 0), axis);
        term.labels.erase(axis, 1);
    }
    return term;
}

Term summed_to(const Term& term, const Labels& needed) {
    return {sum(term.value, axes_of(term, only(term.labels, [&](char c) { return !has(needed, c); }))),
            only(term.labels, [&](char c) { return has(needed, c); })};
}

Extents extents_of(const Term& term, const Labels& labels) {
    return permuted(term.value.shape(), axes_of(term, labels));
}

/// One matrix product, which sums the shared labels that are not `needed` later.
Term multiply(const Term& left, const Term& right, const Labels& needed) {
    const Term a = summed_to(left, needed + right.labels);
    const Term b = summed_to(right, needed + left.labels);
    const Labels batch = only(a.labels, [&](char c) { return has(b.labels, c) && has(needed, c); });
    const Labels inner = only(a.labels, [&](char c) { return !has(needed, c); });
    const Labels rows = only(a.labels, [&](char c) { return !has(b.labels, c); });
    const Labels columns = only(b.labels, [&](char c) { return !has(a.labels, c); });

    const Extents batches = broadcast_shapes(extents_of(a, batch), extents_of(b, batch));
    const Extents depth = broadcast_shapes(extents_of(a, inner), extents_of(b, inner));
    const auto matrices = [&](const Term& term, const Labels& order, const Extents& down, const Extents& across) {
        const Value whole =
            broadcast_to(permute(term.value, axes_of(term, order)), joined(joined(batches, down), across));
        return reshape(whole, joined(batches, {ir::product(down), ir::product(across)}));
    };
    const Value product = matmul(matrices(a, batch + rows + inner, extents_of(a, rows), depth),
                                 matrices(b, batch + inner + columns, depth, extents_of(b, columns)));
    return {reshape(product, joined(joined(batches, extents_of(a, rows)), extents_of(b, columns))),
            batch + rows + columns};
}

std::vector<Term> parse_terms(std::string_view text, const Values& operands) {
    require(std::ranges::count(text, ',') + 1 == std::ssize(operands), "'{}' is not for {} operands", text,
            operands.size());
    std::vector<Term> terms;
    for (const Value& operand : operands) {
        const Labels subscripts(text.substr(0, text.find(',')));
        text.remove_prefix(std::min(subscripts.size() + 1, text.size()));
        const Labels labels = parse_labels(subscripts, operand.rank() + 3 - static_cast<int>(subscripts.size()));
        require(std::ssize(labels) == operand.rank(), "'{}' does not fit a tensor of rank {}", subscripts,
                operand.rank());
        terms.push_back({operand, labels});
    }
    return terms;
}

/// Without an arrow: the ellipsis, and then the letters that occur once, in alphabetical order.
Labels parse_result(std::optional<Labels> text, const std::vector<Term>& terms) {
    Labels used;
    for (const Term& term : terms) used += term.labels;
    std::ranges::sort(used);
    const int ellipsis_axes = used.empty() ? 0 : std::max(most_ellipsis_axes + 1 - used[0], 0);
    if (!text)
        text = "..." + only(used, [&](char c) { return c > most_ellipsis_axes && std::ranges::count(used, c) == 1; });
    const Labels result = parse_labels(*text, ellipsis_axes);
    require(std::ranges::all_of(result, [&](char c) { return has(used, c) && std::ranges::count(result, c) == 1; }),
            "the result '{}' repeats a label or has one that no operand has", *text);
    return result;
}

}  // namespace

Value einsum(std::string_view equation, const std::vector<Value>& operands) {
    require(!operands.empty(), "einsum: there are no operands");
    return named("einsum", operands[0], [&] {
        const Labels text = only(Labels(equation), [](char c) { return c != ' '; });
        const std::size_t arrow = text.find("->");
        const std::vector<Term> terms = parse_terms(text.substr(0, arrow), operands);
        const Labels result =
            parse_result(arrow == Labels::npos ? std::nullopt : std::optional(text.substr(arrow + 2)), terms);

        Term total = without_repeats(terms[0]);
        for (std::size_t i = 1; i < terms.size(); ++i) {
            Labels needed = result;
            for (const Term& later : std::span(terms).subspan(i + 1)) needed += later.labels;
            total = multiply(total, without_repeats(terms[i]), needed);
        }
        total = summed_to(total, result);
        return permute(total.value, axes_of(total, result));
    });
}

}  // namespace ferrule
