#pragma once

#include <chrono>
#include <optional>
#include <vector>

#include <ferrule/nn/trainer.hpp>

namespace ferrule::cli {

/// Shows on standard error how training goes: on a terminal as a bar, and anywhere as a line for each epoch.
class ProgressBar {
public:
    explicit ProgressBar(std::int64_t epochs);
    ProgressBar(const ProgressBar&) = delete;
    ProgressBar& operator=(const ProgressBar&) = delete;
    ~ProgressBar();

    void show(const nn::Progress& progress);

private:
    using Clock = std::chrono::steady_clock;

    std::int64_t epochs_;
    bool is_terminal_;
    /// The time and the steps at the first report. The pace is measured from there, after the step has been compiled.
    std::optional<std::pair<Clock::time_point, std::int64_t>> start_;
};

/// Prints a row for each epoch to standard output.
void print_history(const std::vector<nn::Epoch>& history);

}  // namespace ferrule::cli
