#pragma once

#include <concepts>
#include <functional>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include "ferrule/device.hpp"
#include "ferrule/graph.hpp"
#include "ferrule/options.hpp"
#include "ferrule/tensor.hpp"

namespace ferrule {

namespace detail {

/// The programs of one `Jit`.
class FERRULE_API TraceCache {
public:
    using Trace = std::function<std::vector<Value>(const std::vector<Value>&)>;

    TraceCache(Device device, CompileOptions options);
    std::vector<Tensor> call(const std::vector<Tensor>& arguments, const Trace& trace) const;

private:
    struct Programs;
    std::shared_ptr<Programs> programs_;
};

template <class>
using ValueFor = Value;

}  // namespace detail

/// A function of values that is called with tensors: see `jit`. Copies share their programs.
template <class Function>
class Jit {
public:
    Jit(Device device, Function function, CompileOptions options)
        : function_(std::move(function)), cache_(std::move(device), std::move(options)) {}

    /// Gives a `Tensor` if the function returns a `Value`, and a vector of them for a vector of values. A call with new
    /// element types or shapes runs the function on this thread, compiles and blocks; any other is that of a `Program`.
    /// Any number of threads may call at once, and the function runs on one at a time.
    template <std::same_as<Tensor>... Tensors>
        requires(sizeof...(Tensors) > 0) && std::invocable<const Function&, detail::ValueFor<Tensors>...>
    auto operator()(const Tensors&... arguments) const {
        const auto apply = [this]<std::size_t... Positions>(const std::vector<Value>& values,
                                                            std::index_sequence<Positions...>) {
            return function_(values[Positions]...);
        };
        std::vector<Tensor> results = cache_.call({arguments...}, [&](const std::vector<Value>& values) {
            return std::vector<Value>{apply(values, std::index_sequence_for<Tensors...>())};
        });
        if constexpr (std::is_same_v<std::invoke_result_t<const Function&, detail::ValueFor<Tensors>...>, Value>) {
            return Tensor(std::move(results[0]));
        } else {
            return results;
        }
    }

private:
    Function function_;
    detail::TraceCache cache_;
};

/// Makes a function of values run on tensors. It is traced once for each set of element types and shapes, whose extents
/// it sees as numbers, so whatever else it reads is fixed at that time. The 32 programs that were used last are kept.
template <class Function>
Jit<Function> jit(Device device, Function function, CompileOptions options = {}) {
    return {std::move(device), std::move(function), std::move(options)};
}

}  // namespace ferrule
