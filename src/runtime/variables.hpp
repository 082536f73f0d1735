#pragma once

#include <mutex>

#include "ferrule/state.hpp"
#include "runtime/signature.hpp"

namespace ferrule::runtime {

/// What a `State` refers to. Its lock must be held for every other call.
class Variables {
public:
    /// A call reads `current` and writes `spare`, and then the two change places. So no kernel writes what another
    /// still reads, and a loop of calls uses two sets of addresses.
    struct Variable {
        Tensor current;
        std::optional<Tensor> spare{};
    };

    /// `values` are on the device, one for each state of the signature.
    Variables(std::shared_ptr<const Signature> signature, const std::vector<Tensor>& values);

    static Variables& of(const State& state) { return *state.variables_; }
    static State handle(std::shared_ptr<Variables> variables) { return State(std::move(variables)); }

    std::unique_lock<std::mutex> lock() { return std::unique_lock(mutex_); }
    /// It needs no lock.
    const std::shared_ptr<const Signature>& signature() const { return signature_; }
    std::span<Variable> all() { return variables_; }
    /// Throws InvalidArgument if there is no such name.
    std::size_t index_of(std::string_view name) const;
    /// The variable for each state of a program. Throws InvalidArgument if this state cannot serve it.
    std::span<Variable* const> serving(const std::shared_ptr<const Signature>& program);

private:
    struct Match {
        std::weak_ptr<const Signature> program;
        std::vector<Variable*> variables;
    };

    std::mutex mutex_;
    std::shared_ptr<const Signature> signature_;
    std::vector<Variable> variables_;
    std::vector<Match> matches_;
};

}  // namespace ferrule::runtime
