#pragma once

#include <cstdint>
#include <memory>

#include "ferrule/tensor.hpp"

namespace ferrule::nn {

/// The two tensors of a `GradientPair`.
enum class Part : std::uint8_t { values, gradient };

/// Values of f32 or f64 and their gradient, which has the same shape. It is a shared handle. Both parts are ordinary
/// tensors, so what the host writes reaches a device by itself. The calls here work on the host, and block as
/// `Tensor::read` and `Tensor::write` do. They throw InvalidArgument for an index or a size that does not fit.
class FERRULE_API GradientPair {
public:
    /// Starts with a copy of `values`, and a gradient of zeros.
    explicit GradientPair(const Tensor& values);

    DType dtype() const;
    const Shape& shape() const;
    std::int64_t size() const;

    /// One part itself, not a copy.
    Tensor tensor(Part part) const;
    Tensor values() const { return tensor(Part::values); }
    Tensor gradient() const { return tensor(Part::gradient); }

    /// One element, by its row-major position.
    /// @{
    double get(std::int64_t index, Part part = Part::values) const;
    void set(std::int64_t index, double number, Part part = Part::values) const;
    void add(std::int64_t index, double number, Part part = Part::values) const;
    /// @}

    /// Sets all elements to those of a tensor of any type and shape that has as many.
    void assign(const Tensor& elements, Part part = Part::values) const;
    void fill(double number, Part part = Part::values) const;
    /// Draws the values from [low, high). They depend on nothing but the arguments.
    void fill_uniform(std::uint64_t seed, double low, double high) const;
    /// Draws the values from a normal distribution around 0.
    void fill_normal(std::uint64_t seed, double deviation) const;
    /// Adds `factor` times one part of another pair, which has the same shape, to the same part of this one.
    void accumulate(const GradientPair& other, double factor = 1, Part part = Part::values) const;

    void clear_gradient() const { fill(0, Part::gradient); }
    void scale_gradient(double factor) const;
    /// Subtracts a tensor of any type and shape that has as many elements.
    void subtract_from_gradient(const Tensor& elements) const;

protected:
    /// Gives every copy of this handle new tensors, of another type.
    void change_type(DType dtype) const;

private:
    struct Parts;
    std::shared_ptr<Parts> parts_;
};

enum class Noise : std::uint8_t { uniform, normal };

/// How a parameter is drawn: `mean` plus noise that is uniform in ±`spread`, or normal with that deviation.
struct Distribution {
    double mean = 0;
    double spread = 0;
    Noise noise = Noise::uniform;
};

/// Values and a gradient that belong to a module.
class FERRULE_API Parameter : public GradientPair {
public:
    /// With given values, which `initialize` leaves alone.
    explicit Parameter(const Tensor& values);
    /// In f32, drawn with a seed that counts the parameters that this process has drawn.
    Parameter(const Shape& shape, const Distribution& distribution);
    /// One that its module updates by itself, such as a running mean. It gets no gradient.
    static Parameter statistic(const Tensor& values);

    /// Draws the values anew.
    void initialize(std::uint64_t seed) const;
    /// Changes the type to f32 or f64. Tensors that were taken from it before no longer belong to it.
    void convert(DType dtype) const { change_type(dtype); }

    /// Keeps the values as they are in every trainer that is made afterwards.
    void freeze() const;
    void thaw() const;
    bool is_frozen() const;
    bool is_statistic() const;
    /// True if it is neither.
    bool is_trained() const { return !is_frozen() && !is_statistic(); }

    /// True if the two are handles of one parameter.
    friend bool operator==(const Parameter& a, const Parameter& b) { return a.traits_ == b.traits_; }

private:
    struct Traits;
    std::shared_ptr<Traits> traits_;
};

}  // namespace ferrule::nn
