#pragma once

#include <functional>
#include <vector>

#include <gmock/gmock.h>

#include "ferrule/ferrule.hpp"
#include "support/devices.hpp"
#include "support/errors.hpp"

namespace ferrule::test {

using Numbers = std::vector<double>;

inline Tensor tensor_of(DType dtype, const Numbers& numbers, const Shape& shape) {
    return dtype == f64 ? Tensor::from(numbers, shape)
                        : Tensor::from(std::vector<float>(numbers.begin(), numbers.end()), shape);
}

/// A matrix whose elements are a function of their row and column.
inline Numbers tabulated(int rows, int columns, const std::function<double(int, int)>& element) {
    Numbers numbers;
    for (int i = 0; i < rows * columns; ++i) numbers.push_back(element(i / columns, i % columns));
    return numbers;
}

inline auto close_to(const Numbers& wanted, double tolerance = 0) {
    return testing::Pointwise(testing::NanSensitiveDoubleNear(tolerance), wanted);
}

/// Builds one graph, with the inputs that it will be called on and the elements that its outputs must have.
class Expectations {
public:
    explicit Expectations(DType dtype) : dtype_(dtype) {}

    Value dense(const Numbers& numbers, const Shape& shape) {
        inputs_.push_back(tensor_of(dtype_, numbers, shape));
        return graph.input(std::to_string(inputs_.size()), dtype_, {shape.begin(), shape.end()});
    }

    SparseValue sparse(const Numbers& numbers, const Shape& shape) {
        for (const Tensor& part : SparseMatrix::from_dense(tensor_of(dtype_, numbers, shape)).tensors())
            inputs_.push_back(part);
        return sparse_input(graph, std::to_string(inputs_.size()), dtype_, {shape[0], shape[1]});
    }

    /// The tolerance is in units of the type's rounding error.
    void expect(const std::string& name, const Value& value, const Numbers& wanted, double roundings = 0) {
        graph.output(name, value);
        wanted_.emplace_back(wanted, roundings * (dtype_ == f32 ? 1.2e-7 : 2.3e-16));
    }

    void check(const Device& device) const {
        const std::vector<Tensor> results = compile(graph, device, {.reproducible = true})(inputs_);
        for (std::size_t i = 0; i < results.size(); ++i) {
            EXPECT_THAT(results[i].to_doubles(), close_to(wanted_[i].first, wanted_[i].second))
                << graph.outputs()[i].name << " in " << to_string(dtype_);
        }
    }

    Graph graph;

private:
    DType dtype_;
    std::vector<Tensor> inputs_;
    std::vector<std::pair<Numbers, double>> wanted_;
};

/// A fixture whose tests state their expectations once, for f32 and f64.
class InBothTypes : public DeviceTest {
protected:
    void check(const std::function<void(Expectations&)>& state) {
        for (const DType dtype : {f32, f64}) {
            Expectations expectations(dtype);
            state(expectations);
            expectations.check(device());
        }
    }
};

}  // namespace ferrule::test
