#include "ferrule/ops.hpp"
#include "operators/cases.hpp"

namespace ferrule::test {
namespace {

using Values = std::vector<Value>;

RecurrentWeights weights_of(Sample& s, std::int64_t gates, std::int64_t inputs, std::int64_t units) {
    const std::int64_t sums = gates * units;
    return {s.weights({sums, inputs}), s.weights({sums, units}), s.constant({sums}), s.constant({sums})};
}

}  // namespace

void add_recurrent_cases(Table& table) {
    constexpr Kind kind = Kind::contraction;
    // On CUDA these take one block, a cluster, and a cluster with weights in shared memory too.
    for (const std::int64_t units : {19, 250, 380}) {
        table.add("lstm_of_" + std::to_string(units), {f32}, kind, [units](Sample& s) {
            const LstmResult result =
                lstm(s.input({5, 2, 7}), weights_of(s, 4, 7, units), {.initial_hidden = s.input({2, units})},
                     {.initial_cell = s.input({2, units}), .peepholes = s.constant({3 * units})});
            s.outputs({result.outputs, result.hidden, result.cell});
        });
    }
    table.add("gru_on_given_weights", {f32, f16}, kind, [](Sample& s) {
        const RecurrentWeights weights{s.weights({210, 9}), s.input({210, 70}, {-0.1, 0.1})};
        s.output(gru(s.input({4, 3, 9}), weights, {.reverse = true}).outputs);
    });
    table.add("loop_of_an_unnamed_cell", {f32}, kind, [](Sample& s) {
        const Value weights = s.weights({12, 24});
        const auto cell = [&](const Values& old, const Values& elements) {
            const Value sums = matmul(old[1], weights);
            const Value next = tanh(slice(sums, 1, {0, 12}) + elements[0]) * slice(sums, 1, {12, 24});
            return LoopResult{{maximum(old[0], next), next + old[0]}, {next * 2, old[1] - next}};
        };
        const LoopResult last = loop(3, {s.input({2, 12}), s.input({2, 12})}, cell, {{s.input({3, 2, 1})}});
        s.outputs({last.carried[0], last.carried[1], last.stacked[0], last.stacked[1]});
    });
    table.add("loop_whose_units_meet", {f32}, kind, [](Sample& s) {
        const Value weights = s.weights({6, 6});
        const auto cell = [&](const Values& old, const Values& /*elements*/) {
            return LoopResult{{tanh(matmul(old[0], weights)) + slice(old[0], 1, {0, 1})}};
        };
        s.output(loop(3, {s.input({2, 6})}, cell).carried[0]);
    });
}

}  // namespace ferrule::test
