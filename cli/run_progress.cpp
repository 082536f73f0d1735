#include "run_progress.hpp"

#include "base/process/process.hpp"
#include "text.hpp"

namespace ferrule::cli {

RunProgress::RunProgress(std::string things, std::optional<std::size_t> total)
    : things_(std::move(things)), total_(total), is_terminal_(process::is_terminal(stderr)) {}

void RunProgress::advance() {
    const Clock::time_point now = Clock::now();
    if (++count_ == 1) first_ = now;
    if (now - shown_ < std::chrono::milliseconds(is_terminal_ ? 100 : 10'000)) return;
    shown_ = now;
    clear();
    fmt::print(stderr, "{}{}", status(), is_terminal_ ? "" : "\n");
}

void RunProgress::clear() const {
    if (is_terminal_) static_cast<void>(std::fputs(clear_line, stderr));
}

void RunProgress::finish() const {
    clear();
    fmt::print(stderr, "{}\n", status());
}

std::string RunProgress::status() const {
    std::string text = fmt::format("{}: {}", things_, count_);
    if (total_) text += fmt::format(" of {}", *total_);
    if (count_ < 2) return text;
    const double seconds = std::chrono::duration<double>(Clock::now() - first_).count();
    return text + fmt::format(", {:.1f} a second", static_cast<double>(count_ - 1) / seconds);
}

}  // namespace ferrule::cli
