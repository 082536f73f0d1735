#pragma once

// What training keeps in a `State` beside the parameters. Checkpoints hold these names, so they cannot change.

namespace ferrule::nn::state_names {

inline constexpr const char* seed = "training/seed";
inline constexpr const char* draws = "training/draws";
inline constexpr const char* steps = "training/steps";
inline constexpr const char* loss_scale = "training/loss_scale";
/// The sums of loss and accuracy over the samples since they were last cleared.
inline constexpr const char* totals = "training/totals";

}  // namespace ferrule::nn::state_names
