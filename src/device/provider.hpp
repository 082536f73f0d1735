#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "device/step.hpp"
#include "kernel/contraction.hpp"

namespace ferrule::kernel {
struct Attention;
struct FilterGradient;
struct Recurrence;
}  // namespace ferrule::kernel

namespace ferrule::device {

/// One way to compute a contraction, hooks and all.
struct Candidate {
    /// Tells it from the provider's other candidates for the same problem, in every process.
    std::string variant;
    /// The cost model's guess. It picks the candidates worth timing, and decides alone in a reproducible plan.
    double estimated_seconds = 0;
    /// A kernel that reads through the weights hook and fills the problem's `packed_slot`. It runs once if all that
    /// it reads is constant. The executable then reads that slot, and none that only the weights hook uses.
    std::optional<kernel::Kernel> packing;
    /// Compiles. It is called on any thread, beside other builds, while the provider lives but perhaps after the
    /// problem has gone. It gives null if the candidate turns out not to work.
    std::function<std::shared_ptr<Executable>()> build;
    /// True if it is not worth timing, and is offered only in case another plan has already packed the weights its way.
    bool is_spare = false;
};

/// A source of fast contractions for one device: a set of templates or a vendor library.
///
/// A provider answers only problems that it covers whole. The compiler also offers each problem with its load hooks,
/// its store hook or both moved into passes of their own, where the hook that is left touches one dense tensor of the
/// operand type, and charges a candidate for those passes.
class Provider {
public:
    virtual ~Provider() = default;

    /// Its version or abilities, for people and for cache keys.
    virtual std::string description() const = 0;
    /// Quick, and safe on any thread. Every candidate must give the same bits on every run.
    virtual std::vector<Candidate> propose(const kernel::Contraction& problem) = 0;
    /// The same for a whole chain. An answer is taken without being compared with separate contractions, so a provider
    /// gives one only where it is sure to gain, and only with candidates that work and that pack all the weights.
    virtual std::vector<Candidate> propose_chain(const kernel::Chain& /*chain*/) { return {}; }
    /// Likewise for attention, but with candidates that pack nothing.
    virtual std::vector<Candidate> propose_attention(const kernel::Attention& /*problem*/) { return {}; }
    /// Likewise for all steps of a recurrent layer. Whether there is an answer must not depend on the hooks.
    virtual std::vector<Candidate> propose_recurrence(const kernel::Recurrence& /*problem*/) { return {}; }
    /// These candidates compete with those for the same sums as a contraction. They pack nothing.
    virtual std::vector<Candidate> propose_filter_gradient(const kernel::FilterGradient& /*problem*/) { return {}; }
};

}  // namespace ferrule::device
