#include "nn/imported_nodes.hpp"

#include <algorithm>

#include "ferrule/ops.hpp"
#include "nn/formulas.hpp"
#include "ops/lowering.hpp"

namespace ferrule::nn {
namespace {

using onnx::Call;

bool import_batch_norm(const TrainedNodes& nodes, const onnx::NodeProto& node, Call& c) {
    if (node.inputs.size() != 5 || !c.flag("spatial", true)) return false;
    const auto mean = nodes.weights.find(node.inputs[3]);
    const auto variance = nodes.weights.find(node.inputs[4]);
    if (mean == nodes.weights.end() || variance == nodes.weights.end()) return false;
    for (const char* name : {"training_mode", "is_test", "consumed_inputs"}) c.ignore(name);
    const RunningStatistics running{mean->second.parameter, variance->second.parameter};
    const BatchNormOptions options{c.real("epsilon", 1e-5), 1 - c.real("momentum", 0.9)};
    const ops::Values in = c.inputs();
    c.give(apply_batch_norm(nodes.pass, in[0], in[1], in[2], running, options));
    for (std::size_t i = 1; i < c.output_count(); ++i)
        c.give(cast(nodes.pass[i % 2 == 1 ? running.mean : running.variance], in[3].dtype()));
    return true;
}

/// The pass decides whether it drops, whatever mode the file was exported in.
bool import_dropout(Pass& pass, Call& c) {
    for (const char* name : {"seed", "is_test"}) c.ignore(name);
    c.has(2);
    const Value ratio = c.has(1) ? c[1] : full(c.graph(), f32, {}, c.real("ratio", 0.5));
    const Value factors = apply_dropout(pass, full_like(c[0], 1), ratio);
    c.give(pass.is_training() ? c[0] * factors : c[0]);
    c.give(cast(factors != 0, c.opset() >= 10 ? boolean : c[0].dtype()));
    return true;
}

/// A constant shape holds the fixed batch size at the place that has as many elements before it as the samples had.
bool import_reshape(const Extent& samples, std::int64_t fixed_batch, Call& c) {
    if (c.opset() < 5 || !c.known(1)) return false;
    const Extents from = c[0].shape();
    const auto holds_samples = [&](const Extent& extent) {
        return extent.number().has_value() == samples.number().has_value() && extent / samples * samples == extent;
    };
    const auto axis = std::ranges::find_if(from, holds_samples);
    if (axis == from.end()) return false;
    const Extent before = ir::product({from.begin(), axis});
    Extents shape = c.extents(1);
    Extent passed = 1;
    bool found = false;
    for (const int i : all_axes(shape.size())) {
        const std::int64_t stated = shape[i].evaluate({});
        if (stated == 0 && !c.flag("allowzero")) shape[i] = c[0].extent(i);
        if (!found && passed == before && (stated <= 0 || stated % fixed_batch == 0)) {
            found = true;
            if (stated > 0) shape[i] = samples * (stated / fixed_batch);
        }
        passed = passed * shape[i];
    }
    c.ignore("allowzero");
    c.give(reshape(c[0], shape));
    return true;
}

/// With one sample, an exporter drops the step that repeats a class token for each.
bool import_concat(const Extent& samples, Call& c) {
    ops::Values parts = c.inputs();
    const auto has_samples = [&](const Value& part) { return part.rank() > 0 && part.extent(0) == samples; };
    if (std::ranges::none_of(parts, has_samples) || normalize_axis(c.axis("axis"), parts[0].rank()) == 0) return false;
    for (Value& part : parts)
        part = broadcast_to(part, ops::joined({samples}, ops::part(part.shape(), 1, part.rank())));
    c.give(concat(parts, c.axis("axis")));
    return true;
}

}  // namespace

bool TrainedNodes::import(const onnx::NodeProto& node, Call& call) const {
    if (node.op_type == "BatchNormalization") return import_batch_norm(*this, node, call);
    if (node.op_type == "Dropout") return import_dropout(pass, call);
    if (!fixed_batch || samples == *fixed_batch) return false;
    if (node.op_type == "Reshape") return import_reshape(samples, *fixed_batch, call);
    return node.op_type == "Concat" && fixed_batch == 1 && import_concat(samples, call);
}

}  // namespace ferrule::nn
