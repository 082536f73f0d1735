#include <algorithm>

#include "backends/cpu/strips/compile.hpp"
#include "backends/cpu/strips/frame.hpp"
#include "backends/cpu/strips/live.hpp"
#include "base/math.hpp"

namespace ferrule::cpu {
namespace {

class Map final : public Executable {
public:
    Map(const kernel::Kernel& kernel, Shape strip)
        : routine_(kernel, std::move(strip)),
          grid_(kernel.extents, routine_.strip, 0, kernel.rank()),
          live_(kernel.live, kernel.extents, routine_.strip) {}

    std::size_t scratch_bytes() const override { return routine_.frame_bytes; }
    std::int64_t parts() const override { return ceil_div(grid_.count(), task_points / grid_.capacity()); }

    void run(const Context& context) const override {
        const std::int64_t per_task = task_points / grid_.capacity();
        context.team.run(parts(), [&](Worker& worker) {
            Frame frame(routine_, worker.scratch(), context.buffers);
            Box box{};
            while (const auto task = worker.next()) {
                grid_.place(box, *task * per_task);
                for (std::int64_t left = std::min(per_task, grid_.count() - (*task * per_task)); left > 0; --left) {
                    if (live_.clip(box.origin.data(), box.size.data(), context.buffers)) frame.run(box);
                    grid_.advance(box);
                }
            }
        });
    }

private:
    Routine routine_;
    Grid grid_;
    LiveRegion live_;
};

}  // namespace

std::shared_ptr<Executable> compile_map(const kernel::Kernel& kernel, Shape strip) {
    return std::make_shared<Map>(kernel, std::move(strip));
}

}  // namespace ferrule::cpu
