#pragma once

#include <chrono>
#include <optional>
#include <string>

namespace ferrule::cli {

/// Counts runs on standard error: on a terminal in one line that changes, and elsewhere in a line now and then.
class RunProgress {
public:
    /// `things` is a plural, such as "frames".
    RunProgress(std::string things, std::optional<std::size_t> total);
    RunProgress(const RunProgress&) = delete;
    RunProgress& operator=(const RunProgress&) = delete;
    ~RunProgress() { clear(); }

    std::size_t count() const { return count_; }
    void advance();
    /// Makes room for a message.
    void clear() const;
    /// Leaves the last count standing.
    void finish() const;

private:
    using Clock = std::chrono::steady_clock;

    std::string status() const;

    std::string things_;
    std::optional<std::size_t> total_;
    bool is_terminal_;
    std::size_t count_ = 0;
    /// The pace is measured from the end of the first run, which includes compiling.
    Clock::time_point first_;
    Clock::time_point shown_ = Clock::now();
};

}  // namespace ferrule::cli
