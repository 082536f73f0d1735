#include "graph/procedure.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"

namespace ferrule::ir {
namespace {

using Kind = Statement::Kind;

/// Finds the values that may differ between the points of a tile.
class Divergence {
public:
    explicit Divergence(const Procedure& procedure) : procedure_(procedure), varies_(procedure.statements.size()) {
        // A loop carries a variable back to statements that were already seen.
        while (std::exchange(changed_, false)) visit(procedure.main, false);
    }

private:
    void mark(StatementId id, bool varies) {
        if (!varies || varies_[id]) return;
        varies_[id] = true;
        changed_ = true;
    }

    void visit(const Block& block, bool diverged) {
        for (const StatementId id : block) {
            const Statement& statement = procedure_.statements[id];
            const bool from_operands = std::ranges::any_of(statement.operands, [&](int i) { return varies_[i]; });
            switch (statement.kind) {
            // Tile memory counts even at one address, or a race on it could hang a device.
            case Kind::load_tile:
            case Kind::position:
            case Kind::local: mark(id, true); break;
            case Kind::read: mark(id, varies_[statement.number]); break;
            case Kind::assign: mark(statement.number, from_operands || diverged); break;
            case Kind::barrier:
                require(!diverged,
                        "a barrier is under a condition, or in a loop, that can differ between the points of a tile; "
                        "such a condition may depend only on extents, the tile's coordinates and what is loaded there");
                break;
            default: mark(id, from_operands);
            }
            const bool inside = diverged || (from_operands && statement.kind != Kind::fold);
            visit(statement.body, inside);
            visit(statement.rest, inside);
        }
    }

    const Procedure& procedure_;
    std::vector<bool> varies_;
    bool changed_ = true;
};

}  // namespace

void check_barriers(const Procedure& procedure) {
    const Divergence divergence(procedure);
}

}  // namespace ferrule::ir
