#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "ferrule/export.hpp"

namespace ferrule {

namespace runtime {
class Profiler;
}

/// The calls under one label that have ended.
struct LabelTime {
    std::uint64_t launches = 0;
    /// As the device measured them. Transfers and the gaps between calls are not counted.
    double milliseconds = 0;
};

/// Totals since a device was opened.
struct Statistics {
    /// Bytes of tensors copied from the host to the device. Weights are not counted.
    std::uint64_t bytes_uploaded = 0;
    /// Bytes of tensors copied from the device to the host.
    std::uint64_t bytes_downloaded = 0;
    /// Plans launched: one for each call of a program without control flow.
    std::uint64_t launches = 0;
    /// Plans compiled.
    std::uint64_t plans_compiled = 0;
    /// Sparse matrices that were made dense for an operator, and the bytes that their dense forms took in all.
    std::uint64_t sparse_conversions = 0;
    std::uint64_t bytes_made_dense = 0;
    /// Bytes that tensors, weights and temporaries hold on the device, now and at most.
    std::uint64_t memory_bytes = 0;
    std::uint64_t peak_memory_bytes = 0;
    /// Bytes of host memory that are pinned for transfers now.
    std::uint64_t pinned_bytes = 0;
    /// Buffers taken from the device's pool of memory, and blocks of host memory pinned.
    std::uint64_t allocations = 0;
    std::map<std::string, LabelTime, std::less<>> labels;
};

/// While it lives, the calls that this thread makes are timed under its name, in the statistics and traces of their
/// devices. A label inside another is named "outer/inner", and its calls count for both. Timed calls allocate.
class FERRULE_API Label {
public:
    [[nodiscard]] explicit Label(const std::string& name);
    Label(const Label&) = delete;
    Label& operator=(const Label&) = delete;
    ~Label();

    /// With the names of the labels around it.
    const std::string& name() const { return name_; }

private:
    friend class runtime::Profiler;

    /// The label around this one, or null.
    const Label* outer_;
    std::string name_;
};

/// One bar of a trace.
struct TraceSpan {
    /// The row that it is drawn in. The spans of one track do not overlap, unless one lies inside the other.
    std::string track;
    std::string name;
    double start_microseconds = 0;
    double microseconds = 0;
    /// Shown when the bar is selected.
    std::map<std::string, std::string> details{};
};

using Trace = std::vector<TraceSpan>;

/// A trace in Chrome's format, which Perfetto opens.
FERRULE_API std::string to_json(const Trace& trace);
/// Writes the same to a file. Blocks. Throws FileError.
FERRULE_API void save_trace(const std::filesystem::path& path, const Trace& trace);

}  // namespace ferrule
