#pragma once

#include <map>
#include <optional>
#include <string_view>

#include "ferrule/nn/module.hpp"
#include "onnx/call.hpp"

namespace ferrule::nn {

struct Weight {
    Parameter parameter;
    /// The initialiser's type.
    DType stated;
};

using Weights = std::map<std::string_view, Weight>;

/// The ONNX nodes that a module imports differently from `load_onnx`.
struct TrainedNodes {
    Pass& pass;
    const Weights& weights;
    Extent samples;
    /// The number of samples that the file was written for, if it has one.
    std::optional<std::int64_t> fixed_batch;

    /// False if the node is to be imported as usual.
    bool import(const onnx::NodeProto& node, onnx::Call& call) const;
    /// Throws Unsupported if a node that has been imported keeps only the samples that the file was written for. What
    /// follows it could broadcast those to the others, and train on a wrong result.
    void require_all_samples(const onnx::NodeProto& node, onnx::Scope& scope) const;
};

}  // namespace ferrule::nn
