#include "backends/cpu/strips/compile.hpp"

#include <algorithm>

#include "backends/cpu/strips/pieces.hpp"
#include "backends/cpu/strips/rows.hpp"
#include "kernel/divisions.hpp"

namespace ferrule::cpu {
namespace {

/// The pieces of one kernel, in turn. A slice takes the same tasks of each.
class Pieces final : public Executable {
public:
    Pieces(std::vector<std::shared_ptr<Executable>> pieces, bool are_maps)
        : pieces_(std::move(pieces)), are_maps_(are_maps) {}

    std::size_t workspace_bytes() const override { return most(&Executable::workspace_bytes); }
    std::size_t scratch_bytes() const override { return most(&Executable::scratch_bytes); }
    std::int64_t parts() const override { return are_maps_ ? most(&Executable::parts) : 1; }

    void run(const Context& context) const override {
        for (const auto& piece : pieces_) piece->run(context);
    }

private:
    template <class Measure>
    std::invoke_result_t<Measure, const Executable&> most(Measure measure) const {
        return std::invoke(measure, std::ranges::max(pieces_, {}, measure));
    }

    std::vector<std::shared_ptr<Executable>> pieces_;
    /// Only a map is always one job.
    bool are_maps_;
};

std::shared_ptr<Executable> compile_piece(const kernel::Kernel& piece) {
    using Kind = kernel::Instruction::Kind;
    if (piece.has(Kind::scan)) return compile_scan(piece);
    const kernel::Kernel plain = without_divisions(piece);
    if (!plain.has(Kind::reduce)) return compile_map(plain, choose_strip(plain, plain.extents));
    const std::optional<Shape> strip = strip_of_whole_rows(plain);
    return strip ? compile_map(plain, *strip) : compile_reduction(plain);
}

}  // namespace

std::shared_ptr<Executable> compile_kernel(const kernel::Kernel& kernel) {
    std::vector<std::shared_ptr<Executable>> pieces;
    for (const kernel::Kernel& piece : cut_into_pieces(kernel)) pieces.push_back(compile_piece(piece));
    return pieces.size() == 1 ? pieces[0] : std::make_shared<Pieces>(std::move(pieces), kernel.row_rank == 0);
}

}  // namespace ferrule::cpu
