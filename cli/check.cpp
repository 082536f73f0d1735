#include <algorithm>
#include <cstdio>
#include <map>

#include <ferrule/onnx.hpp>
#include <ferrule/program.hpp>
#include <ferrule/tensor_file.hpp>

#include "commands.hpp"
#include "compare.hpp"
#include "json.hpp"
#include "text.hpp"

namespace ferrule::cli {
namespace {

namespace fs = std::filesystem;

struct Outcome {
    /// "passed", "wrong" (it gave another answer), "refused" (Ferrule lacks something) or "error".
    std::string_view verdict;
    std::string detail;
};

std::vector<fs::path> subfolders(const fs::path& folder) {
    std::error_code error;
    std::vector<fs::path> found;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
        if (entry.is_directory()) found.push_back(entry.path());
    }
    if (error) fail("cannot read '{}': {}", folder.string(), error.message());
    std::ranges::sort(found);
    return found;
}

std::vector<fs::path> data_sets(const fs::path& folder) {
    std::vector<fs::path> sets = subfolders(folder);
    std::erase_if(sets, [](const fs::path& path) { return !path.filename().string().starts_with("test_data_set"); });
    return sets;
}

/// A folder with data but no model counts too, so that it fails rather than goes unnoticed.
void find_cases(const fs::path& folder, std::vector<fs::path>& cases) {
    if (!data_sets(folder).empty() || fs::exists(folder / "model.onnx")) {
        cases.push_back(folder);
    } else {
        for (const fs::path& below : subfolders(folder)) find_cases(below, cases);
    }
}

Tolerance tolerance_of(const fs::path& folder) {
    const Tolerance usual;
    if (!fs::exists(folder / "data.json")) return usual;
    const Json data = Json::read_object(folder / "data.json");
    return {data.number("rtol").value_or(usual.relative), data.number("atol").value_or(usual.absolute)};
}

/// ROLE_0.pb, ROLE_1.pb and so on, which must be exactly `count`.
std::vector<Tensor> load_numbered(const fs::path& set, std::string_view role, std::size_t count) {
    const auto path = [&](std::size_t i) { return set / fmt::format("{}_{}.pb", role, i); };
    if (fs::exists(path(count))) fail("the model has no {} for '{}'", role, path(count).string());
    std::vector<Tensor> tensors;
    tensors.reserve(count);
    for (std::size_t i = 0; i < count; ++i) tensors.push_back(load_tensor(path(i)));
    return tensors;
}

Outcome run_case(const fs::path& folder, const Device& device, const CompileOptions& options) {
    const Program program = compile(load_onnx(folder / "model.onnx"), device, options);
    const Tolerance tolerance = tolerance_of(folder);
    const std::vector<fs::path> sets = data_sets(folder);
    if (sets.empty()) fail("it has no test_data_set folder");
    // A model's only state is that of its random numbers. With a fixed one, every run gives the same verdict.
    const State state(program);
    for (const Port& port : program.states())
        state.set(port.name, Tensor::zeros(port.dtype, state.get(port.name).shape()));
    for (const fs::path& set : sets) {
        const std::vector<Tensor> results = program(state, load_numbered(set, "input", program.inputs().size()));
        const std::vector<Tensor> expected = load_numbered(set, "output", results.size());
        for (std::size_t i = 0; i < results.size(); ++i) {
            if (const auto wrong = difference(results[i], expected[i], tolerance)) {
                const bool fits =
                    results[i].dtype() == expected[i].dtype() && results[i].shape() == expected[i].shape();
                if (fits && !program.states().empty())
                    return {"refused", "it draws random numbers, which cannot be compared"};
                return {"wrong",
                        fmt::format("{}, output '{}': {}", set.filename().string(), program.outputs()[i].name, *wrong)};
            }
        }
    }
    return {"passed", ""};
}

Outcome judge(const fs::path& folder, const Device& device, const CompileOptions& options) {
    try {
        return run_case(folder, device, options);
    } catch (const Unsupported& error) {
        return {"refused", error.what()};
    } catch (const std::exception& error) {
        return {"error", error.what()};
    }
}

}  // namespace

ExitStatus check(const Arguments& arguments) {
    std::vector<fs::path> cases;
    for (const std::string& folder : arguments.folders) {
        const std::size_t before = cases.size();
        find_cases(folder, cases);
        if (cases.size() == before) fail("'{}' holds no test case: no folder there has a model.onnx", folder);
    }
    const Device device = Device::open(arguments.device, arguments.device_options);

    std::map<std::string_view, std::size_t> counts;
    std::vector<Json> entries;
    for (const fs::path& folder : cases) {
        const auto [verdict, detail] = judge(folder, device, arguments.compile_options);
        ++counts[verdict];
        entries.push_back(Json::object({{"folder", folder.string()}, {"verdict", verdict}, {"detail", detail}}));
        if (arguments.json) continue;
        fmt::print("{:8} {}{}{}\n", verdict, printable(folder.string()), detail.empty() ? "" : ": ", printable(detail));
        std::fflush(stdout);
    }

    const std::size_t passed = counts["passed"];
    const std::size_t failures = cases.size() - passed;
    if (arguments.json) {
        Json::object({{"device", device.id()}, {"passed", passed}, {"failed", failures}, {"cases", entries}}).print();
    } else {
        if (failures > 0) {
            fmt::print("Failures: {} wrong, {} refused, {} with an error\n", counts["wrong"], counts["refused"],
                       counts["error"]);
        }
        fmt::print("{} passed, {} failed\n", passed, failures);
    }
    return failures == 0 ? done : failed;
}

}  // namespace ferrule::cli
