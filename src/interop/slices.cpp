#include "base/error.hpp"
#include "interop/frame_size.hpp"

namespace ferrule {
namespace {

using interop::PlanAccess;

constexpr int timed_runs = 5;
/// More slices than this come from a mistaken unit, not from a wish.
constexpr std::size_t max_slices = 1 << 16;

/// Bindings of zeros, at the plan's largest extents.
std::vector<device::Binding> make_bindings(const Plan& plan) {
    device::Backend& backend = PlanAccess::device(plan)->backend();
    const interop::Layout layout(plan);
    std::vector<device::Binding> bindings;
    for (const interop::Layout::Part& part : std::span(layout.parts).first(layout.first_weight)) {
        bindings.push_back({backend.allocate(part.bytes)});
        if (part.bytes > 0) backend.timeline().clear(bindings.back(), part.bytes);
    }
    if (layout.extents_binding) {
        backend.upload(std::as_bytes(interop::FrameSize(plan).entries()), bindings[*layout.extents_binding]);
    }
    std::ranges::copy(PlanAccess::loaded(plan).data().weights, std::back_inserter(bindings));
    return bindings;
}

/// A plan's work as a line, with a time at each point at which it can be cut.
class Schedule {
public:
    explicit Schedule(const Plan& plan) {
        device::Backend& backend = PlanAccess::device(plan)->backend();
        const std::vector<device::Binding> bindings = make_bindings(plan);
        for (const device::Step& step : PlanAccess::loaded(plan).data().steps) {
            // Whatever else the machine does can only add to a time.
            const double seconds = std::ranges::min(backend.record({step})->time(bindings, timed_runs));
            starts_.push_back(starts_.back() + std::max(1e3 * seconds, 1e-6));
            parts_.push_back(static_cast<double>(backend.embedder().count_parts(*step.executable)));
        }
    }

    double milliseconds() const { return starts_.back(); }
    double end() const { return static_cast<double>(parts_.size()); }

    /// The cut next to a time, on the side that `round` chooses.
    double cut_at(double time, double (*round)(double)) const {
        const std::size_t step = std::ranges::upper_bound(starts_, time) - starts_.begin() - 1;
        if (step == parts_.size()) return end();
        const double share = (time - starts_[step]) / (starts_[step + 1] - starts_[step]);
        return static_cast<double>(step) + (round(share * parts_[step]) / parts_[step]);
    }

    double cut_after(double cut) const {
        const double step = std::floor(cut);
        const double parts = parts_[static_cast<std::size_t>(step)];
        return step + ((std::round((cut - step) * parts) + 1) / parts);
    }

    double time_at(double cut) const {
        if (cut >= end()) return milliseconds();
        const auto step = static_cast<std::size_t>(cut);
        return std::lerp(starts_[step], starts_[step + 1], cut - std::floor(cut));
    }

    /// The slices before, between and after the cuts.
    std::vector<Slice> between(std::vector<double> cuts) const {
        cuts.push_back(Slice{}.end);
        std::vector<Slice> slices;
        double begin = 0;
        for (const double cut : cuts) {
            slices.push_back({begin, cut, time_at(cut) - time_at(begin)});
            begin = cut;
        }
        return slices;
    }

private:
    /// In milliseconds, of each step and of the end.
    std::vector<double> starts_{0};
    std::vector<double> parts_;
};

}  // namespace

std::vector<Slice> Plan::slices(int count) const {
    require(count > 0 && static_cast<std::size_t>(count) <= max_slices, "a plan has 1 to {} slices, not {}", max_slices,
            count);
    const Schedule schedule(*this);
    std::vector<double> cuts;
    for (int i = 1; i < count; ++i) {
        cuts.push_back(schedule.cut_at(schedule.milliseconds() * i / count, [](double x) { return std::round(x); }));
    }
    return schedule.between(cuts);
}

std::vector<Slice> Plan::slices(std::chrono::duration<double, std::milli> budget) const {
    require(budget.count() > 0, "a slice cannot take {} ms", budget.count());
    const Schedule schedule(*this);
    std::vector<double> cuts;
    for (double cut = 0; cut < schedule.end();) {
        require(cuts.size() < max_slices, "a plan of {:.3} ms has too many slices of {} ms", schedule.milliseconds(),
                budget.count());
        const double within =
            schedule.cut_at(schedule.time_at(cut) + budget.count(), [](double x) { return std::floor(x); });
        cut = std::max(within, schedule.cut_after(cut));
        if (cut < schedule.end()) cuts.push_back(cut);
    }
    return schedule.between(cuts);
}

}  // namespace ferrule
