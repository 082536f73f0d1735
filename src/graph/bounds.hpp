#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>

#include "graph/extent_table.hpp"
#include "graph/graph.hpp"
#include "graph/survey.hpp"
#include "kernel/index.hpp"

namespace ferrule::ir {

/// The values of one named extent that a plan is to serve. Those that do not fit the graph are left out.
struct ExtentRange {
    std::int64_t lowest = 1;
    std::int64_t highest = 1;
    /// One that does fit, together with the other names' examples.
    std::int64_t example = 1;
};

using ExtentRanges = std::map<std::string, ExtentRange, std::less<>>;

/// Every call that a plan will ever get: for each name, its number in each call.
using ListedCalls = std::map<std::string, Shape, std::less<>>;

/// What the compiler knows of the extents of a bounded graph.
///
/// Extents round, clamp and wrap, so algebra can seldom show that two are equal or how large one gets. The answers
/// here come from a survey of calls instead, and each becomes a rule that the host checks before every call. An
/// answer that is wrong for some call therefore has that call refused, and never gives a wrong result.
class Bounds {
public:
    /// The most entries that a table can have.
    static constexpr std::int64_t max_entries = 1024;

    explicit Bounds(const ExtentRanges& ranges);
    /// For calls that are all known. They take the place of the survey, and every answer is then right.
    explicit Bounds(const ListedCalls& calls);

    /// Adds a condition of the graph itself. Throws InvalidArgument with the reason if the example breaks it.
    void require(const Extent& left, const Extent& right, bool equal, const std::function<std::string()>& reason);
    std::int64_t in_example(const Extent& extent) { return example_.values(table_->tape_.add(extent))[0]; }
    /// Follows the last `require`, and precedes everything below.
    void survey(const Graph& graph);

    /// The largest value in any call.
    std::int64_t capacity(const Extent& extent);
    /// The number, if it is the same in every call.
    std::optional<std::int64_t> number(const Extent& extent);
    bool same(const Extent& a, const Extent& b);
    /// A number if there is one, and else the first extent asked about that is the same.
    Extent canonical(const Extent& extent);

    /// An extent that is never negative, as kernels read it.
    kernel::Index index(const Extent& extent);
    /// Gives any extents neighbouring entries, and returns the first.
    int list(const Extents& extents);
    std::shared_ptr<const ExtentTable> table() const { return table_; }
    /// The entries so far, in one of the listed calls.
    std::vector<std::int32_t> entries_in(std::size_t call);

private:
    struct Span {
        std::int64_t least;
        std::int64_t most;
    };

    Span span_of(Register source);
    void assume(Register left, Register right, bool equal, const Extent& subject);
    std::vector<Register> registers_of(const Extents& extents);

    ExtentRanges ranges_;
    std::shared_ptr<ExtentTable> table_;
    Survey example_;
    Survey calls_;
    bool is_listed_ = false;
    std::set<std::tuple<Register, Register, bool>> ruled_;
    std::map<Register, Span> spans_;
    /// By their values in the survey.
    std::map<Shape, Extent> first_seen_;
    std::map<Register, Extent> canonical_;
};

}  // namespace ferrule::ir
