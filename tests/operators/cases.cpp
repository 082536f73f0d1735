#include "operators/cases.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/hash.hpp"
#include "ops/lowering.hpp"
#include "reference/evaluate.hpp"
#include "reference/lanes.hpp"

namespace ferrule::test {
namespace {

/// A few roundings of a half type, and the error of a long sum or a library function in the others.
double tolerance_of(DType type) {
    switch (type) {
    case f16: return 0x1p-8;
    case bf16: return 0x1p-5;
    case f32: return 1e-5;
    case f64: return 1e-12;
    default: return 0;
    }
}

double median_magnitude(std::vector<double> values) {
    std::erase_if(values, [](double value) { return value == 0 || !std::isfinite(value); });
    if (values.empty()) return 0;
    for (double& value : values) value = std::abs(value);
    const auto middle = values.begin() + ((std::ssize(values) - 1) / 2);
    std::nth_element(values.begin(), middle, values.end());
    return *middle;
}

bool is_close(Literal got, Literal want, double tolerance, double scale) {
    if (std::isnan(want.real())) return std::isnan(got.real());
    if (!is_float(want.type())) return got == want;
    if (std::isinf(want.real())) return got.real() == want.real();
    return std::abs(got.real() - want.real()) <= tolerance * (std::abs(want.real()) + scale);
}

/// Empty if the two agree.
std::string difference(const HostArray& got, const HostArray& want, double tolerance) {
    if (got.dtype() != want.dtype() || got.shape() != want.shape()) {
        return fmt::format("is {} {}, not {} {}", to_string(got.dtype()), to_string(got.shape()),
                           to_string(want.dtype()), to_string(want.shape()));
    }
    const double scale = median_magnitude(reference::to_lanes<double>(want));
    const std::int64_t size = want.size();
    std::string examples;
    int wrong = 0;
    for (std::int64_t i = 0; i < size; ++i) {
        if (is_close(got.at(i), want.at(i), tolerance, scale) || ++wrong > 3) continue;
        examples += fmt::format("; [{}] is {}, not {}", i, to_string(got.at(i)), to_string(want.at(i)));
    }
    return wrong == 0 ? "" : fmt::format("{} has {} wrong elements{}", to_string(want.shape()), wrong, examples);
}

}  // namespace

Sample::Sample(DType dtype, const std::string& seed) : dtype_(dtype), generator_(hash_text(seed)) {}

HostArray Sample::random(DType dtype, const Shape& shape, std::optional<Interval> interval) {
    if (!interval && is_float(dtype)) interval = {-1, 1};
    if (!interval && dtype == boolean) interval = {0, 1};
    std::vector<std::uint64_t> bits(element_count(shape));
    std::ranges::generate(bits, std::ref(generator_));
    if (!interval) return reference::from_lanes(bits, dtype, shape);

    // The standard's distributions differ between libraries.
    std::vector<double> values;
    const double width = interval->high - interval->low + (is_float(dtype) ? 0 : 1);
    for (const std::uint64_t number : bits) {
        const double value = interval->low + (std::ldexp(static_cast<double>(number >> 11U), -53) * width);
        values.push_back(is_float(dtype) ? value : std::floor(value));
    }
    if (!is_storage_type(dtype)) return reference::from_lanes(values, dtype, shape);
    std::vector<std::byte> codes(values.size());
    for (std::size_t i = 0; i < codes.size(); ++i) Literal::of(dtype, values[i]).store(&codes[i]);
    return {dtype, shape, std::move(codes)};
}

Value Sample::add_input(const HostArray& array, const Extents& declared) {
    inputs_.push_back(array);
    return graph_.input(fmt::format("x{}", inputs_.size() - 1), array.dtype(), declared);
}

Value Sample::input(const Shape& shape) {
    return open_input(ir::to_extents(shape), shape);
}

Value Sample::input(DType dtype, const Shape& shape, Interval interval) {
    return add_input(random(dtype, shape, interval), ir::to_extents(shape));
}

Value Sample::open_input(const Extents& declared, const Shape& shape) {
    return add_input(random(dtype_, shape, std::nullopt), declared);
}

Value Sample::input_of(const std::vector<double>& elements) {
    return add_input(reference::from_lanes(elements, dtype_, {std::ssize(elements)}), {elements.size()});
}

Value Sample::edge_values() {
    // An integer type saturates, so the infinities become its extremes.
    constexpr double infinity = std::numeric_limits<double>::infinity();
    if (!is_float(dtype_)) return input_of({0, 1, -1, 2, -2, 3, 7, -7, 8, 31, 32, 63, 64, 100, infinity, -infinity});
    return input_of(
        {0, -0.0, 1, -1, 0.5, -0.5, 1.5, 2, -2, 2.5, -3, 0x1p-10, 200, -200, infinity, -infinity, std::nan("")});
}

Value Sample::weights(const Shape& shape) {
    const double limit = std::sqrt(3.0 * static_cast<double>(shape[0]) / static_cast<double>(element_count(shape)));
    return constant(shape, {-limit, limit});
}

Value Sample::constant(const Shape& shape, Interval interval) {
    return ops::constant(graph_, random(dtype_, shape, interval));
}

void Sample::output(const Value& value) {
    graph_.output(fmt::format("y{}", graph_.outputs().size()), value);
}

void Sample::outputs(const std::vector<Value>& values) {
    for (const Value& value : values) output(value);
}

Sample Case::sample() const {
    Sample result(dtype, name);
    build(result);
    return result;
}

void Table::add(const std::string& name, const Types& types, Kind kind, const std::function<void(Sample&)>& build) {
    for (const DType type : types) cases_.push_back({fmt::format("{}_{}", name, to_string(type)), type, kind, build});
}

const std::vector<Case>& all_cases() {
    static const Table table = [] {
        Table rows;
        add_elementwise_cases(rows);
        add_movement_cases(rows);
        add_reduction_cases(rows);
        add_contraction_cases(rows);
        add_layer_cases(rows);
        add_recurrent_cases(rows);
        add_gradient_cases(rows);
        add_conversion_cases(rows);
        add_signal_cases(rows);
        return rows;
    }();
    return table.cases();
}

testing::AssertionResult matches_reference(const Case& entry, const Sample& sample,
                                           const std::vector<HostArray>& outputs) {
    const std::vector<HostArray> wanted =
        reference::evaluate(detail::GraphAccess::state(sample.graph())->graph, sample.inputs());
    if (wanted.empty() || wanted.size() != outputs.size()) {
        return testing::AssertionFailure() << "there are " << outputs.size() << " outputs, not " << wanted.size();
    }
    std::string report;
    for (std::size_t i = 0; i < wanted.size(); ++i) {
        const double tolerance = std::max(tolerance_of(entry.dtype), tolerance_of(wanted[i].dtype()));
        const std::string text = difference(outputs[i], wanted[i], entry.kind == Kind::exact ? 0 : tolerance);
        if (!text.empty()) report += fmt::format("\ny{} {}", i, text);
    }
    return report.empty() ? testing::AssertionSuccess() : testing::AssertionFailure() << report;
}

}  // namespace ferrule::test
