#include "backends/vulkan/contraction/provider.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "backends/gpu/hooks.hpp"
#include "backends/vulkan/contraction/design.hpp"
#include "backends/vulkan/switches.hpp"
#include "base/math.hpp"

namespace ferrule::vulkan {
namespace {

/// The templates sum the depth in one sweep. Past this, the generated kernel's blocked sum is the more exact.
constexpr std::int64_t max_depth = 1 << 16;
/// The templates count rows, groups and packed weights in 32 bits.
constexpr std::int64_t max_count = 1 << 30;

// Vulkan does not tell these. They are typical of recent GPUs.
constexpr std::int64_t max_registers = 232;
constexpr std::int64_t processor_registers = 65536;
constexpr std::size_t processor_shared_bytes = 98304;
constexpr std::int64_t processor_threads = 2048;
constexpr std::int64_t processor_groups = 16;
constexpr double cache_bytes_per_cycle = 32;

/// A software device takes far longer to compile a shader than to run it, so it gets few and short ones.
bool is_software(const Hardware& hardware) {
    return hardware.kind == device::DeviceKind::software_gpu;
}

bool fits(const Design& design, const Hardware& hardware) {
    const Load& load = design.load;
    const std::optional<MatrixShape>& matrix = hardware.matrix;
    if (matrix && load.threads > matrix->max_subgroups * matrix->subgroup_size) return false;
    return load.threads <= hardware.max_threads && load.shared_bytes <= hardware.max_shared_bytes &&
           load.registers <= std::min(max_registers, processor_registers / load.threads) && load.groups < max_count &&
           design.packed_elements < max_count;
}

/// Units never overlap perfectly, so their times add as the sides of a right angle do, rather than as a maximum.
double estimate_seconds(const Load& load, double traffic, const Hardware& hardware) {
    const std::int64_t resident = std::max<std::int64_t>(
        1,
        std::min({processor_registers / (round_up(load.registers, 8) * load.threads), processor_threads / load.threads,
                  static_cast<std::int64_t>(processor_shared_bytes / load.shared_bytes), processor_groups}));
    const std::int64_t groups_each = ceil_div(load.groups, hardware.processors);
    const double busy =
        std::hypot(load.arithmetic_cycles, load.shared_cycles, load.fetched_bytes / cache_bytes_per_cycle);
    const double cycles = std::hypot(static_cast<double>(groups_each) * busy,
                                     static_cast<double>(ceil_div(groups_each, resident)) * load.latency_cycles);
    return hardware.launch_seconds() + std::hypot(cycles / hardware.clock, traffic / hardware.bytes_per_second());
}

struct Entry {
    Design design;
    double seconds = 0;
    /// The estimate, raised for each chosen design that this one is like.
    double score = 0;
};

/// The estimates are rough, so timing gains more from designs that differ than from those next in rank.
std::vector<Entry> choose_varied(std::vector<Entry> entries, std::size_t count) {
    const auto family = [](const Design& design) { return design.shape.substr(0, design.shape.find(' ')); };
    std::vector<Entry> chosen;
    while (chosen.size() < count && !entries.empty()) {
        const auto best = std::ranges::min_element(entries, {}, &Entry::score);
        const Design& last = chosen.emplace_back(std::move(*best)).design;
        entries.erase(best);
        for (Entry& entry : entries) {
            if (family(entry.design) != family(last)) continue;
            entry.score *= entry.design.shape == last.shape ? 1.12 : 1.03;
            if (entry.design.load.threads == last.load.threads) entry.score *= 1.02;
        }
    }
    return chosen;
}

class TemplateProvider final : public device::Provider {
public:
    explicit TemplateProvider(std::shared_ptr<const PipelineFactory> pipelines)
        : pipelines_(std::move(pipelines)),
          count_(!is_software(hardware()) || is_on(Switch::every_candidate) ? 10 : 1) {}

    std::string description() const override {
        const std::optional<MatrixShape>& matrix = hardware().matrix;
        if (!matrix) return "tiled templates";
        return fmt::format("tiled templates, and cooperative matrices of {}x{}x{} on subgroups of {}", matrix->rows,
                           matrix->columns, matrix->depth, matrix->subgroup_size);
    }

    std::vector<device::Candidate> propose(const kernel::Contraction& original) override {
        if (original.depth() > max_depth || original.rows() >= max_count) return {};
        const auto problem = std::make_shared<const kernel::Contraction>(original);
        const double traffic = gpu::least_traffic(original);
        const std::optional<MatrixShape> matrix = matrix_for(original.operand_type);
        std::vector<Entry> entries =
            rate(matrix ? design_cooperative(problem, *matrix) : std::vector<Design>{}, traffic);
        return offer(entries.empty() ? rate(design_tiled(problem), traffic) : std::move(entries));
    }

    std::vector<device::Candidate> propose_chain(const kernel::Chain& chain) override {
        const std::optional<MatrixShape> matrix = matrix_for(chain[0].operand_type);
        if (!matrix || chain[0].rows() >= max_count) return {};
        return offer(rate(design_chain(chain, *matrix), gpu::least_traffic(chain[0])));
    }

private:
    const Hardware& hardware() const { return pipelines_->hardware(); }

    std::optional<MatrixShape> matrix_for(DType type) const {
        return type == f16 || (type == bf16 && hardware().features.matrices_of_bf16) ? hardware().matrix : std::nullopt;
    }

    /// The designs that fit the device.
    std::vector<Entry> rate(std::vector<Design> designs, double traffic) const {
        std::vector<Entry> entries;
        for (Design& design : designs) {
            if (!fits(design, hardware())) continue;
            const double seconds = estimate_seconds(design.load, traffic, hardware());
            // The length of a shader goes roughly with its registers.
            const double handicap = is_software(hardware()) ? std::pow(design.load.registers, 3) : 1;
            entries.push_back({std::move(design), seconds, seconds * handicap});
        }
        return entries;
    }

    std::vector<device::Candidate> offer(std::vector<Entry> entries) const {
        std::vector<device::Candidate> candidates;
        for (const Entry& entry : choose_varied(std::move(entries), count_)) {
            candidates.push_back(
                {entry.design.shape + entry.design.details, entry.seconds, entry.design.packing(),
                 [pipelines = pipelines_, design = entry.design] { return build(*pipelines, design); }});
        }
        return candidates;
    }

    static std::shared_ptr<device::Executable> build(const PipelineFactory& pipelines, const Design& design) {
        Source source = design.source();
        source.text.insert(0, fmt::format("#define UNROLL_FOR_SPEED [[{}]]\n",
                                          is_software(pipelines.hardware()) ? "dont_unroll" : "unroll"));
        source.threads = design.load.threads;
        source.groups = design.load.groups;
        // A multiprocessor does about 256 scalar operations in a cycle.
        source.work = 256 * static_cast<double>(source.groups) * design.load.arithmetic_cycles;
        auto executable = std::make_shared<Executable>();
        executable->dispatches.push_back(pipelines.build(source));
        return executable;
    }

    std::shared_ptr<const PipelineFactory> pipelines_;
    std::size_t count_;
};

}  // namespace

std::unique_ptr<device::Provider> make_template_provider(std::shared_ptr<const PipelineFactory> pipelines) {
    return std::make_unique<TemplateProvider>(std::move(pipelines));
}

}  // namespace ferrule::vulkan
