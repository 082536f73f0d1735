#pragma once

#include <optional>
#include <vector>

#include "graph/primitives.hpp"
#include "graph/procedure.hpp"
#include "kernel/guard.hpp"

namespace ferrule::compiler {

/// Finds the statements of a traced kernel that index algebra can state, and so simplify with known ranges: an address
/// among them needs no check that its range settles, and a back end sees its strides.
///
/// The axes are those of `extents()`, and then the counter of each `repeat` or `fold` around a statement.
class IndexTerms {
public:
    /// The kernel's extents are numbers, and its space is not empty.
    explicit IndexTerms(const ir::Custom& custom);

    /// The kernel's space or, if it is tiled, the tiles along each axis and then the extents of one.
    const Shape& extents() const { return extents_; }
    /// A point's coordinates in the kernel's space.
    const kernel::Coordinates& position() const { return position_; }
    /// How often a `repeat` or `fold` runs.
    std::int64_t count(const ir::Statement& statement) const { return custom_.extents[statement.number].evaluate({}); }

    const std::optional<kernel::Index>& index(ir::StatementId id) const { return indices_[id]; }
    const std::optional<kernel::Guard>& guard(ir::StatementId id) const { return guards_[id]; }

private:
    void visit(const ir::Block& block, int rank);
    std::optional<kernel::Index> find_index(const ir::Statement& statement, int rank) const;
    std::optional<kernel::Guard> find_guard(const ir::Statement& statement) const;

    const ir::Custom& custom_;
    const ir::Procedure& procedure_;
    Shape extents_;
    kernel::Coordinates position_;
    std::vector<std::optional<kernel::Index>> indices_;
    std::vector<std::optional<kernel::Guard>> guards_;
};

}  // namespace ferrule::compiler
