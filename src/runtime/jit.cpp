#include "ferrule/jit.hpp"

#include <algorithm>
#include <list>
#include <mutex>
#include <optional>

#include "base/error.hpp"
#include "ferrule/program.hpp"
#include "ops/graph_access.hpp"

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

    std::optional<Program> find(const ArgumentTypes& signature) {
        const std::scoped_lock lock(list_mutex);
        const auto entry = std::ranges::find(recent, signature, &std::pair<ArgumentTypes, Program>::first);
        if (entry == recent.end()) return std::nullopt;
        recent.splice(recent.begin(), recent, entry);
        return entry->second;
    }

    Program get(const ArgumentTypes& signature, const Trace& trace) {
        if (std::optional<Program> known = find(signature)) return *known;
        // Calls with known shapes go on meanwhile.
        const std::scoped_lock tracing(trace_mutex);
        if (std::optional<Program> known = find(signature)) return *known;
        Program program = compile(trace_graph(signature, trace), device, options);
        const std::scoped_lock lock(list_mutex);
        recent.emplace_front(signature, program);
        if (recent.size() > max_programs) recent.pop_back();
        return program;
    }

    Device device;
    CompileOptions options;
    /// Recursive, since the function may call itself on other tensors.
    std::recursive_mutex trace_mutex;
    std::mutex list_mutex;
    /// The last one used comes first.
    std::list<std::pair<ArgumentTypes, Program>> recent;
};

TraceCache::TraceCache(Device device, CompileOptions options)
    : programs_(std::make_shared<Programs>(std::move(device), std::move(options))) {}

std::vector<Tensor> TraceCache::call(const std::vector<Tensor>& arguments, const Trace& trace) const {
    ArgumentTypes signature;
    for (const Tensor& argument : arguments) signature.emplace_back(argument.dtype(), argument.shape());
    return programs_->get(signature, trace)(arguments);
}

}  // namespace ferrule::detail
