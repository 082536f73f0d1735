#include "compiler/tiling/windows.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "compiler/lowering/demand.hpp"

// One walk backwards finds what each tile needs of each value. One walk forwards then lets each node work on all that
// its operand has, so that like layers stay alike and fuse as ever, until so much of it is overlap that a crop pays.

namespace ferrule::compiler::tiling {
namespace {

/// Long tiles that overlap anyway start at multiples of this, so that kernels can move whole vectors.
constexpr std::int64_t vector_grain = 8;
constexpr std::int64_t long_tile = 16 * vector_grain;
/// A crop must save this share of a window.
constexpr double least_saving = 1.0 / 12;

/// The shortest windows that start and end at multiples of `period` from the ends of the axis.
Span cover(std::int64_t extent, const Spares& spares, std::int64_t period) {
    const auto rounded = [period](std::int64_t margin) { return margin / period * period; };
    std::int64_t dropped = extent;
    for (const Margins& spare : spares) dropped = std::min(dropped, rounded(spare.before) + rounded(spare.after));
    Span span{extent - dropped};
    for (const Margins& spare : spares) span.starts.push_back(std::min(rounded(spare.before), dropped));
    return span;
}

Span open_window(std::int64_t extent, const Spares& spares, std::int64_t period) {
    const Span tight = cover(extent, spares, period);
    const bool overlaps = tight.length * std::ssize(spares) > extent;
    return overlaps && tight.length >= long_tile ? cover(extent, spares, std::lcm(period, vector_grain)) : tight;
}

bool covers(const Span& span, std::int64_t extent, const Spares& spares) {
    return std::ranges::equal(span.starts, spares, [&](std::int64_t start, const Margins& spare) {
        return start <= spare.before && extent - start - span.length <= spare.after;
    });
}

/// The same windows on the other side of a link, unless they would start or end between two steps.
std::optional<Span> carry(const Span& span, std::int64_t from_extent, std::int64_t from_step, std::int64_t to_extent,
                          std::int64_t to_step) {
    const std::int64_t dropped = from_extent - span.length;
    if (dropped % from_step != 0) return std::nullopt;
    Span result{to_extent - (dropped / from_step * to_step)};
    for (const std::int64_t start : span.starts) {
        if (start % from_step != 0) return std::nullopt;
        result.starts.push_back(start / from_step * to_step);
    }
    return result;
}

Spares spares_of(const Course& course, const Link& link, Spares spares) {
    for (Margins& spare : spares) spare = course.spare_of(link, spare);
    return spares;
}

void narrow_to(Margins& spare, const Margins& other) {
    spare = {std::min(spare.before, other.before), std::min(spare.after, other.after)};
}

/// Their least common multiple, unless that is far longer than any axis.
std::int64_t common_period(std::int64_t a, std::int64_t b) {
    constexpr std::int64_t longest = std::int64_t{1} << 56;
    const std::int64_t times = a / std::gcd(a, b);
    return times > longest / b ? longest : times * b;
}

bool moves_in_step(const Link& link) {
    return link.axis && link.unread.empty();
}

}  // namespace

std::int64_t Windows::most_tiles(const Division& division, const Phase& phase, std::size_t dimension) {
    std::optional<std::int64_t> shortest;
    for (const ir::Node* node : phase.nodes) {
        if (const Course* course = division.course(dimension, node->results[0]))
            shortest = std::min(shortest.value_or(course->extent), course->extent / course->step);
    }
    return shortest.value_or(1);
}

Windows::Windows(const Division& division, const Phase& phase, std::size_t dimension, std::int64_t count)
    : division_(division), dimension_(dimension) {
    const std::int64_t shortest = most_tiles(division, phase, dimension);
    count = std::min(count, shortest);
    const std::int64_t grain = shortest % count != 0 && shortest / count >= long_tile ? vector_grain : 1;
    for (std::int64_t tile = 0; tile < count; ++tile) cuts_.push_back(shortest * tile / count / grain * grain);
    cuts_.push_back(shortest);

    const auto ask_for_share = [&](ir::ValueId value) {
        if (const Course* own = course(value)) ask(value, owned(own->extent), 1);
    };
    std::ranges::for_each(phase.kept, ask_for_share);
    for (const std::size_t output : phase.outputs) ask_for_share(division.graph().outputs()[output].value);
    for (const ir::Node* node : phase.nodes | std::views::reverse) {
        if (course(node->results[0]) != nullptr) pass_on(*node);
    }
    for (const ir::Node* node : phase.nodes) {
        if (course(node->results[0]) != nullptr) choose(*node);
    }
}

Spares Windows::owned(std::int64_t extent) const {
    const std::int64_t shortest = cuts_.back();
    const auto scaled = [&](std::int64_t cut) {
        // The product may not fit an i64. Its rounding moves a cut only along an axis of billions, and by one place.
        const double rest =
            static_cast<double>(extent % shortest) * static_cast<double>(cut) / static_cast<double>(shortest);
        return cut == shortest ? extent : (extent / shortest * cut) + static_cast<std::int64_t>(rest);
    };
    Spares spares;
    for (std::int64_t tile = 0; tile < count(); ++tile)
        spares.push_back({scaled(cuts_[tile]), extent - scaled(cuts_[tile + 1])});
    return spares;
}

void Windows::ask(ir::ValueId value, const Spares& spares, std::int64_t period) {
    Need& need = needs_.try_emplace(value, Need{spares}).first->second;
    for (std::size_t tile = 0; tile < spares.size(); ++tile) narrow_to(need.spares[tile], spares[tile]);
    if (const std::int64_t both = common_period(need.period, period); both < course(value)->extent) need.period = both;
}

void Windows::pass_on(const ir::Node& node) {
    const Course& own = *course(node.results[0]);
    const Need& need = needs_.at(node.results[0]);
    for (std::size_t i = 0; i < own.links.size(); ++i) {
        const Link& link = own.links[i];
        if (!link.axis || !division_.is_local(node, node.operands[i])) continue;
        const std::int64_t steps = need.period / std::gcd(need.period, own.step);
        ask(node.operands[i], spares_of(own, link, need.spares), moves_in_step(link) ? steps * link.step : 1);
    }
}

/// The window that follows from the operand with which the node is likeliest to fuse. A broadcast has any window.
std::optional<Span> Windows::inherited(const ir::Node& node, const Spares& spares) const {
    const Course& own = *course(node.results[0]);
    std::optional<std::size_t> lead;
    for (std::size_t i = 0; i < own.links.size(); ++i) {
        const ir::ValueId operand = node.operands[i];
        if (!moves_in_step(own.links[i]) || !division_.is_local(node, operand) ||
            division_.graph().producer(operand).is<ir::Broadcast>()) {
            continue;
        }
        if (!lead || sources_.at(operand) > sources_.at(node.operands[*lead])) lead = i;
    }
    if (!lead) return std::nullopt;
    const Link& link = own.links[*lead];
    const std::optional<Span> found = carry(span(node.operands[*lead]), link.extent, link.step, own.extent, own.step);
    return found && covers(*found, own.extent, spares) ? found : std::nullopt;
}

void Windows::choose(const ir::Node& node) {
    const ir::ValueId value = node.results[0];
    const Course& own = *course(value);
    const Need& need = needs_.at(value);
    // The node keeps its padding, so its window must also hold the places of all that it reads.
    Spares spares = need.spares;
    for (const Link& link : own.links | std::views::filter(moves_in_step)) {
        for (std::size_t tile = 0; tile < spares.size(); ++tile) {
            const Margins read = own.spare_of(link, need.spares[tile]);
            narrow_to(spares[tile], {read.before / link.step * own.step, read.after / link.step * own.step});
        }
    }
    const Span fresh = open_window(own.extent, spares, common_period(need.period, own.step));
    const std::optional<Span> given = inherited(node, spares);
    // These read their operands from memory in any case, so a crop before them costs no pass.
    const bool crops = given && node.is<ir::Conv, ir::Matmul, ir::FilterGradient, ir::Window, ir::Concat>() &&
                       static_cast<double>(fresh.length) < (1 - least_saving) * static_cast<double>(given->length);
    spans_[value] = given && !crops ? *given : fresh;

    ir::ValueId source = is_view(division_.graph(), node) ? 0 : value;
    for (const ir::ValueId operand : node.operands) {
        if (sources_.contains(operand)) source = std::max(source, sources_[operand]);
    }
    sources_[value] = source;
}

Span Windows::reads(const ir::Node& node, std::size_t operand) const {
    const ir::ValueId value = node.results[0];
    const Course& own = *course(value);
    const Link& link = own.links[operand];
    if (moves_in_step(link)) return carry(span(value), own.extent, own.step, link.extent, link.step).value();
    if (division_.is_local(node, node.operands[operand])) return span(node.operands[operand]);
    return cover(link.extent, spares_of(own, link, needs_.at(value).spares), 1);
}

}  // namespace ferrule::compiler::tiling
