#include <algorithm>
#include <future>
#include <map>

#include <ferrule/file_type.hpp>
#include <ferrule/program.hpp>

#include "model_notes.hpp"
#include "ports.hpp"
#include "run.hpp"
#include "run_progress.hpp"
#include "text.hpp"

namespace ferrule::cli {
namespace {

namespace fs = std::filesystem;

/// A file, or none, for each output.
using Targets = std::vector<std::optional<std::string>>;

struct FolderListing {
    std::vector<fs::path> pictures;
    /// Files and folders that are neither pictures nor hidden.
    std::size_t others = 0;
};

FolderListing list_pictures(const fs::path& folder) {
    FolderListing listing;
    std::error_code error;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
        if (entry.path().filename().string().starts_with('.')) continue;
        const std::optional<FileType> type = file_type(entry.path());
        std::error_code reading_reports_it;
        if ((type == FileType::png || type == FileType::jpeg) && !entry.is_directory(reading_reports_it)) {
            listing.pictures.push_back(entry.path());
        } else {
            ++listing.others;
        }
    }
    if (error) fail("cannot read '{}': {}", folder.string(), error.message());
    if (listing.pictures.empty()) fail("the folder '{}' holds no .png or .jpg file", folder.string());
    std::ranges::sort(listing.pictures);
    return listing;
}

/// Names each picture's results after it. Throws if one would replace a picture, or another result.
std::vector<Targets> name_targets(const std::vector<fs::path>& pictures, const Targets& folders,
                                  const std::string& extension) {
    std::map<fs::path, std::string> taken;
    for (const fs::path& picture : pictures) {
        std::error_code reading_reports_it;
        taken.emplace(fs::weakly_canonical(fs::absolute(picture), reading_reports_it),
                      "an input; choose another folder");
    }
    std::vector<Targets> all;
    for (const fs::path& picture : pictures) {
        for (std::optional<std::string>& target : all.emplace_back(folders)) {
            if (!target) continue;
            target = (*target / picture.filename().replace_extension(extension)).string();
            const auto [entry, is_new] = taken.emplace(fs::weakly_canonical(fs::absolute(*target)),
                                                       fmt::format("a result of '{}'", picture.string()));
            if (!is_new) fail("'{}' would give '{}', which is {}", picture.string(), *target, entry->second);
        }
    }
    return all;
}

void make_folders(const Targets& folders) {
    for (const std::optional<std::string>& folder : folders) {
        if (!folder) continue;
        std::error_code error;
        if (*folder == "-" || (file_type(*folder) && !fs::is_directory(*folder, error))) {
            fail("the results of a folder go into a folder, not '{}'", *folder);
        }
        fs::create_directories(*folder, error);
        if (error) fail("cannot make the folder '{}': {}", *folder, error.message());
    }
}

/// Prints each picture's report as it comes, or keeps it for the JSON.
class FolderReport {
public:
    FolderReport(bool as_json, std::size_t total) : as_json_(as_json), progress_("pictures", total) {}

    /// A picture that fails stops no other, unless it is the device that failed.
    void add(const fs::path& picture, std::future<RunReport> outcome) {
        try {
            RunReport report = outcome.get();
            entries_.push_back(Json::object({{"input", picture.string()}, {"outputs", report.entries}}));
            for (std::vector<std::string>& row : report.rows) row.insert(row.begin(), picture.string());
            progress_.clear();
            if (!as_json_) print_table(report.rows);
        } catch (const OutOfMemory& error) {
            add_failure(picture, error);
        } catch (const DeviceError&) {
            throw;
        } catch (const Error& error) {
            add_failure(picture, error);
        }
        progress_.advance();
    }

    ExitStatus finish(const Device& device) const {
        progress_.finish();
        if (as_json_) Json::object({{"device", device.id()}, {"pictures", entries_}}).print();
        if (failures_ > 0) complain(fmt::format("{} of {} pictures failed", failures_, entries_.size()));
        return failures_ > 0 ? failed : done;
    }

private:
    void add_failure(const fs::path& picture, const Error& error) {
        ++failures_;
        entries_.push_back(Json::object({{"input", picture.string()}, {"error", error.what()}}));
        progress_.clear();
        complain(fmt::format("{}: {}", picture.string(), error.what()));
    }

    bool as_json_;
    RunProgress progress_;
    std::vector<Json> entries_;
    std::size_t failures_ = 0;
};

}  // namespace

ExitStatus run_folder(const Arguments& arguments, const Graph& graph, std::size_t varying, const fs::path& folder) {
    const std::vector<Port> outputs = graph.outputs();
    const FolderListing listing = list_pictures(folder);
    const std::vector<fs::path>& pictures = listing.pictures;
    const Targets folders = assign(arguments.outputs, outputs, "output");
    const std::vector<Targets> targets = name_targets(pictures, folders, arguments.output_type.value_or("png"));
    const InputReader reader(arguments, graph.inputs());
    const std::vector<Tensor> others = reader.read_others(varying);
    const std::vector<std::string> classes = read_notes(arguments.model).classes;
    const Device device = Device::open(arguments.device, arguments.device_options);
    const Program program = compile(graph, device, arguments.compile_options);
    make_folders(folders);
    if (listing.others > 0) complain(fmt::format("skipping what is no .png or .jpg file: {} in all", listing.others));

    const auto run_picture = [&](std::size_t index) {
        const OutputFiles files(arguments, outputs, targets[index]);
        std::vector<Tensor> inputs = others;
        inputs.insert(inputs.begin() + static_cast<std::ptrdiff_t>(varying),
                      reader.read(varying, pictures[index].string()));
        const std::vector<Tensor> results = program(inputs);
        files.write(results);
        return report_run(outputs, results, files, classes);
    };
    // Decoding and encoding take longer than a GPU does, so several pictures are under way at once.
    constexpr std::size_t under_way = 4;
    FolderReport report(arguments.json, pictures.size());
    std::vector<std::future<RunReport>> outcomes;
    for (std::size_t index = 0; index < pictures.size(); ++index) {
        while (outcomes.size() < std::min(index + under_way, pictures.size())) {
            outcomes.push_back(std::async(std::launch::async, run_picture, outcomes.size()));
        }
        report.add(pictures[index], std::move(outcomes[index]));
    }
    return report.finish(device);
}

}  // namespace ferrule::cli
