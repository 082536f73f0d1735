#include "backends/gpu/structured.hpp"

#include <algorithm>

#include "backends/gpu/block.hpp"
#include "base/error.hpp"
#include "base/math.hpp"
#include "base/shape.hpp"

namespace ferrule::gpu {
namespace {

using kernel::Kernel;
using kernel::Statement;
using kernel::Structured;

/// A point's position along axis `n` is `an`, and variable `n` is `sn`.
class Printer {
public:
    Printer(const Structured& kernel, const Dialect& dialect)
        : kernel_(kernel), dialect_(dialect), variables_(numbered("s", kernel.variables.size())) {
        for_each_hook(kernel.body, [&](Kernel hook, double /*runs*/) {
            // Counters are never multiplied together to find a point.
            const std::int64_t longest = hook.extents.empty() ? 1 : std::ranges::max(hook.extents);
            hook.extents = {std::max(element_count(kernel.extents), longest)};
            index_type_ = std::max(index_type_, index_type_for(hook));
        });
    }

    Shader print_points(int threads) const {
        const std::int64_t points = element_count(kernel_.extents);
        const std::string body = fmt::format(
            "{} point = group_index * {} + thread_index;\nif (point < {}) {{\n{}{}}}\n", type_name(index_type_),
            threads, number(points), print_axes("point", kernel_.extents, 0), print_work());
        return {body, {}, slots_used(kernel_.body), index_type_, threads, ceil_div(points, threads)};
    }

    Shader print_tiles() const {
        const Shape tile = kernel_.tile();
        const Shape tiles(kernel_.extents.begin(), kernel_.extents.end() - kernel_.tile_rank);
        Shader shader{print_axes("group_index", tiles, 0) + print_axes("thread_index", tile, tiles.size()),
                      {},
                      slots_used(kernel_.body),
                      index_type_,
                      static_cast<int>(element_count(tile)),
                      element_count(tiles)};
        for (const auto& [type, count] : kernel_.arrays) {
            const std::string name = tile_array_name(kernel::tile_array_slot(static_cast<int>(shader.shared.size())));
            shader.shared.push_back({type, name, static_cast<int>(count)});
            shader.body += fmt::format("for (int i = thread_index; i < {}; i += {}) {}[i] = {};\n", count,
                                       shader.threads, name, dialect_.literal(Literal::of(type, 0)));
        }
        shader.body += (kernel_.arrays.empty() ? "" : "barrier();\n") + print_work();
        return shader;
    }

private:
    std::string number(std::int64_t value) const { return dialect_.literal(Literal::of(index_type_, value)); }

    /// Defines the axes from `first` on as the coordinates of a row-major position.
    std::string print_axes(std::string_view position, const Shape& extents, std::size_t first) const {
        const kernel::Coordinates coordinates = unflatten(kernel::Index::axis(0, element_count(extents)), extents);
        std::string text;
        for (const kernel::Index& coordinate : coordinates) {
            text += fmt::format("{0} a{1};\n{{ {0} i0 = {0}({2}); a{1} = {3}; }}\n", type_name(index_type_), first++,
                                position, print_index(coordinate, dialect_, index_type_));
        }
        return text;
    }

    std::string print_work() const {
        std::string text;
        for (std::size_t i = 0; i < variables_.size(); ++i) {
            text += fmt::format("{} {};\n", type_name(kernel_.variables[i]), variables_[i]);
        }
        return text + print(kernel_.body, kernel_.extents.size());
    }

    std::string print(const std::vector<Statement>& body, std::size_t rank) const {
        std::string text;
        for (const Statement& statement : body) text += print(statement, rank);
        return text;
    }

    std::string print(const Statement& s, std::size_t rank) const {
        switch (s.kind) {
        case Statement::Kind::compute:
            return print_call(s.hook, dialect_, index_type_, numbered("a", rank), variables_,
                              permuted(variables_, s.targets));
        case Statement::Kind::branch:
            return fmt::format("if (s{}) {{\n{}}} else {{\n{}}}\n", s.condition, print(s.body, rank),
                               print(s.rest, rank));
        case Statement::Kind::repeat:
            return fmt::format("for ({0} a{1} = {2}; a{1} < {3}; ++a{1}) {{\n{4}}}\n", type_name(index_type_), rank,
                               number(0), number(s.count), print(s.body, rank + 1));
        case Statement::Kind::loop:
            return fmt::format("while (true) {{\n{}if (!s{}) break;\n{}}}\n", print(s.body, rank), s.condition,
                               print(s.rest, rank));
        case Statement::Kind::barrier: break;
        }
        return "barrier();\n";
    }

    const Structured& kernel_;
    const Dialect& dialect_;
    std::vector<std::string> variables_;
    DType index_type_ = i32;
};

void check_tile(const Structured& kernel, const TileLimits& limits) {
    const std::int64_t points = element_count(kernel.tile());
    require<Unsupported>(points <= limits.threads, "a tile of {} points is past this device's limit of {}", points,
                         limits.threads);
    std::size_t bytes = 0;
    // No device packs booleans tighter than words.
    for (const auto& [type, count] : kernel.arrays) bytes += count * std::max<std::size_t>(size_of(type), 4);
    require<Unsupported>(bytes <= limits.shared_bytes, "{} bytes of tile memory are past this device's limit of {}",
                         bytes, limits.shared_bytes);
}

}  // namespace

Schedule schedule(const Structured& kernel, const Dialect& dialect, const Limits& limits,
                  const TileLimits& tile_limits) {
    check_tile(kernel, tile_limits);
    Schedule result;
    result.first_scratch_slot = slots_used(kernel).back().slot + 1;
    for (const Kernel& preparation : kernel.preparations) {
        std::ranges::move(schedule(preparation, dialect, limits).shaders, std::back_inserter(result.shaders));
    }
    const Printer printer(kernel, dialect);
    // Small groups spread a few long-running threads over more of the device.
    const int threads = element_count(kernel.extents) < limits.busy_threads ? limits.threads / 4 : limits.threads / 2;
    Shader shader = kernel.tile_rank > 0 ? printer.print_tiles() : printer.print_points(threads);
    if (std::ranges::any_of(shader.slots, &kernel::SlotUse::written)) result.shaders.push_back(std::move(shader));
    return result;
}

double count_instructions(const Structured& kernel) {
    const auto size = [](const Kernel& hook) { return static_cast<double>(hook.code.size() + hook.stores.size()); };
    double count = 0;
    for_each_hook(kernel.body, [&](const Kernel& hook, double runs) { count += runs * size(hook); });
    count *= static_cast<double>(element_count(kernel.extents));
    for (const Kernel& first : kernel.preparations)
        count += size(first) * static_cast<double>(element_count(first.extents));
    return count;
}

}  // namespace ferrule::gpu
