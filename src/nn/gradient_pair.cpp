#include "ferrule/nn/gradient_pair.hpp"

#include <atomic>
#include <cmath>
#include <mutex>
#include <numbers>
#include <optional>

#include "base/error.hpp"
#include "base/hash.hpp"

namespace ferrule::nn {
namespace {

void require_real(DType dtype) {
    require(dtype == f32 || dtype == f64, "a block or parameter holds f32 or f64, not {}", to_string(dtype));
}

/// Calls `work` with an access for reading and writing.
template <class Work>
void with_access(const Tensor& tensor, Work work) {
    if (tensor.dtype() == f32) {
        work(tensor.write<float>());
    } else {
        work(tensor.write<double>());
    }
}

/// Replaces each element by `formula(position, element)`.
template <class Formula>
void transform(const Tensor& tensor, Formula formula) {
    with_access(tensor, [&]<class T>(const Access<T>& access) {
        std::size_t position = 0;
        for (T& element : access.span()) element = static_cast<T>(formula(position++, element));
    });
}

std::vector<double> as_many(const Tensor& elements, std::int64_t count) {
    require(elements.size() == count, "{} elements were given, but it has {}", elements.size(), count);
    return elements.to_doubles();
}

void copy(const Tensor& from, const Tensor& to) {
    const std::vector<double> numbers = as_many(from, to.size());
    transform(to, [&](std::size_t i, double /*old*/) { return numbers[i]; });
}

/// In [0, 1). The standard's distributions differ between libraries.
double uniform(std::uint64_t seed, std::uint64_t position) {
    return static_cast<double>(mix(mix(0, seed), position) >> 11U) * 0x1p-53;
}

double normal(std::uint64_t seed, std::uint64_t position) {
    return std::sqrt(-2 * std::log1p(-uniform(seed, 2 * position))) *
           std::cos(2 * std::numbers::pi * uniform(seed, (2 * position) + 1));
}

}  // namespace

struct GradientPair::Parts {
    explicit Parts(Tensor initial) : values(std::move(initial)) {}

    Tensor values;
    /// Made when it is first needed. A trainer's gradients never leave its plan.
    std::optional<Tensor> gradient;
    std::mutex mutex;
};

GradientPair::GradientPair(const Tensor& values) : parts_(std::make_shared<Parts>(values.clone())) {
    require_real(values.dtype());
}

DType GradientPair::dtype() const {
    return parts_->values.dtype();
}

const Shape& GradientPair::shape() const {
    return parts_->values.shape();
}

std::int64_t GradientPair::size() const {
    return parts_->values.size();
}

Tensor GradientPair::tensor(Part part) const {
    if (part == Part::values) return parts_->values;
    const std::scoped_lock lock(parts_->mutex);
    if (!parts_->gradient) parts_->gradient = Tensor::zeros(dtype(), shape());
    return *parts_->gradient;
}

double GradientPair::get(std::int64_t index, Part part) const {
    return dtype() == f32 ? tensor(part).read<float>()[index] : tensor(part).read<double>()[index];
}

void GradientPair::set(std::int64_t index, double number, Part part) const {
    with_access(tensor(part), [&]<class T>(const Access<T>& access) { access[index] = static_cast<T>(number); });
}

void GradientPair::add(std::int64_t index, double number, Part part) const {
    set(index, get(index, part) + number, part);
}

void GradientPair::assign(const Tensor& elements, Part part) const {
    copy(elements, tensor(part));
}

void GradientPair::fill(double number, Part part) const {
    transform(tensor(part), [&](std::size_t /*i*/, double /*old*/) { return number; });
}

void GradientPair::fill_uniform(std::uint64_t seed, double low, double high) const {
    transform(values(), [&](std::size_t i, double /*old*/) { return low + (uniform(seed, i) * (high - low)); });
}

void GradientPair::fill_normal(std::uint64_t seed, double deviation) const {
    transform(values(), [&](std::size_t i, double /*old*/) { return normal(seed, i) * deviation; });
}

void GradientPair::accumulate(const GradientPair& other, double factor, Part part) const {
    require(other.shape() == shape(), "a gradient pair of {} cannot be added to one of {}", to_string(other.shape()),
            to_string(shape()));
    const std::vector<double> terms = other.tensor(part).to_doubles();
    transform(tensor(part), [&](std::size_t i, double old) { return old + (terms[i] * factor); });
}

void GradientPair::scale_gradient(double factor) const {
    transform(gradient(), [&](std::size_t /*i*/, double old) { return old * factor; });
}

void GradientPair::subtract_from_gradient(const Tensor& elements) const {
    const std::vector<double> terms = as_many(elements, size());
    transform(gradient(), [&](std::size_t i, double old) { return old - terms[i]; });
}

void GradientPair::change_type(DType dtype) const {
    require_real(dtype);
    const auto convert = [&](Tensor& tensor) {
        const Tensor old = std::exchange(tensor, Tensor::zeros(dtype, tensor.shape()));
        copy(old, tensor);
    };
    convert(parts_->values);
    if (parts_->gradient) convert(*parts_->gradient);
}

struct Parameter::Traits {
    std::optional<Distribution> distribution;
    bool is_frozen = false;
    bool is_statistic = false;
};

Parameter::Parameter(const Tensor& values) : GradientPair(values), traits_(std::make_shared<Traits>()) {}

Parameter::Parameter(const Shape& shape, const Distribution& distribution) : Parameter(Tensor::zeros(f32, shape)) {
    static std::atomic<std::uint64_t> drawn = 0;
    traits_->distribution = distribution;
    initialize(drawn++);
}

Parameter Parameter::statistic(const Tensor& values) {
    Parameter parameter(values);
    parameter.traits_->is_statistic = true;
    return parameter;
}

void Parameter::initialize(std::uint64_t seed) const {
    if (!traits_->distribution) return;
    const Distribution& from = *traits_->distribution;
    transform(values(), [&](std::size_t i, double /*old*/) {
        return from.mean + (from.spread * (from.noise == Noise::normal ? normal(seed, i) : (2 * uniform(seed, i)) - 1));
    });
}

void Parameter::freeze() const {
    traits_->is_frozen = true;
}

void Parameter::thaw() const {
    traits_->is_frozen = false;
}

bool Parameter::is_frozen() const {
    return traits_->is_frozen;
}

bool Parameter::is_statistic() const {
    return traits_->is_statistic;
}

}  // namespace ferrule::nn
