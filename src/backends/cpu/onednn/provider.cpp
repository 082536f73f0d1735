#include <algorithm>
#include <cmath>
#include <unordered_map>

#include <fmt/core.h>
#include <oneapi/dnnl/dnnl.hpp>

#include "backends/cpu/executable.hpp"
#include "backends/cpu/onednn/common.hpp"
#include "backends/cpu/onednn/filter_gradient.hpp"
#include "backends/cpu/onednn/packing.hpp"
#include "base/error.hpp"
#include "device/module.hpp"
#include "kernel/patterns.hpp"

namespace ferrule::cpu::onednn {
namespace {

using Description = dnnl::convolution_forward::primitive_desc;

/// The tensors of a problem that oneDNN can take whole.
struct Operands {
    kernel::View input;
    kernel::Epilogue epilogue;
    int packed_slot;
};

std::optional<Operands> match(const kernel::Contraction& problem) {
    if (problem.operand_type != f32 || problem.inputs.size() != 1 || problem.spatial.size() > 3 || problem.is_bounded())
        return std::nullopt;
    const std::optional<kernel::View> input = kernel::match_view(problem.inputs[0]);
    const std::optional<kernel::Epilogue> epilogue = kernel::match_epilogue(problem.output);
    if (!input || !epilogue) return std::nullopt;
    const bool fits = input->is_plain(f32, problem.input_extents()) &&
                      epilogue->destination.is_plain(f32, problem.output.extents) &&
                      (!epilogue->residual || epilogue->residual->is_plain(f32, problem.output.extents)) &&
                      (!epilogue->bias || epilogue->bias->type == f32);
    return fits ? std::optional(Operands{*input, *epilogue, problem.packed_slot}) : std::nullopt;
}

/// A matrix product goes as a convolution along its rows.
Geometry geometry_of(const kernel::Contraction& problem) {
    std::vector<kernel::SpatialAxis> spatial = problem.spatial;
    const std::int64_t images = spatial.empty() ? 1 : problem.batch;
    if (spatial.empty()) spatial.push_back({.input = problem.batch, .output = problem.batch});
    Dims filters{problem.out_channels, problem.in_channels};
    if (problem.groups > 1) filters.insert(filters.begin(), problem.groups);
    return {{images, problem.groups * problem.in_channels},
            {images, problem.groups * problem.out_channels},
            std::move(filters),
            spatial};
}

/// Throws dnnl::error if oneDNN has no kernel for the problem.
Description describe(const Geometry& shape, const kernel::Epilogue& epilogue, const dnnl::engine& engine) {
    const auto& [input, output, window, strides, gaps, before, after] = shape;
    const dnnl::memory::desc source = Geometry::channels_last(input);
    const dnnl::memory::desc target = Geometry::channels_last(output);
    const dnnl::memory::desc weights = shape.weights();
    const auto bias =
        epilogue.bias ? dnnl::memory::desc({output[1]}, dnnl::memory::data_type::f32, Tag::x) : dnnl::memory::desc();
    const dnnl::primitive_attr attributes = strict_attributes();

    constexpr auto inference = dnnl::prop_kind::forward_inference;
    constexpr auto direct = dnnl::algorithm::convolution_direct;
#if DNNL_VERSION_MAJOR >= 3
    return {engine, inference, direct, source, weights, bias, target, strides, gaps, before, after, attributes};
#else
    return {{inference, direct, source, weights, bias, target, strides, gaps, before, after}, attributes, engine};
#endif
}

BlockedLayout layout_of(const dnnl::memory::desc& weights) {
#if DNNL_VERSION_MAJOR >= 3
    BlockedLayout layout{weights.get_padded_dims(), weights.get_strides(), {}};
    for (int level = 0; level < weights.get_inner_nblks(); ++level) {
        layout.blocks.emplace_back(weights.get_inner_idxs()[level], weights.get_inner_blks()[level]);
    }
#else
    const dnnl_memory_desc_t& data = weights.data;
    const dnnl_blocking_desc_t& blocking = data.format_desc.blocking;
    BlockedLayout layout{
        {data.padded_dims, data.padded_dims + data.ndims}, {blocking.strides, blocking.strides + data.ndims}, {}};
    for (int level = 0; level < blocking.inner_nblks; ++level) {
        layout.blocks.emplace_back(blocking.inner_idxs[level], blocking.inner_blks[level]);
    }
#endif
    return layout;
}

class Convolution final : public Executable {
public:
    Convolution(const Description& description, Operands operands, int threads)
        : primitive_(description),
          stream_(description.get_engine()),
          operands_(std::move(operands)),
          threads_(threads) {
        const auto declare = [&](int argument, const dnnl::memory::desc& layout) {
            arguments_[argument] = dnnl::memory(layout, description.get_engine(), DNNL_MEMORY_NONE);
        };
        declare(DNNL_ARG_SRC, description.src_desc());
        declare(DNNL_ARG_WEIGHTS, description.weights_desc());
        declare(DNNL_ARG_DST, description.dst_desc());
        declare(DNNL_ARG_SCRATCHPAD, description.scratchpad_desc());
        if (operands_.epilogue.bias) declare(DNNL_ARG_BIAS, description.bias_desc());
        workspace_bytes_ = description.scratchpad_desc().get_size();
        outputs_ = description.dst_desc().get_size() / sizeof(float);
    }

    std::size_t workspace_bytes() const override { return workspace_bytes_; }
    bool uses_team() const override { return false; }

    /// A device runs one executable at a time, so pointing the shared handles at this run's memory is safe.
    void run(const Context& context) const override try {
        const ThreadLimit limit(threads_);
        const kernel::Epilogue& epilogue = operands_.epilogue;
        const auto address = [&](const kernel::View& view) {
            return reinterpret_cast<float*>(context.buffers[view.slot]) + view.offset;
        };
        arguments_.at(DNNL_ARG_SRC).set_data_handle(address(operands_.input));
        arguments_.at(DNNL_ARG_WEIGHTS).set_data_handle(context.buffers[operands_.packed_slot]);
        arguments_.at(DNNL_ARG_DST).set_data_handle(address(epilogue.destination));
        arguments_.at(DNNL_ARG_SCRATCHPAD).set_data_handle(context.workspace);
        if (epilogue.bias) arguments_.at(DNNL_ARG_BIAS).set_data_handle(address(*epilogue.bias));
        primitive_.execute(stream_, arguments_);
        stream_.wait();
        if (epilogue.residual) {
            finish<true>(address(epilogue.destination), address(*epilogue.residual));
        } else if (epilogue.is_clamped()) {
            finish<false>(address(epilogue.destination), nullptr);
        }
    } catch (const dnnl::error& error) {
        fail<DeviceError>("oneDNN failed to run a convolution: {}", error.what());
    }

private:
    /// Adds and clamps in place. oneDNN's post-ops will not do: `relu` and `clip` turn NaN into a bound, and the GEMM
    /// convolution of version 2.6 adds the wrong elements.
    template <bool adds>
    void finish(float* values, const float* residual) const {
        const auto lowest = static_cast<float>(operands_.epilogue.lowest.value_or(-HUGE_VAL));
        const auto highest = static_cast<float>(operands_.epilogue.highest.value_or(HUGE_VAL));
        const std::size_t count = outputs_;
#pragma omp parallel for simd schedule(static) firstprivate(lowest, highest)
        for (std::size_t i = 0; i < count; ++i) {
            const float sum = adds ? values[i] + residual[i] : values[i];
            const float raised = sum < lowest ? lowest : sum;
            values[i] = raised > highest ? highest : raised;
        }
    }

    dnnl::convolution_forward primitive_;
    mutable dnnl::stream stream_;
    std::unordered_map<int, dnnl::memory> arguments_;
    Operands operands_;
    int threads_;
    std::size_t workspace_bytes_ = 0;
    std::size_t outputs_ = 0;
};

class Provider final : public device::Provider {
public:
    explicit Provider(const Backend& backend) : backend_(backend) {}

    std::string description() const override {
        const dnnl_version_t& version = *dnnl::version();
        return fmt::format("oneDNN {}.{}.{}", version.major, version.minor, version.patch);
    }

    std::vector<device::Candidate> propose(const kernel::Contraction& problem) override try {
        const std::optional<Operands> operands = match(problem);
        if (!operands) return {};
        const Geometry shape = geometry_of(problem);
        if (!shape.fits_32_bits() || is_mostly_padding(problem.spatial)) return {};
        const int threads = backend_.threads();
        const ThreadLimit limit(threads);
        const Description description = describe(shape, operands->epilogue, engine_);
        const std::string implementation = description.impl_info_str();
        // Its reference kernels are slower than Ferrule's general ones.
        if (implementation.starts_with("ref")) return {};
        const auto build = [description, operands = *operands, threads]() -> std::shared_ptr<device::Executable> {
            try {
                const ThreadLimit same_limit(threads);
                return std::make_shared<Convolution>(description, operands, threads);
            } catch (const dnnl::error&) {
                return nullptr;
            }
        };
        return {{implementation, estimate(problem, implementation),
                 packing_kernel(problem, layout_of(description.weights_desc())), build}};
    } catch (const dnnl::error&) {
        return {};
    }

    std::vector<device::Candidate> propose_filter_gradient(const kernel::FilterGradient& problem) override {
        return propose_backward_weights(problem, backend_, engine_);
    }

private:
    double estimate(const kernel::Contraction& problem, const std::string& implementation) const {
        const auto elements = element_count(problem.input_extents()) + (2 * element_count(problem.output.extents));
        return (problem.operations() / (efficiency_of(implementation) * backend_.operations_per_second())) +
               (static_cast<double>(elements * sizeof(float)) / backend_.traits().bytes_per_second);
    }

    const Backend& backend_;
    dnnl::engine engine_{dnnl::engine::kind::cpu, 0};
};

class Module final : public device::ProviderModule {
public:
    std::unique_ptr<device::Provider> open(device::Backend& backend) const override try {
        return std::make_unique<Provider>(static_cast<const Backend&>(backend));
    } catch (const dnnl::error& error) {
        fail<DeviceError>("oneDNN failed to start: {}", error.what());
    }
};

}  // namespace
}  // namespace ferrule::cpu::onednn

const ferrule::device::ProviderModule* ferrule_provider_module() {
    static const ferrule::cpu::onednn::Module module;
    return &module;
}
