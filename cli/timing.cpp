#include "timing.hpp"

#include <algorithm>
#include <chrono>
#include <random>

#include "ports.hpp"
#include "text.hpp"

namespace ferrule::cli {
namespace {

template <class T>
void fill(const Tensor& tensor, std::mt19937& random) {
    // A large tensor repeats its start, which costs a copy. The period is prime so that it matches no row's length.
    constexpr std::size_t period = 65'521;
    const Access<T> access = tensor.overwrite<T>();
    const std::span<T> elements = access.span();
    std::normal_distribution<float> normal;
    for (T& element : elements.first(std::min(period, elements.size()))) {
        if constexpr (std::is_integral_v<T>) {
            element = static_cast<T>(random() % 2);
        } else {
            element = static_cast<T>(normal(random));
        }
    }
    for (std::size_t start = period; start < elements.size(); start += period) {
        std::copy_n(elements.data(), std::min(period, elements.size() - start), &elements[start]);
    }
}

/// Fills the tensor as whichever of the types it holds.
template <class... T>
void fill_as(const Tensor& tensor, std::mt19937& random) {
    ((tensor.dtype() == dtype_of<T> ? fill<T>(tensor, random) : void()), ...);
}

Shape shape_for(const Port& port, const std::optional<std::string>& given) {
    const std::optional<Shape> shape = given ? parse_shape(*given) : fixed_shape(port);
    if (!shape) fail("input '{0}' is {1}; give its extents with --shape {0}=AxBx...", port.name, describe(port));
    if (!fits(*shape, port)) fail("input '{}' is {}, not {}", port.name, describe(port), to_string(*shape));
    return *shape;
}

}  // namespace

std::vector<Tensor> random_inputs(const Arguments& arguments, const std::vector<Port>& ports) {
    const auto shapes = assign(arguments.shapes, ports, "input");
    std::mt19937 random;
    std::vector<Tensor> tensors;
    for (std::size_t i = 0; i < ports.size(); ++i) {
        tensors.push_back(Tensor::zeros(ports[i].dtype, shape_for(ports[i], shapes[i])));
        fill_as<bool, std::int8_t, std::uint8_t, std::int16_t, std::uint16_t, std::int32_t, std::uint32_t, std::int64_t,
                std::uint64_t, Float16, BFloat16, float, double>(tensors.back(), random);
    }
    return tensors;
}

void warm_up(const Plan& plan, const std::vector<Tensor>& inputs) {
    using Clock = std::chrono::steady_clock;
    plan.time(inputs, 1);  // This one also uploads.
    const Clock::time_point end = Clock::now() + std::chrono::milliseconds(100);
    while (Clock::now() < end) plan.time(inputs, 2);
}

std::vector<double> time_calls(const Program& program, const std::vector<Tensor>& inputs, int runs) {
    const auto time_one = [&] {
        const auto start = std::chrono::steady_clock::now();
        program(inputs);
        program.device().synchronize();
        return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
    };
    for (double warm = 0; warm < 100;) warm += time_one();
    std::vector<double> times(runs);
    std::ranges::generate(times, time_one);
    return times;
}

Totals::Totals(const std::vector<Segment>& segments) {
    for (const Segment& segment : segments) {
        kernels += segment.plan.kernel_count() * segment.runs;
        temporary_bytes = std::max(temporary_bytes, segment.plan.temporary_bytes());
        persistent_bytes += segment.plan.persistent_bytes();
    }
}

}  // namespace ferrule::cli
