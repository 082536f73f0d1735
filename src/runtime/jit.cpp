#include "ferrule/jit.hpp"

#include "base/error.hpp"
#include "ferrule/program.hpp"
#include "ops/graph_access.hpp"
#include "runtime/recent.hpp"

namespace ferrule::detail {
namespace {

constexpr std::size_t max_programs = 32;

using ArgumentTypes = std::vector<std::pair<DType, Shape>>;

Graph trace_graph(const ArgumentTypes& signature, const TraceCache::Trace& trace) {
    Graph graph;
    std::vector<Value> inputs;
    for (const auto& [dtype, shape] : signature) {
        inputs.push_back(graph.input(fmt::format("argument {}", inputs.size()), dtype, ir::to_extents(shape)));
    }
    int number = 0;
    for (const Value& result : trace(inputs)) graph.output(fmt::format("result {}", number++), result);
    return graph;
}

}  // namespace

struct TraceCache::Programs {
    Programs(Device target, CompileOptions chosen) : device(std::move(target)), options(std::move(chosen)) {}

    Device device;
    CompileOptions options;
    runtime::Recent<ArgumentTypes, Program> recent{max_programs};
};

TraceCache::TraceCache(Device device, CompileOptions options)
    : programs_(std::make_shared<Programs>(std::move(device), std::move(options))) {}

std::vector<Tensor> TraceCache::call(const std::vector<Tensor>& arguments, const Trace& trace) const {
    ArgumentTypes signature;
    for (const Tensor& argument : arguments) signature.emplace_back(argument.dtype(), argument.shape());
    const auto matches = [&](const ArgumentTypes& other) { return other == signature; };
    const auto make = [&] {
        return std::pair(signature, compile(trace_graph(signature, trace), programs_->device, programs_->options));
    };
    return programs_->recent.find_or_make(matches, make)(arguments);
}

}  // namespace ferrule::detail
