#include "runtime/buckets.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/math.hpp"

namespace ferrule::runtime {
namespace {

/// Room that no call fills costs memory and little time, so it is generous while no tensor has more elements than this.
constexpr std::int64_t small_tensor_size = std::int64_t{4} << 20U;
/// A generous bucket reaches this far, or this many times as far as the call.
constexpr std::int64_t short_extent = 512;
constexpr std::int64_t headroom = 4;
/// Past a short extent, a bucket serves no call that is more than this many times smaller.
constexpr std::int64_t widest_ratio = 16;
/// For larger tensors.
constexpr std::int64_t buckets_in_octave = 2;

/// The sizes of the tensors that are sure to be stored.
class Sizes {
public:
    Sizes(const ir::Graph& graph, std::vector<std::string> names) : tape_(std::move(names)) {
        const auto add = [&](ir::ValueId value) {
            const Extent count = ir::product(graph.type(value).shape);
            if (!count.number()) counts_.push_back(tape_.add(count));
        };
        for (const ir::Node& node : graph.nodes()) {
            if (node.is<ir::Input, ir::Conv, ir::Matmul>()) add(node.results[0]);
        }
        for (const ir::NamedValue& output : graph.outputs()) add(output.value);
    }

    std::int64_t largest(const ir::ExtentRanges& ranges) const {
        Shape registers;
        for (const auto& entry : ranges) registers.push_back(entry.second.highest);
        registers.resize(tape_.operations().size());
        tape_.run(registers);
        std::int64_t most = 0;
        for (const ir::Register count : counts_) most = std::max(most, registers[count]);
        return most;
    }

private:
    ir::ExtentTape tape_;
    std::vector<ir::Register> counts_;
};

std::int64_t power_of_two_within(std::int64_t number) {
    return static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(number)));
}

ir::ExtentRanges rounded_up(const ExtentValues& call, const ExtentValues& reach) {
    ir::ExtentRanges ranges;
    for (const auto& [name, value] : call) {
        const std::int64_t step = ceil_div(power_of_two_within(reach.at(name)), buckets_in_octave);
        ranges[name] = {.highest = round_up(reach.at(name), step), .example = value};
    }
    return ranges;
}

}  // namespace

ir::ExtentRanges choose_bucket(const ir::Graph& flat, const ExtentValues& call, const ExtentValues& largest) {
    std::vector<std::string> names;
    for (const auto& entry : call) names.push_back(entry.first);
    const Sizes sizes(flat, std::move(names));
    // Names that change independently will meet at their largest sooner or later.
    ir::ExtentRanges ranges = rounded_up(call, call);
    if (ir::ExtentRanges all = rounded_up(call, largest);
        sizes.largest(all) / headroom <= std::max(small_tensor_size, sizes.largest(ranges))) {
        ranges = std::move(all);
    }
    for (bool grew = true; std::exchange(grew, false);) {
        for (auto& [name, range] : ranges) {
            if (range.highest >= std::max(short_extent, headroom * range.example)) continue;
            const std::int64_t before = std::exchange(range.highest, 2 * power_of_two_within(range.highest));
            if (sizes.largest(ranges) <= small_tensor_size) {
                grew = true;
            } else {
                range.highest = before;
            }
        }
    }
    for (auto& [name, range] : ranges) {
        range.lowest = range.highest <= short_extent ? 1 : std::min(range.highest / widest_ratio, range.example);
    }
    return ranges;
}

}  // namespace ferrule::runtime
