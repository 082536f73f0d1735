#include "backends/gpu/runs.hpp"

#include <algorithm>
#include <map>

#include "base/hash.hpp"

namespace ferrule::gpu {
namespace {

constexpr std::int64_t widest_run_bytes = 16;

/// Accesses whose indices differ only by a constant, by that constant.
using Family = std::map<std::int64_t, int>;

template <class Access>
std::uint64_t family_of(const Access& access) {
    std::uint64_t hash = mix(access.slot, (access.index - access.index.constant()).hash());
    for (const kernel::Index& condition : access.guard.conditions()) hash = mix(hash, condition.hash());
    return hash;
}

template <class Access>
Run take_run(Family& family, const Access& first) {
    const std::int64_t start = first.index.constant();
    std::int64_t width = widest_run_bytes / static_cast<std::int64_t>(size_of(first.type));
    const auto is_complete = [&] { return std::distance(family.begin(), family.lower_bound(start + width)) == width; };
    while (!first.index.is_multiple_of(width) || !is_complete()) width /= 2;
    Run run;
    for (; width > 0; --width) run.push_back(family.extract(family.begin()).mapped());
    return run;
}

template <class Access, class Filter>
std::vector<Run> find_runs(const std::vector<Access>& accesses, Filter counts) {
    std::map<std::uint64_t, Family> families;
    for (int i = 0; i < std::ssize(accesses); ++i) {
        // A tile array, whose slot is negative, is held element by element.
        if (counts(accesses[i]) && accesses[i].slot >= 0)
            families[family_of(accesses[i])][accesses[i].index.constant()] = i;
    }
    std::vector<Run> runs;
    for (auto& [hash, family] : families) {
        while (!family.empty()) runs.push_back(take_run(family, accesses[family.begin()->second]));
    }
    std::ranges::sort(runs);
    return runs;
}

}  // namespace

std::vector<Run> find_load_runs(const kernel::Kernel& hook) {
    return find_runs(hook.code, [](const kernel::Instruction& i) { return i.kind == kernel::Instruction::Kind::load; });
}

std::vector<Run> find_store_runs(const kernel::Kernel& hook) {
    return find_runs(hook.stores, [](const kernel::Store& /*store*/) { return true; });
}

}  // namespace ferrule::gpu
