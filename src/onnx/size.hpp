#pragma once

#include "onnx/model.hpp"

namespace ferrule::onnx {

/// Throws FileError if functions call themselves or lie too deep, and Unsupported if the model has too many nodes once
/// they are written out. It writes none out, so a few that each call the next twice cost nothing.
void check_size(const ModelProto& model);

}  // namespace ferrule::onnx
