#pragma once

// Layers and training. See docs/training.md.

#include "ferrule/nn/block.hpp"
#include "ferrule/nn/data_files.hpp"
#include "ferrule/nn/dataset.hpp"
#include "ferrule/nn/gradient_pair.hpp"
#include "ferrule/nn/imported.hpp"
#include "ferrule/nn/launch.hpp"
#include "ferrule/nn/layers.hpp"
#include "ferrule/nn/loss.hpp"
#include "ferrule/nn/module.hpp"
#include "ferrule/nn/optimizer.hpp"
#include "ferrule/nn/runner.hpp"
#include "ferrule/nn/trainer.hpp"
