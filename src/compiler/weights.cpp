#include "compiler/weights.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/hash.hpp"
#include "compiler/passes/passes.hpp"
#include "ferrule/cancellation.hpp"

namespace ferrule::compiler {
namespace {

/// A small constant may have been folded for this plan alone, so its address says nothing.
std::string identify(const HostArray& array) {
    const std::span<const std::byte> bytes = array.bytes();
    if (array.size() > small_constant_size)
        return fmt::format("at {} {}", static_cast<const void*>(bytes.data()), bytes.size());
    return fmt::format("holds {}", std::string_view(reinterpret_cast<const char*>(bytes.data()), bytes.size()));
}

}  // namespace

WeightLoader::WeightLoader(std::span<const Job> jobs, const Tensors& tensors, device::Backend& backend,
                           WeightCache& cache)
    : tensors_(tensors), backend_(backend), cache_(cache) {
    std::erase_if(cache, [](const auto& entry) { return entry.second.buffer.expired(); });
    for (const Job& job : jobs) {
        if (!job.computes_constants(tensors)) continue;
        std::string recipe = job.recipe;
        for (const Operand& operand : job.operands) {
            if (!operand.written) recipe += fmt::format(" {:x}", hash_text(key_of(operand.tensor)));
        }
        for (const Operand& operand : job.operands) {
            if (!operand.written) continue;
            makers_[operand.tensor] = &job;
            keys_[operand.tensor] = fmt::format("operand {} of {}", &operand - job.operands.data(), recipe);
        }
    }
}

const std::string& WeightLoader::key_of(TensorId tensor) {
    std::string& key = keys_[tensor];
    if (key.empty()) key = identify(sources_->emplace_back(tensors_[tensor].contents.value()));
    return key;
}

std::shared_ptr<device::Buffer> WeightLoader::allocate(TensorId tensor) {
    std::shared_ptr<device::Buffer> buffer = backend_.allocate(tensors_[tensor].bytes);
    if (makers_.contains(tensor)) computed_.push_back(buffer);
    return buffer;
}

std::shared_ptr<device::Buffer> WeightLoader::load(TensorId tensor) {
    CachedWeight& entry = cache_[key_of(tensor)];
    if (std::shared_ptr<device::Buffer> known = entry.buffer.lock()) return known;
    if (const std::optional<HostArray>& contents = tensors_[tensor].contents) {
        std::shared_ptr<device::Buffer> buffer = allocate(tensor);
        backend_.upload(contents->bytes(), {buffer, 0});
        entry = {buffer, sources_};
        return buffer;
    }
    for (const Job* job : jobs_behind(tensor)) {
        // An earlier one may have had the same recipe.
        const auto is_to_do = [&](const Operand& operand) { return operand.written && is_missing(operand.tensor); };
        if (std::ranges::any_of(job->operands, is_to_do)) run(*job);
    }
    return entry.buffer.lock();
}

bool WeightLoader::is_missing(TensorId tensor) {
    return cache_[key_of(tensor)].buffer.expired();
}

/// No recursion, because a chain of jobs may be as long as the model.
std::set<const Job*> WeightLoader::jobs_behind(TensorId tensor) {
    std::set<const Job*> jobs;
    for (std::vector pending{tensor}; !pending.empty();) {
        const TensorId next = pending.back();
        pending.pop_back();
        const auto maker = makers_.find(next);
        if (maker == makers_.end() || !is_missing(next) || !jobs.insert(maker->second).second) continue;
        for (const Operand& operand : maker->second->operands) {
            if (!operand.written) pending.push_back(operand.tensor);
        }
    }
    return jobs;
}

void WeightLoader::run(const Job& job) {
    Cancellation::check();
    std::vector<device::Binding> bindings;
    device::Step step = make_step(job, [&](const Operand& operand) {
        bindings.push_back({operand.written ? allocate(operand.tensor) : load(operand.tensor), 0});
        return device::Range{bindings.size() - 1, 0, tensors_[operand.tensor].bytes};
    });
    step.workspace.binding = bindings.size();
    bindings.push_back({backend_.allocate(step.workspace.bytes), 0});
    backend_.record({std::move(step)})->launch(bindings);
    for (std::size_t i = 0; i < job.operands.size(); ++i) {
        if (job.operands[i].written) cache_[key_of(job.operands[i].tensor)] = {bindings[i].buffer, sources_};
    }
}

}  // namespace ferrule::compiler
