#pragma once

#include <string>
#include <vector>

#include "arguments.hpp"
#include "files.hpp"
#include "json.hpp"

namespace ferrule::cli {

/// What one run gave: an entry and a row for each output.
struct RunReport {
    std::vector<Json> entries;
    std::vector<std::vector<std::string>> rows;
};

RunReport report_run(const std::vector<Port>& outputs, const std::vector<Tensor>& results, const OutputFiles& files,
                     const std::vector<std::string>& classes);

// Each runs the model many times. Only the input at `varying` changes from run to run.

ExitStatus run_folder(const Arguments& arguments, const Graph& graph, std::size_t varying,
                      const std::filesystem::path& folder);
ExitStatus run_frames(const Arguments& arguments, const Graph& graph, std::size_t varying);

}  // namespace ferrule::cli
