#include <algorithm>
#include <memory>

#include "backends/cpu/strips/compile.hpp"
#include "backends/cpu/strips/moments.hpp"
#include "backends/cpu/strips/rows.hpp"
#include "base/math.hpp"
#include "kernel/transform.hpp"

namespace ferrule::cpu {
namespace {

/// Totals are kept at several levels, and each is passed up after this many additions, so that rounding errors grow
/// with the logarithm of a row's length.
constexpr std::int64_t block_terms = 32;

struct Sweep {
    Routine body;
    LiveRegion live;
    std::vector<Combiner> combiners;
    /// The number of its first total among all of the kernel's.
    std::size_t first_total;
    std::size_t frame_offset;
    /// If set, it does the work of `body` and the folds.
    std::optional<PairMoments> moments{};
};

class Reduction final : public Executable {
public:
    explicit Reduction(const kernel::Kernel& kernel) : layout_(kernel) {
        const kernel::Sweeps parts = kernel::split_into_sweeps(kernel);
        for (const kernel::Sweep& sweep : parts.sweeps) add_sweep(sweep);
        add_sweep({parts.finish, {}});
        for (std::int64_t strips = layout_.along().count() / layout_.parts(); strips > block_terms;
             strips /= block_terms)
            ++levels_;
    }

    std::size_t workspace_bytes() const override {
        return layout_.parts() == 1 ? 0 : layout_.bands().count() * layout_.parts() * level_bytes();
    }

    std::size_t scratch_bytes() const override {
        return frames_bytes_ + (levels_ * level_bytes()) + (sweeps_.size() * sizeof(Frame)) + (totals_ * sizeof(void*));
    }

    void run(const Context& context) const override {
        if (layout_.parts() == 1) {
            run_whole_bands(context);
            return;
        }
        for (std::size_t sweep = 0; sweep + 1 < sweeps_.size(); ++sweep) run_in_parts(context, sweep);
    }

private:
    class Runner;

    void add_sweep(const kernel::Sweep& sweep) {
        Sweep added{
            layout_.routine(sweep.body, layout_.outer_axes()), layout_.live(sweep.body), {}, totals_, frames_bytes_};
        for (std::size_t i = 0; i < sweep.reductions.size(); ++i) {
            const DType type = arithmetic_type(sweep.body.code[sweep.body.results[i]].type);
            added.combiners.emplace_back(sweep.reductions[i], type, layout_.totals());
        }
        if (layout_.outer_axes() == 0) added.moments = PairMoments::match(sweep);
        totals_ += added.combiners.size();
        frames_bytes_ += added.body.frame_bytes;
        sweeps_.push_back(std::move(added));
    }

    /// Room for all totals of one band.
    std::size_t level_bytes() const { return totals_ * layout_.totals_bytes(); }
    std::byte* part_totals(const Context& context, std::int64_t band, std::int64_t part) const {
        return context.workspace + (((band * layout_.parts()) + part) * level_bytes());
    }

    void run_whole_bands(const Context& context) const;
    void run_in_parts(const Context& context, std::size_t sweep) const;

    RowLayout layout_;
    /// The last one holds the stores that happen once for a row.
    std::vector<Sweep> sweeps_;
    std::size_t totals_ = 0;
    std::size_t frames_bytes_ = 0;
    std::size_t levels_ = 1;
};

/// One thread's state. Its scratch memory holds the frames' values, the levels of totals, the frames, and the
/// addresses of the totals, in that order.
class Reduction::Runner {
public:
    Runner(const Reduction& plan, const Context& context, std::byte* scratch)
        : plan_(plan),
          buffers_(context.buffers),
          levels_(scratch + plan.frames_bytes_),
          frames_(reinterpret_cast<Frame*>(levels_ + (plan.levels_ * plan.level_bytes()))),
          arguments_(reinterpret_cast<std::byte**>(frames_ + plan.sweeps_.size()), plan.totals_) {
        Frame* frame = frames_;
        for (const Sweep& sweep : plan.sweeps_) {
            std::construct_at(frame++, sweep.body, scratch + sweep.frame_offset, context.buffers);
        }
    }

    std::byte* own_totals() const { return levels_; }

    /// Turns to a band, whose totals so far lie at `totals`. False if none of its rows is live.
    bool enter(std::int64_t band, std::byte* totals) {
        plan_.layout_.bands().place(box_, band);
        for (std::size_t i = 0; i < arguments_.size(); ++i) arguments_[i] = totals + (i * plan_.layout_.totals_bytes());
        return clip(plan_.sweeps_.back());
    }

    /// Walks one part of the band, and leaves the sweep's totals at their place in `totals`.
    void walk(std::size_t number, std::int64_t part, std::byte* totals) {
        const RowLayout& layout = plan_.layout_;
        const Sweep& sweep = plan_.sweeps_[number];
        const auto level = [&](std::size_t i) { return i == 0 ? totals : levels_ + (i * plan_.level_bytes()); };
        for (std::size_t i = 0; i < plan_.levels_; ++i) reset(sweep, level(i));

        const std::size_t lowest = plan_.levels_ - 1;
        const std::int64_t strips = layout.first_strip(part + 1) - layout.first_strip(part);
        layout.along().place(box_, layout.first_strip(part));
        for (std::int64_t done = 1; done <= strips; ++done) {
            if (sweep.moments) {
                sweep.moments->add(buffers_, box_.origin[0], box_.size[0], level(lowest) + offset(sweep, 0),
                                   layout.totals_bytes());
            } else if (clip(sweep)) {
                frames_[number].run(box_, arguments_);
                for (std::size_t i = 0; i < sweep.combiners.size(); ++i) {
                    sweep.combiners[i].fold(layout.matrix(box_), frames_[number].result(i),
                                            level(lowest) + offset(sweep, i));
                }
            }
            std::int64_t period = block_terms;
            for (std::size_t i = lowest; i > 0 && (done % period == 0 || done == strips); --i, period *= block_terms) {
                merge(sweep, level(i - 1), level(i));
                reset(sweep, level(i));
            }
            layout.along().advance(box_);
        }
    }

    void merge(const Sweep& sweep, std::byte* totals, const std::byte* others) const {
        for (std::size_t i = 0; i < sweep.combiners.size(); ++i) {
            sweep.combiners[i].merge(totals + offset(sweep, i), others + offset(sweep, i), rows());
        }
    }

    void finish() {
        plan_.layout_.along().place(box_, 0);
        frames_[plan_.sweeps_.size() - 1].run(box_, arguments_);
    }

private:
    bool clip(const Sweep& sweep) { return sweep.live.clip(box_.origin.data(), box_.size.data(), buffers_); }
    std::int64_t rows() const { return plan_.layout_.bands().points(box_); }
    std::size_t offset(const Sweep& sweep, std::size_t i) const {
        return (sweep.first_total + i) * plan_.layout_.totals_bytes();
    }

    void reset(const Sweep& sweep, std::byte* totals) const {
        for (std::size_t i = 0; i < sweep.combiners.size(); ++i) {
            sweep.combiners[i].reset(totals + offset(sweep, i), rows());
        }
    }

    const Reduction& plan_;
    std::span<std::byte* const> buffers_;
    std::byte* levels_;
    Frame* frames_;
    std::span<std::byte*> arguments_;
    Box box_{};
};

/// One thread does all sweeps of a band, while it is in the cache.
void Reduction::run_whole_bands(const Context& context) const {
    const std::int64_t bands = layout_.bands().count();
    const std::int64_t per_task = layout_.bands_per_task();
    context.team.run(ceil_div(bands, per_task), [&](Worker& worker) {
        Runner runner(*this, context, worker.scratch());
        while (const auto task = worker.next()) {
            for (std::int64_t band = *task * per_task; band < std::min((*task + 1) * per_task, bands); ++band) {
                if (!runner.enter(band, runner.own_totals())) continue;
                for (std::size_t sweep = 0; sweep + 1 < sweeps_.size(); ++sweep)
                    runner.walk(sweep, 0, runner.own_totals());
                runner.finish();
            }
        }
    });
}

/// Threads walk parts of bands. The totals of all parts are then merged, in order, into those of the first.
void Reduction::run_in_parts(const Context& context, std::size_t sweep) const {
    const std::int64_t parts = layout_.parts();
    context.team.run(layout_.bands().count() * parts, [&](Worker& worker) {
        Runner runner(*this, context, worker.scratch());
        while (const auto task = worker.next()) {
            if (!runner.enter(*task / parts, part_totals(context, *task / parts, 0))) continue;
            runner.walk(sweep, *task % parts, part_totals(context, *task / parts, *task % parts));
        }
    });
    const bool is_last = sweep + 2 == sweeps_.size();
    context.team.run(1, [&](Worker& worker) {
        Runner runner(*this, context, worker.scratch());
        for (std::int64_t band = 0; band < layout_.bands().count(); ++band) {
            std::byte* totals = part_totals(context, band, 0);
            if (!runner.enter(band, totals)) continue;
            for (std::int64_t part = 1; part < parts; ++part) {
                runner.merge(sweeps_[sweep], totals, part_totals(context, band, part));
            }
            if (is_last) runner.finish();
        }
    });
}

}  // namespace

std::shared_ptr<Executable> compile_reduction(const kernel::Kernel& kernel) {
    return std::make_shared<Reduction>(kernel);
}

}  // namespace ferrule::cpu
