#pragma once

#include <functional>
#include <random>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "base/host_array.hpp"
#include "ferrule/graph.hpp"

// The one table of operator cases. Each builds a graph with the public API, together with inputs for it.

namespace ferrule::test {

/// Where random elements lie, both ends included.
struct Interval {
    double low = 0;
    double high = 0;
};

/// A case's graph and its inputs, which depend only on the case's name.
class Sample {
public:
    Sample(DType dtype, const std::string& seed);

    /// The element type that the case is for.
    DType dtype() const { return dtype_; }
    const Graph& graph() const { return graph_; }
    const std::vector<HostArray>& inputs() const { return inputs_; }

    /// An input of floats in [-1, 1], or of integers over their whole range.
    Value input(const Shape& shape);
    Value input(const Shape& shape, Interval interval) { return input(dtype_, shape, interval); }
    Value input(DType dtype, const Shape& shape, Interval interval);
    /// An input whose graph knows only `declared` of its shape.
    Value open_input(const Extents& declared, const Shape& shape);
    /// An input with one axis.
    Value input_of(const std::vector<double>& elements);
    /// An input with one axis that holds 0, the type's extremes, and for floats NaN, the infinities and ties.
    Value edge_values();
    /// A constant, small enough that a layer of which the first axis counts the outputs keeps its input's scale.
    Value weights(const Shape& shape);
    Value constant(const Shape& shape, Interval interval = {-1, 1});

    void output(const Value& value);
    void outputs(const std::vector<Value>& values);

private:
    HostArray random(DType dtype, const Shape& shape, std::optional<Interval> interval);
    Value add_input(const HostArray& array, const Extents& declared);

    DType dtype_;
    std::mt19937_64 generator_;
    Graph graph_;
    std::vector<HostArray> inputs_;
};

enum class Kind : std::uint8_t {
    exact,        ///< Moves, picks or compares elements, so every one must be equal, as -0 is to 0.
    rounded,      ///< Computes floats.
    contraction,  ///< Computes floats with a convolution or matrix product, which providers compete for.
};

struct Case {
    /// Letters, digits and underscores, ending with the element type.
    std::string name;
    DType dtype = f32;
    Kind kind = Kind::rounded;
    std::function<void(Sample&)> build;

    Sample sample() const;
};

const std::vector<Case>& all_cases();

/// Compares a device's outputs with the reference evaluator's. Floats may differ by a tolerance that depends on their
/// type and the case's, relative to the element plus the tensor's median magnitude.
testing::AssertionResult matches_reference(const Case& entry, const Sample& sample,
                                           const std::vector<HostArray>& outputs);

using Types = std::vector<DType>;

inline const Types float_types{f32, f16, bf16, f64};
inline const Types integer_types{i8, u8, i16, u16, i32, u32, i64, u64};
inline const Types storage_types{f8e4m3fn, f8e4m3fnuz, f8e5m2, f8e5m2fnuz, f8e8m0, f4e2m1, i4, u4, i2, u2};
/// All that have arithmetic.
inline const Types all_types{boolean, i8, u8, i16, u16, i32, u32, i64, u64, f16, bf16, f32, f64};

/// Gathers the rows of the table.
class Table {
public:
    /// Adds a case for each type.
    void add(const std::string& name, const Types& types, Kind kind, const std::function<void(Sample&)>& build);
    const std::vector<Case>& cases() const { return cases_; }

private:
    std::vector<Case> cases_;
};

void add_elementwise_cases(Table& table);
void add_movement_cases(Table& table);
void add_reduction_cases(Table& table);
void add_contraction_cases(Table& table);
void add_layer_cases(Table& table);
void add_recurrent_cases(Table& table);
void add_gradient_cases(Table& table);
void add_conversion_cases(Table& table);
void add_signal_cases(Table& table);

}  // namespace ferrule::test
