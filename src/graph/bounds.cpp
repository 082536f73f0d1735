#include "graph/bounds.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "base/error.hpp"

namespace ferrule::ir {
namespace {

constexpr std::int64_t largest_entry = std::numeric_limits<std::int32_t>::max();

std::vector<std::string> names_of(const ExtentRanges& ranges) {
    std::vector<std::string> names;
    for (const auto& entry : ranges) names.push_back(entry.first);
    return names;
}

Point point_of(const ExtentRanges& ranges, std::int64_t ExtentRange::* which) {
    Point point;
    for (const auto& entry : ranges) point.push_back(entry.second.*which);
    return point;
}

ExtentRanges ranges_of(const ListedCalls& calls) {
    ExtentRanges ranges;
    for (const auto& [name, values] : calls)
        ranges[name] = {std::ranges::min(values), std::ranges::max(values), values[0]};
    return ranges;
}

}  // namespace

Bounds::Bounds(const ExtentRanges& ranges)
    : ranges_(ranges),
      table_(std::make_shared<ExtentTable>(names_of(ranges))),
      example_(table_->tape_, {point_of(ranges, &ExtentRange::example)}),
      calls_(example_) {
    // No buffer is empty, and this entry is as likely to be needed as any.
    table_->entries_ = {ranges.empty() ? table_->tape_.add(Extent(0)) : 0};
}

Bounds::Bounds(const ListedCalls& calls) : Bounds(ranges_of(calls)) {
    std::vector<Point> points(calls.empty() ? 1 : calls.begin()->second.size());
    for (const auto& entry : calls) {
        for (std::size_t call = 0; call < points.size(); ++call) points[call].push_back(entry.second[call]);
    }
    calls_ = Survey(table_->tape_, std::move(points));
    is_listed_ = true;
}

void Bounds::require(const Extent& left, const Extent& right, bool equal, const std::function<std::string()>& reason) {
    ExtentRule rule{table_->tape_.add(left), table_->tape_.add(right), equal, {}};
    if (rule.left == rule.right || !ruled_.emplace(rule.left, rule.right, equal).second) return;
    rule.reason = reason();
    const std::int64_t a = in_example(left);
    const std::int64_t b = in_example(right);
    if (!rule.holds(a, b)) fail("{} ({} against {})", rule.reason, a, b);
    if (!left.number() || !right.number()) table_->rules_.push_back(std::move(rule));
}

std::vector<Register> Bounds::registers_of(const Extents& extents) {
    std::vector<Register> registers;
    for (const Extent& extent : extents) registers.push_back(table_->tape_.add(extent));
    return registers;
}

void Bounds::survey(const Graph& graph) {
    ExtentTable& table = *table_;
    calls_ =
        Survey(table.tape_, explore(table.tape_, table.rules_, point_of(ranges_, &ExtentRange::example),
                                    point_of(ranges_, &ExtentRange::lowest), point_of(ranges_, &ExtentRange::highest)));
    for (const auto& [name, value] : graph.inputs()) {
        const Extents& shape = graph.type(value).shape;
        ExtentTable::Input input{name, to_string(shape), registers_of(shape), {}, {}};
        for (const Extent& extent : shape) {
            const std::optional<std::string> own = extent.name();
            input.least.push_back(own ? ranges_.at(*own).lowest : extent.number().value_or(1));
            input.most.push_back(capacity(extent));
        }
        table.inputs_.push_back(std::move(input));
    }
    for (const NamedValue& output : graph.outputs())
        table.outputs_.push_back(registers_of(graph.type(output.value).shape));
}

Bounds::Span Bounds::span_of(Register source) {
    if (const auto known = spans_.find(source); known != spans_.end()) return known->second;
    const auto [least, most] = std::ranges::minmax(calls_.values(source));
    return spans_[source] = {least, most};
}

void Bounds::assume(Register left, Register right, bool equal, const Extent& subject) {
    if (left == right || !ruled_.emplace(left, right, equal).second) return;
    table_->rules_.push_back(
        {left, right, equal,
         fmt::format("the input shapes need a plan of their own, because of the extent {}", to_string(subject))});
}

std::int64_t Bounds::capacity(const Extent& extent) {
    if (const auto fixed = extent.number()) return *fixed;
    const Register source = table_->tape_.add(extent);
    const std::int64_t most = span_of(source).most;
    assume(table_->tape_.add(Extent(most)), source, false, extent);
    return most;
}

std::optional<std::int64_t> Bounds::number(const Extent& extent) {
    if (extent.number()) return extent.number();
    const Register source = table_->tape_.add(extent);
    const auto [least, most] = span_of(source);
    if (least != most) return std::nullopt;
    assume(source, table_->tape_.add(Extent(most)), true, extent);
    return most;
}

Extent Bounds::canonical(const Extent& extent) {
    if (const auto fixed = number(extent)) return *fixed;
    const Register source = table_->tape_.add(extent);
    if (const auto known = canonical_.find(source); known != canonical_.end()) return known->second;
    const Extent& first = first_seen_.try_emplace(calls_.values(source), extent).first->second;
    assume(source, table_->tape_.add(first), true, extent);
    return canonical_[source] = first;
}

bool Bounds::same(const Extent& a, const Extent& b) {
    return a == b || canonical(a) == canonical(b);
}

kernel::Index Bounds::index(const Extent& extent) {
    const Extent own = canonical(extent);
    if (own.number()) return *own.number();
    if (!is_listed_) return kernel::Index::extent(list({own}), capacity(own));
    // A factor that the index shows lets kernels move aligned vectors, and cancels against strides.
    std::int64_t factor = 0;
    for (const std::int64_t value : calls_.values(table_->tape_.add(own))) factor = std::gcd(factor, value);
    return kernel::Index::extent(list({own / factor}), capacity(own) / factor) * factor;
}

std::vector<std::int32_t> Bounds::entries_in(std::size_t call) {
    std::vector<std::int32_t> entries;
    for (const Register source : table_->entries_)
        entries.push_back(static_cast<std::int32_t>(calls_.values(source)[call]));
    return entries;
}

int Bounds::list(const Extents& extents) {
    const std::vector<Register> wanted = registers_of(extents);
    std::vector<Register>& entries = table_->entries_;
    for (std::size_t i = 0; i < wanted.size(); ++i) {
        const auto [least, most] = span_of(wanted[i]);
        if (least < -largest_entry || most > largest_entry) {
            fail<Unsupported>("the extent {} may not fit in 32 bits", to_string(extents[i]));
        }
        assume(table_->tape_.add(Extent(largest_entry)), wanted[i], false, extents[i]);
        assume(wanted[i], table_->tape_.add(Extent(-largest_entry)), false, extents[i]);
    }
    const auto first = std::ranges::search(entries, wanted).begin() - entries.begin();
    if (first == std::ssize(entries)) entries.insert(entries.end(), wanted.begin(), wanted.end());
    ferrule::require<Unsupported>(std::ssize(entries) <= max_entries, "the graph has more than {} different extents",
                                  max_entries);
    return static_cast<int>(first);
}

}  // namespace ferrule::ir
