#include "ferrule/nn/runner.hpp"

#include <algorithm>
#include <map>

#include "autodiff/sweep.hpp"
#include "ferrule/ops.hpp"
#include "ferrule/program.hpp"
#include "nn/state_names.hpp"

namespace ferrule::nn {
namespace {

Value as_block(const Value& y, BlockAxes axes) {
    if (axes == BlockAxes::sequence && y.rank() >= 2) return y.rank() == 2 ? expand_dims(y, {1}) : flatten(y, 2);
    if (y.rank() == 2 && y.extent(0) == 1) return expand_dims(y, {0});
    if (y.rank() == 4 && y.extent(0) == 1) return permute(squeeze(y, {0}), {1, 2, 0});
    fail("the module gives {}, which is no block", to_string(y.shape()));
}

bool has_draws(const State& state) {
    return std::ranges::count(state.names(), state_names::draws) > 0;
}

}  // namespace

class Runner::Programs {
public:
    Programs(Module module, Device device, RunnerOptions options)
        : module_(std::move(module)), device_(std::move(device)), options_(std::move(options)) {}

    Block forward(const Block& input) {
        last_draws_ = draws_;
        const auto [program, state] = prepare(input, false);
        const Tensor result = program(state, input.values())[0];
        if (has_draws(state)) draws_ = state.get(state_names::draws);
        for (const auto& [name, parameter] : module_.parameters()) {
            if (parameter.is_statistic()) parameter.values().copy_from(state.get(name));
        }
        return Block(result);
    }

    void backward(const Block& input, const Block& output) {
        const auto [program, state] = prepare(input, true);
        std::vector<Tensor> sums{input.gradient()};
        for (const NamedParameter& entry : trained()) sums.push_back(entry.parameter.gradient());
        std::vector<Tensor> arguments{input.values(), output.gradient()};
        arguments.insert(arguments.end(), sums.begin(), sums.end());
        const std::vector<Tensor> results = program(state, arguments);
        for (std::size_t i = 0; i < sums.size(); ++i) sums[i].copy_from(results[i]);
    }

private:
    using Compiled = std::pair<Program, State>;

    std::vector<NamedParameter> trained() const {
        std::vector<NamedParameter> list = module_.parameters();
        std::erase_if(list, [](const NamedParameter& entry) { return !entry.parameter.is_trained(); });
        return list;
    }

    /// The backward program repeats the forward pass, with the same random numbers but no updates.
    Graph build(const Block& input, bool is_backward) const {
        Graph graph;
        const Value x = graph.input("block/values", input.dtype(), ir::to_extents(input.shape()));
        Pass pass(module_, graph, options_.mode, options_.seed);
        const Value operand = options_.axes == BlockAxes::image ? expand_dims(permute(x, {2, 0, 1}), {0}) : x;
        const Value y = as_block(module_(pass, operand), options_.axes);
        if (!is_backward) {
            graph.output("block/result", y);
            pass.finish();
            return graph;
        }
        const Value seed = graph.input("block/gradient of the output", y.dtype(), y.shape());
        ops::Values sources{x};
        for (const NamedParameter& entry : trained()) sources.push_back(pass[entry.parameter]);
        const autodiff::Gradients found = autodiff::sweep({y}, {seed}, sources);
        for (std::size_t i = 0; i < sources.size(); ++i) {
            const std::string name = fmt::format("block/sum {}", i);
            const Value sum = graph.input(name, sources[i].dtype(), sources[i].shape());
            graph.output(name, sum + autodiff::or_zeros(found[i], sum));
        }
        return graph;
    }

    Compiled prepare(const Block& input, bool is_backward) {
        std::string key =
            fmt::format("{} {} {}", is_backward, ferrule::to_string(input.dtype()), ferrule::to_string(input.shape()));
        for (const NamedParameter& entry : module_.parameters())
            key += fmt::format(" {}{}", ferrule::to_string(entry.parameter.dtype()), entry.parameter.is_frozen());
        if (!compiled_.contains(key)) {
            const Program program = compile(build(input, is_backward), device_, options_.compile);
            compiled_.emplace(key, Compiled{program, State(program)});
        }
        const Compiled& compiled = compiled_.at(key);
        const State& state = compiled.second;
        for (const auto& [name, parameter] : module_.parameters()) state.set(name, parameter.values());
        if (has_draws(state)) state.set(state_names::draws, last_draws_);
        return compiled;
    }

    Module module_;
    Device device_;
    RunnerOptions options_;
    std::map<std::string, Compiled> compiled_;
    /// The number of draws so far, and before the last forward call.
    Tensor draws_ = Tensor::zeros(i64, {});
    Tensor last_draws_ = draws_;
};

Runner::Runner(Module module, Device device, RunnerOptions options)
    : programs_(std::make_shared<Programs>(std::move(module), std::move(device), std::move(options))) {}

Block Runner::forward(const Block& input) {
    return programs_->forward(input);
}

void Runner::backward(const Block& input, const Block& output) {
    programs_->backward(input, output);
}

}  // namespace ferrule::nn
