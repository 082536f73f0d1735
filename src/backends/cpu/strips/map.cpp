#include <algorithm>

#include "backends/cpu/strips/compile.hpp"
#include "backends/cpu/strips/frame.hpp"
#include "base/math.hpp"

namespace ferrule::cpu {
namespace {

class Map final : public Executable {
public:
    explicit Map(const kernel::Kernel& kernel)
        : routine_(kernel, choose_strip(kernel, kernel.extents)),
          grid_(kernel.extents, routine_.strip, 0, kernel.rank()) {}

    std::size_t scratch_bytes() const override { return routine_.frame_bytes; }

    void run(const Context& context) const override {
        const std::int64_t per_task = task_points / grid_.capacity();
        context.team.run(ceil_div(grid_.count(), per_task), [&](Worker& worker) {
            Frame frame(routine_, worker.scratch(), context.buffers);
            Box box{};
            while (const auto task = worker.next()) {
                grid_.place(box, *task * per_task);
                for (std::int64_t left = std::min(per_task, grid_.count() - (*task * per_task)); left > 0; --left) {
                    frame.run(box);
                    grid_.advance(box);
                }
            }
        });
    }

private:
    Routine routine_;
    Grid grid_;
};

}  // namespace

std::shared_ptr<Executable> compile_map(const kernel::Kernel& kernel) {
    return std::make_shared<Map>(kernel);
}

}  // namespace ferrule::cpu
