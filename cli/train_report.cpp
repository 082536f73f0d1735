#include "train_report.hpp"

#include <cmath>
#include <cstdio>

#include "base/process/process.hpp"
#include "text.hpp"

namespace ferrule::cli {
namespace {

std::string summary(const nn::Metrics& metrics) {
    const std::string loss = fmt::format("loss {:.4g}", metrics.loss);
    return metrics.accuracy ? fmt::format("{}, accuracy {:.1f}%", loss, 100 * *metrics.accuracy) : loss;
}

std::string clock_text(double seconds) {
    const std::int64_t whole = std::llround(seconds);
    return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

}  // namespace

ProgressBar::ProgressBar(std::int64_t epochs) : epochs_(epochs), is_terminal_(process::is_terminal(stderr)) {}

ProgressBar::~ProgressBar() {
    if (is_terminal_) static_cast<void>(std::fputs(clear_line, stderr));
}

void ProgressBar::show(const nn::Progress& progress) {
    const std::int64_t steps = (progress.epoch * progress.batches) + progress.done;
    if (!start_) start_ = {Clock::now(), steps};
    std::string text = summary(progress.metrics.training);
    if (progress.metrics.validation) text += "; validation " + summary(*progress.metrics.validation);
    if (const std::int64_t left = (epochs_ * progress.batches) - steps; steps > start_->second && left > 0) {
        const double pace = std::chrono::duration<double>(Clock::now() - start_->first).count() /
                            static_cast<double>(steps - start_->second);
        text += fmt::format("; {} left", clock_text(pace * static_cast<double>(left)));
    }
    const std::string epoch = fmt::format("{}epoch {}/{}", is_terminal_ ? clear_line : "", progress.epoch + 1, epochs_);
    if (progress.done == progress.batches) {
        fmt::print(stderr, "{}: {}\n", epoch, text);
    } else if (is_terminal_) {
        constexpr std::int64_t width = 16;
        fmt::print(stderr, "{} [{:.<{}}] {}", epoch, std::string(width * progress.done / progress.batches, '#'), width,
                   text);
    }
}

void print_history(const std::vector<nn::Epoch>& history) {
    std::vector<std::vector<std::string>> rows;
    for (const nn::Epoch& epoch : history) {
        rows.push_back({fmt::format("epoch {}", rows.size() + 1), summary(epoch.training)});
        if (epoch.validation) rows.back().push_back("validation " + summary(*epoch.validation));
    }
    print_table(rows);
}

}  // namespace ferrule::cli
