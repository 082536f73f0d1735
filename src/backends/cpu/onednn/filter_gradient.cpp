#include "backends/cpu/onednn/filter_gradient.hpp"

#include <algorithm>
#include <unordered_map>

#include "backends/cpu/onednn/common.hpp"
#include "base/error.hpp"
#include "base/math.hpp"

namespace ferrule::cpu::onednn {
namespace {

using BackwardDescription = dnnl::convolution_backward_weights::primitive_desc;

/// Throws dnnl::error if oneDNN has no kernel for the problem.
BackwardDescription describe_backward(const Geometry& shape, const dnnl::engine& engine) {
    const dnnl::memory::desc source = Geometry::channels_last(shape.input);
    const dnnl::memory::desc target = Geometry::channels_last(shape.output);
    constexpr auto training = dnnl::prop_kind::forward_training;
    constexpr auto direct = dnnl::algorithm::convolution_direct;
    const auto& [input, output, window, strides, gaps, before, after] = shape;
#if DNNL_VERSION_MAJOR >= 3
    const dnnl::convolution_forward::primitive_desc forward(engine, training, direct, source, shape.weights(), target,
                                                            strides, gaps, before, after);
    return {engine, direct, source,  shape.weights(),    target, strides, gaps,
            before, after,  forward, strict_attributes()};
#else
    const dnnl::convolution_forward::primitive_desc forward(
        {training, direct, source, shape.weights(), target, strides, gaps, before, after}, engine);
    return {
        {direct, source, shape.weights(), target, strides, gaps, before, after}, strict_attributes(), engine, forward};
#endif
}

/// For a strided 1x1 filter, oneDNN first copies the pixels that it meets. It reserves room for the input's channels,
/// but writes a whole vector of them.
bool overruns_scratchpad(const kernel::FilterGradient& problem) {
    constexpr std::int64_t widest_vector = 16;
    return problem.in_channels < widest_vector &&
           std::ranges::all_of(
               problem.spatial, [](const kernel::SpatialAxis& axis) { return axis.window == 1; }) &&
           std::ranges::any_of(problem.spatial, [](const kernel::SpatialAxis& axis) { return axis.stride > 1; });
}

/// The workspace holds the sums in oneDNN's own layout, and then the scratchpad of each of its two primitives in turn.
class BackwardWeights final : public Executable {
public:
    BackwardWeights(const BackwardDescription& description, const Geometry& shape, kernel::FilterGradient problem,
                    int threads)
        : problem_(std::move(problem)),
          threads_(threads),
          primitive_(description),
          stream_(description.get_engine()),
          scratchpad_offset_(round_up(description.diff_weights_desc().get_size(), device::alignment)) {
        const auto unbound = [&](const dnnl::memory::desc& layout) {
            return dnnl::memory(layout, description.get_engine(), DNNL_MEMORY_NONE);
        };
        arguments_ = {{DNNL_ARG_SRC, unbound(description.src_desc())},
                      {DNNL_ARG_DIFF_DST, unbound(description.diff_dst_desc())},
                      {DNNL_ARG_DIFF_WEIGHTS, unbound(description.diff_weights_desc())},
                      {DNNL_ARG_SCRATCHPAD, unbound(description.scratchpad_desc())}};
        reordered_ = {{DNNL_ARG_FROM, arguments_.at(DNNL_ARG_DIFF_WEIGHTS)},
                      {DNNL_ARG_TO, unbound(Geometry::channels_last(shape.window))}};
        const dnnl::reorder::primitive_desc reordering(reordered_.at(DNNL_ARG_FROM), reordered_.at(DNNL_ARG_TO),
                                                       strict_attributes());
        reorder_ = dnnl::reorder(reordering);
        reordered_[DNNL_ARG_SCRATCHPAD] = unbound(reordering.scratchpad_desc());
        workspace_bytes_ = scratchpad_offset_ +
                           std::max(description.scratchpad_desc().get_size(), reordering.scratchpad_desc().get_size());
    }

    std::size_t workspace_bytes() const override { return workspace_bytes_; }
    bool uses_team() const override { return false; }

    void run(const Context& context) const override try {
        const ThreadLimit limit(threads_);
        arguments_.at(DNNL_ARG_SRC).set_data_handle(context.buffers[problem_.input_slot]);
        arguments_.at(DNNL_ARG_DIFF_DST).set_data_handle(context.buffers[problem_.gradient_slot]);
        arguments_.at(DNNL_ARG_DIFF_WEIGHTS).set_data_handle(context.workspace);
        arguments_.at(DNNL_ARG_SCRATCHPAD).set_data_handle(context.workspace + scratchpad_offset_);
        reordered_.at(DNNL_ARG_TO).set_data_handle(context.buffers[problem_.result_slot]);
        reordered_.at(DNNL_ARG_SCRATCHPAD).set_data_handle(context.workspace + scratchpad_offset_);
        primitive_.execute(stream_, arguments_);
        reorder_.execute(stream_, reordered_);
        stream_.wait();
    } catch (const dnnl::error& error) {
        fail<DeviceError>("oneDNN failed to compute a filter's gradient: {}", error.what());
    }

private:
    kernel::FilterGradient problem_;
    int threads_;
    dnnl::convolution_backward_weights primitive_;
    dnnl::primitive reorder_;
    mutable dnnl::stream stream_;
    std::unordered_map<int, dnnl::memory> arguments_;
    std::unordered_map<int, dnnl::memory> reordered_;
    std::size_t scratchpad_offset_;
    std::size_t workspace_bytes_ = 0;
};

}  // namespace

std::vector<device::Candidate> propose_backward_weights(const kernel::FilterGradient& problem, const Backend& backend,
                                                        const dnnl::engine& engine) try {
    if (problem.operand_type != f32 || problem.spatial.size() > 3 || overruns_scratchpad(problem)) return {};
    const int threads = backend.threads();
    const ThreadLimit limit(threads);
    const Geometry shape({problem.batch, problem.in_channels}, {problem.batch, problem.out_channels},
                         {problem.out_channels, problem.in_channels}, problem.spatial);
    if (!shape.fits_32_bits() || is_mostly_padding(problem.spatial)) return {};
    const BackwardDescription description = describe_backward(shape, engine);
    const std::string implementation = description.impl_info_str();
    if (implementation.starts_with("ref")) return {};
    const auto build = [=]() -> std::shared_ptr<device::Executable> {
        try {
            const ThreadLimit same_limit(threads);
            return std::make_shared<BackwardWeights>(description, shape, problem, threads);
        } catch (const dnnl::error&) {
            return nullptr;
        }
    };
    const auto elements = element_count(problem.input_extents()) + element_count(problem.gradient_extents());
    const double seconds = (problem.operations() / (efficiency_of(implementation) * backend.operations_per_second())) +
                           (static_cast<double>(elements * sizeof(float)) / backend.traits().bytes_per_second);
    return {{implementation, seconds, std::nullopt, build}};
} catch (const dnnl::error&) {
    return {};
}

}  // namespace ferrule::cpu::onednn
