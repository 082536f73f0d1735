#include <algorithm>
#include <cmath>
#include <limits>

#include "base/hash.hpp"
#include "ferrule/cancellation.hpp"
#include "io/context.hpp"
#include "io/state_file.hpp"
#include "nn/state_names.hpp"
#include "nn/training.hpp"

namespace ferrule::nn {
namespace {

using Clock = std::chrono::steady_clock;

/// Each look at the loss waits for the device.
constexpr std::chrono::milliseconds report_interval{200};

// What a checkpoint holds beside the state.
/// [4] of i64: the samples, the samples of one step, the seed of their order, and the batches done in this epoch.
constexpr const char* position_name = "training/position";
/// [epochs, 4] of f64: the loss and accuracy of training and of validation, or NaN where there is none.
constexpr const char* history_name = "training/history";

constexpr double absent = std::numeric_limits<double>::quiet_NaN();

Tensor encode(const std::vector<Epoch>& history) {
    std::vector<double> numbers;
    for (const Epoch& epoch : history) {
        for (const Metrics& metrics : {epoch.training, epoch.validation.value_or(Metrics{absent})})
            numbers.insert(numbers.end(), {metrics.loss, metrics.accuracy.value_or(absent)});
    }
    return Tensor::from(std::move(numbers), {std::ssize(history), 4});
}

std::vector<Epoch> decode(const std::vector<double>& numbers) {
    const auto metrics = [&](std::size_t i) {
        return Metrics{numbers[i], std::isnan(numbers[i + 1]) ? std::nullopt : std::optional(numbers[i + 1])};
    };
    std::vector<Epoch> history;
    for (std::size_t i = 0; i + 3 < numbers.size(); i += 4)
        history.push_back({metrics(i), std::isnan(numbers[i + 2]) ? std::nullopt : std::optional(metrics(i + 2))});
    return history;
}

/// One call of `fit`. The state, the history and the position in the epoch determine all that follows.
class Fit {
public:
    Fit(Training& training, const Dataset& data, const FitOptions& options)
        : training_(training),
          state_(training.state()),
          group_(training.recipe().options.group),
          data_(data),
          options_(options) {
        require(options.epochs >= 0, "the number of epochs is {}", options.epochs);
        require(!options.resume || !options.checkpoint.empty(), "there is no checkpoint to resume from");
        training.check_targets(data, "sample");
        if (options.validation) training.check_targets(*options.validation, "validation sample");
        // With the steps so far, a second fit goes through the samples in other orders than the first.
        const std::int64_t steps = state_.get(state_names::steps).read<std::int64_t>()[0];
        order_seed_ = mix(training.recipe().options.seed, steps);
        clear_totals();
        if (options.resume && std::filesystem::exists(options.checkpoint)) resume();
    }

    std::vector<Epoch> run() && {
        // Only between steps is there a position to resume from.
        static constinit const std::atomic<bool> not_within_a_step{false};
        const Cancellation shield(not_within_a_step);
        while (std::ssize(history_) < options_.epochs) run_epoch();
        training_.store();
        return std::move(history_);
    }

private:
    std::int64_t step_size() const { return options_.batch_size * group_.size; }
    void clear_totals() const { state_.set(state_names::totals, Tensor::zeros(f32, {3})); }

    void run_epoch() {
        const auto seed = options_.shuffle ? std::optional(mix(order_seed_, history_.size())) : std::nullopt;
        Batches batches(data_, options_.batch_size, {seed, done_, group_.size, group_.rank});
        Progress progress{.epoch = std::ssize(history_), .batches = batches.count()};
        while (const auto batch = batches.next()) {
            if (is_cancelled_) stop();
            training_.step(*batch);
            progress.done = ++done_;
            const bool checkpoint_is_due = Clock::now() - saved_ >= options_.checkpoint_interval;
            if (done_ == progress.batches || !(checkpoint_is_due || Clock::now() - reported_ >= report_interval))
                continue;
            progress.metrics.training = metrics_so_far();
            if (checkpoint_is_due) save();
            report(progress);
        }
        progress.metrics.training = metrics_so_far();
        check_parameters();
        if (options_.validation)
            progress.metrics.validation = training_.evaluate(*options_.validation, options_.batch_size);
        history_.push_back(progress.metrics);
        done_ = 0;
        clear_totals();
        save();
        report(progress);
    }

    void report(const Progress& progress) {
        try {
            if (options_.on_progress) options_.on_progress(progress);
        } catch (...) {
            keep_progress();
            throw;
        }
        reported_ = Clock::now();
    }

    void keep_progress() {
        save();
        training_.store();
    }

    [[noreturn]] void stop() {
        if (done_ > 0) metrics_so_far();
        keep_progress();
        const std::string kept =
            has_checkpoint_ ? fmt::format("; '{}' holds the progress", options_.checkpoint.string()) : "";
        fail<Cancelled>("training was cancelled after batch {} of epoch {}{}", done_, history_.size() + 1, kept);
    }

    [[noreturn]] void diverge(std::string_view what) const {
        const std::string kept =
            has_checkpoint_ ? fmt::format("; '{}' is the last good checkpoint", options_.checkpoint.string()) : "";
        fail<Diverged>("{} is no longer finite by batch {} of epoch {}; try a lower learning rate{}", what, done_,
                       history_.size() + 1, kept);
    }

    Metrics metrics_so_far() const {
        const Metrics metrics = training_.to_metrics(state_.get(state_names::totals).to_doubles());
        if (!std::isfinite(metrics.loss)) diverge("the loss");
        return metrics;
    }

    /// The last step may have spoilt them, although its loss was finite.
    void check_parameters() const {
        for (const auto& [name, parameter] : training_.recipe().model.parameters()) {
            if (parameter.is_frozen()) continue;
            const auto is_finite = [](double number) { return std::isfinite(number); };
            if (!std::ranges::all_of(state_.get(name).to_doubles(), is_finite)) diverge(fmt::format("'{}'", name));
        }
    }

    void save() {
        if (!options_.checkpoint.empty() && group_.rank == 0) {
            if (done_ > 0) check_parameters();
            const std::vector position{data_.size(), step_size(), static_cast<std::int64_t>(order_seed_), done_};
            save_state(options_.checkpoint, state_,
                       {{{position_name, Tensor::from(position)}, {history_name, encode(history_)}}});
            has_checkpoint_ = true;
        }
        saved_ = Clock::now();
    }

    void resume() {
        const TensorSet contents = load_safetensors(options_.checkpoint);
        io::on_file("resume from", options_.checkpoint, [&] {
            // On a copy first: that checks the format before anything is made of the rest, and a refusal changes
            // nothing.
            read_position(io::restore(state_.clone(), contents));
            io::restore(state_, contents);
        });
        has_checkpoint_ = true;
    }

    /// From what a checkpoint holds beside the state.
    void read_position(TensorSet rest) {
        const auto position = rest.tensors.extract(position_name);
        const auto history = rest.tensors.extract(history_name);
        require<FileError>(position && history && position.mapped().dtype() == i64 && position.mapped().size() == 4,
                           "it is no checkpoint of training");
        if (!rest.tensors.empty())
            fail<FileError>("it holds '{}', which this model and optimiser do not have", rest.tensors.begin()->first);
        const Access<const std::int64_t> numbers = position.mapped().read<std::int64_t>();
        require<FileError>(numbers[0] == data_.size() && numbers[1] == step_size(),
                           "it was made with {} samples in steps of {}, but now there are {} in steps of {}",
                           numbers[0], numbers[1], data_.size(), step_size());
        require<FileError>(numbers[3] >= 0 && numbers[3] <= (data_.size() - 1) / step_size(),
                           "its position is damaged");
        order_seed_ = static_cast<std::uint64_t>(numbers[2]);
        done_ = numbers[3];
        history_ = decode(history.mapped().to_doubles());
    }

    Training& training_;
    const State& state_;
    const Group& group_;
    const Dataset& data_;
    const FitOptions& options_;
    const std::atomic<bool>& is_cancelled_ = Cancellation::flag();

    std::vector<Epoch> history_;
    std::uint64_t order_seed_ = 0;
    /// Batches of the present epoch.
    std::int64_t done_ = 0;

    bool has_checkpoint_ = false;
    Clock::time_point saved_ = Clock::now();
    Clock::time_point reported_ = saved_;
};

}  // namespace

std::vector<Epoch> run_epochs(Training& training, const Dataset& data, const FitOptions& options) {
    require(options.batch_size > 0, "the batch size is {}, but must be positive", options.batch_size);
    return Fit(training, data, options).run();
}

}  // namespace ferrule::nn
