#include "nn/imported_nodes.hpp"

#include <algorithm>

#include "ferrule/ops.hpp"
#include "nn/formulas.hpp"
#include "onnx/scope.hpp"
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

bool is_multiple(const Extent& extent, const Extent& samples) {
    return extent.number().has_value() == samples.number().has_value() && extent / samples * samples == extent;
}

/// A constant shape holds the fixed batch size at the place that has as many elements before it as the samples had.
bool import_reshape(const Extent& samples, std::int64_t fixed_batch, Call& c) {
    if (c.opset() < 5 || !c.known(1)) return false;
    const Extents from = c[0].shape();
    const auto axis = std::ranges::find_if(from, [&](const Extent& extent) { return is_multiple(extent, samples); });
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

/// Constant sizes start with the fixed batch size, to which the samples must not be resized.
void free_sizes(const Extent& samples, Call& c) {
    if (!c.has(3) || !c.known(3) || c[0].rank() == 0 || !is_multiple(c[0].extent(0), samples)) return;
    Extents sizes = c.extents(3);
    const Axes axes = c.has("axes") ? onnx::to_axes(c.integers("axes")) : all_axes(sizes.size());
    for (std::size_t i = 0; i < std::min(axes.size(), sizes.size()); ++i) {
        if (normalize_axis(axes[i], c[0].rank()) == 0) sizes[i] = c[0].extent(0);
    }
    c.replace_input(3, c.shape_of(full(c.graph(), f32, sizes, 0)));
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
    if (node.op_type == "Resize") free_sizes(samples, call);
    if (node.op_type == "Reshape") return import_reshape(samples, *fixed_batch, call);
    return node.op_type == "Concat" && fixed_batch == 1 && import_concat(samples, call);
}

void TrainedNodes::require_all_samples(const onnx::NodeProto& node, onnx::Scope& scope) const {
    const bool picks = node.op_type.starts_with("Gather") || node.op_type == "Slice";
    if (!picks || !fixed_batch || samples.number()) return;
    const auto has_samples = [&](std::string_view name) {
        return is_multiple(ir::product(onnx::as_tensor(scope.find(name), "an operand").shape()), samples);
    };
    require<Unsupported>(!has_samples(node.inputs[0]) || has_samples(node.outputs[0]),
                         "it picks from a batch of {}, and would leave out any further samples; export the model with "
                         "a dynamic batch size",
                         *fixed_batch);
}

}  // namespace ferrule::nn
