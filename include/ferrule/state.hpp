#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "ferrule/device.hpp"
#include "ferrule/tensor.hpp"

namespace ferrule {

class Program;

namespace runtime {
class Variables;
}

/// The present values of a graph's state and parameters, by name. They stay on the device from call to call.
///
/// It is a shared handle. Any thread may use it, and calls that share one take turns. It serves every program of its
/// device whose state it has by name, such as a training step and the model that is being trained.
class FERRULE_API State {
public:
    /// The state of a program, with the graph's initial contents. Allocates and uploads, and may block.
    explicit State(const Program& program);

    Device device() const;
    /// In the order in which the graph declared them.
    std::vector<std::string> names() const;

    /// A copy, made on the device, of a value as the calls so far leave it. Allocates, and does not block.
    /// Throws InvalidArgument if there is no such name.
    Tensor get(std::string_view name) const;
    /// Replaces a value with a copy of `contents` for the calls that follow. It blocks as `Tensor::copy_from` does, and
    /// never compiles. Throws InvalidArgument if the name, type or shape is not the graph's.
    void set(std::string_view name, const Tensor& contents) const;
    /// Gives every value its initial contents again, by uploading them. May block.
    void reset() const;
    /// A state of its own with the same values, copied on the device. Allocates, and does not block.
    State clone() const;

private:
    friend class runtime::Variables;
    explicit State(std::shared_ptr<runtime::Variables> variables) : variables_(std::move(variables)) {}

    std::shared_ptr<runtime::Variables> variables_;
};

}  // namespace ferrule
