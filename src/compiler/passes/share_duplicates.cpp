#include <algorithm>
#include <map>
#include <optional>
#include <tuple>

#include "base/hash.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/passes/rewrite.hpp"

namespace ferrule::compiler {
namespace {

// What tells two nodes of one primitive apart if their operands and the types of their results are the same.
// A primitive that is not listed is never shared.

template <class P>
concept DecidedByType = std::same_as<P, ir::Iota> || std::same_as<P, ir::Reshape> || std::same_as<P, ir::Broadcast> ||
                        std::same_as<P, ir::Matmul>;

std::tuple<> attributes(const DecidedByType auto& /*primitive*/) {
    return {};
}
auto attributes(const ir::Map& p) {
    return std::tie(p.op);
}
auto attributes(const ir::Cast& p) {
    return std::tie(p.rounds);
}
auto attributes(const ir::Permute& p) {
    return std::tie(p.order);
}
auto attributes(const ir::Slice& p) {
    return std::tie(p.starts, p.steps);
}
auto attributes(const ir::Pad& p) {
    return std::tuple(p.before, p.mode, p.fill.type(), p.fill.bits());
}
auto attributes(const ir::Concat& p) {
    return std::tie(p.axis);
}
auto attributes(const ir::Window& p) {
    return std::tie(p.sizes, p.strides, p.dilations);
}
auto attributes(const ir::Gather& p) {
    return std::tie(p.axis);
}
auto attributes(const ir::Reduce& p) {
    return std::tie(p.op, p.axes);
}
auto attributes(const ir::Scan& p) {
    return std::tie(p.op, p.axis);
}
auto attributes(const ir::Conv& p) {
    return std::tie(p.strides, p.dilations, p.pad_before, p.groups);
}

/// A constant's bits if it has one element, and otherwise where its elements lie.
std::uint64_t identity_of(const HostArray& array) {
    return array.size() == 1 ? array.at(0).bits() : std::hash<const std::byte*>()(array.bytes().data());
}

/// Tells most nodes with the same operands apart, such as the slices that the steps of a loop take from one sequence.
std::uint64_t fingerprint_of(const ir::Node& node) {
    if (const auto* constant = node.as<ir::Constant>()) return identity_of(constant->array);
    std::uint64_t hash = 0;
    if (const auto* slice = node.as<ir::Slice>()) {
        for (const Extent& start : slice->starts) hash = mix(hash, start.number().value_or(0));
    }
    return hash;
}

bool is_same(const ir::Primitive& a, const ir::Primitive& b) {
    const auto compare = [&]<class P>(const P& primitive) {
        if constexpr (std::same_as<P, ir::Constant>) {
            const HostArray& other = std::get<P>(b).array;
            return identity_of(primitive.array) == identity_of(other) &&
                   (other.size() == 1 || primitive.array.bytes().data() == other.bytes().data());
        } else if constexpr (requires { attributes(primitive); }) {
            return attributes(primitive) == attributes(std::get<P>(b));
        } else {
            return false;
        }
    };
    return a.index() == b.index() && std::visit(compare, a);
}

}  // namespace

ir::Graph share_duplicates(const ir::Graph& graph) {
    std::map<std::pair<std::vector<ir::ValueId>, std::uint64_t>, std::vector<ir::ValueId>> candidates;
    return rewrite(graph, [&](ir::Graph& result, const ir::Node& node) {
        auto& earlier = candidates[{node.operands, fingerprint_of(node)}];
        const auto twin = std::ranges::find_if(earlier, [&](ir::ValueId value) {
            return is_same(result.producer(value).primitive, node.primitive) &&
                   result.type(value) == graph.type(node.results[0]);
        });
        return twin != earlier.end() ? *twin : earlier.emplace_back(result.add(node)[0]);
    });
}

}  // namespace ferrule::compiler
