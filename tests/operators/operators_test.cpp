#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include "graph/specialize.hpp"
#include "operators/cases.hpp"
#include "ops/graph_access.hpp"
#include "reference/evaluate.hpp"
#include "support/guarded_run.hpp"

namespace ferrule::test {
namespace {

/// One case on one device. Without a case, it stands for all those that an absent device or provider cannot run.
struct Trial {
    std::string device;
    std::string provider;
    const Case* entry = nullptr;
    std::string absence{};
};

std::string name_of(const Trial& trial) {
    std::string name = trial.device + (trial.provider.empty() ? "" : "_" + trial.provider) + "_" +
                       (trial.entry != nullptr ? trial.entry->name : "all_cases");
    std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
    return name;
}

void PrintTo(const Trial& trial, std::ostream* out) {
    *out << name_of(trial);
}

std::vector<Trial> all_trials() {
    std::vector<Trial> trials;
    for (const DeviceInfo& device : Device::list()) {
        if (!device.usable) {
            trials.push_back({device.id, "", nullptr, device.detail});
            continue;
        }
        for (const Case& entry : all_cases()) trials.push_back({device.id, "", &entry});
        for (const ProviderInfo& provider : device.providers) {
            if (!provider.usable) trials.push_back({device.id, provider.name, nullptr, provider.detail});
            for (const Case& entry : all_cases()) {
                if (provider.usable && entry.kind == Kind::contraction)
                    trials.push_back({device.id, provider.name, &entry});
            }
        }
    }
    return trials;
}

class Operators : public testing::TestWithParam<Trial> {
public:
    /// Drivers may be gone by the time static objects are destroyed.
    static void TearDownTestSuite() { devices().clear(); }

protected:
    static const Device& device(const std::string& id) {
        if (!devices().contains(id)) devices().emplace(id, Device::open(id, {.cache_folder = std::nullopt}));
        return devices().at(id);
    }

private:
    static std::map<std::string, Device>& devices() {
        static std::map<std::string, Device> opened;
        return opened;
    }
};

TEST_P(Operators, MatchReference) {
    const Trial& trial = GetParam();
    if (trial.entry == nullptr) GTEST_SKIP() << trial.absence;
    CompileOptions options{.reproducible = true};
    if (!trial.provider.empty()) options.preferred_providers = {trial.provider};
    const Sample sample = trial.entry->sample();
    EXPECT_TRUE(matches_reference(*trial.entry, sample,
                                  run_guarded(sample.graph(), device(trial.device), options, sample.inputs())));
}

INSTANTIATE_TEST_SUITE_P(Table, Operators, testing::ValuesIn(all_trials()),
                         [](const testing::TestParamInfo<Trial>& trial) { return name_of(trial.param); });

const ir::Graph& graph_of(const Sample& sample) {
    return detail::GraphAccess::state(sample.graph())->graph;
}

TEST(OperatorTable, UsesEveryScalarFunctionOnEveryTypeThatHasIt) {
    std::set<std::pair<Op, DType>> used;
    for (const Case& entry : all_cases()) {
        const Sample sample = entry.sample();
        std::vector<Shape> shapes;
        for (const HostArray& input : sample.inputs()) shapes.push_back(input.shape());
        const ir::Graph graph = ir::specialize(graph_of(sample), shapes);
        for (const ir::Node& node : graph.nodes()) {
            if (!node.is<ir::Map, ir::Cast>()) continue;
            used.emplace(node.is<ir::Cast>() ? Op::cast : node.as<ir::Map>()->op,
                         graph.type(node.operands.back()).dtype);
        }
    }
    for (int number = 0; number <= static_cast<int>(Op::select); ++number) {
        const auto op = static_cast<Op>(number);
        for (const DType type : all_types) {
            EXPECT_EQ(used.contains({op, type}), accepts(op, type)) << to_string(op) << " " << to_string(type);
        }
    }
}

TEST(OperatorTable, RejectsTheResultOfAnotherInput) {
    for (const Case& entry : all_cases()) {
        if (entry.kind != Kind::contraction || entry.dtype != bf16 || entry.name.starts_with("empty")) continue;
        Sample other(entry.dtype, "another seed");
        entry.build(other);
        const Sample sample = entry.sample();
        EXPECT_FALSE(matches_reference(entry, sample, reference::evaluate(graph_of(sample), other.inputs())))
            << entry.name;
    }
}

}  // namespace
}  // namespace ferrule::test
