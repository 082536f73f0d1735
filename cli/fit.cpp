#include <algorithm>
#include <cmath>

#include "commands.hpp"
#include "files.hpp"
#include "json.hpp"
#include "text.hpp"

namespace ferrule::cli {
namespace {

/// Evenly spaced rows of a table of any length, for its plot.
class RowSample {
public:
    void add(const TableBlock& block) {
        const Access<const double> x = block.x.read<double>();
        const Access<const double> y = block.y.read<double>();
        const std::int64_t width = block.x.shape()[1];
        for (; next_ < seen_ + y.size(); next_ += spacing_) {
            const auto numbers = x.span().subspan((next_ - seen_) * width, width);
            rows_.push_back({{numbers.begin(), numbers.end()}, y[next_ - seen_]});
            if (rows_.size() <= most_rows) continue;
            // The row that was just taken stays, so the next one is a whole new spacing after it.
            for (std::size_t i = 1; i <= most_rows / 2; ++i) rows_[i] = std::move(rows_[2 * i]);
            rows_.resize((most_rows / 2) + 1);
            spacing_ *= 2;
        }
        seen_ += y.size();
    }

    void plot(const std::filesystem::path& path, const Fit& result) const {
        std::vector<double> x;
        std::vector<double> y;
        for (const auto& [predictors, outcome] : rows_) {
            x.insert(x.end(), predictors.begin(), predictors.end());
            y.push_back(outcome);
        }
        save_plot(path, result, Tensor::from(x, {std::ssize(y), std::ssize(rows_.at(0).first)}), Tensor::from(y));
    }

private:
    static constexpr std::size_t most_rows = 2000;

    std::vector<std::pair<std::vector<double>, double>> rows_;
    std::int64_t seen_ = 0;
    std::int64_t next_ = 0;
    std::int64_t spacing_ = 1;
};

/// New rows, each followed by its prediction.
struct Predictions {
    std::vector<std::string> names;
    std::vector<double> numbers{};

    std::int64_t rows() const { return std::ssize(numbers) / std::ssize(names); }
};

/// Refuses, before any work, an output that cannot be written or that would replace another of the command's files.
void check_fit_outputs(const FitArguments& flags) {
    std::vector<std::filesystem::path> taken{flags.table, flags.predict};
    for (const std::filesystem::path& output : {flags.plot, flags.output}) {
        if (output.empty()) continue;
        const std::filesystem::path target = writable_target(output.string());
        for (const std::filesystem::path& other : taken) {
            std::error_code is_missing;
            if (target == other || std::filesystem::equivalent(target, other, is_missing))
                fail("cannot write '{}': it is the same file as '{}'", output.string(), other.string());
        }
        taken.push_back(target);
    }
}

void tell_notes(const std::filesystem::path& path, const TableReader& table) {
    for (const std::string& note : table.notes()) complain(fmt::format("in '{}', {}", path.string(), note));
}

/// Parsing on the host takes nearly all the time. A GPU would only add its own start, and unless the sums are many, the
/// CPU's threads would take the cores from the parser while they spin between blocks.
Device device_for(const Arguments& arguments, const RegressionOptions& model) {
    constexpr std::size_t few_terms = 16;
    const std::string id = arguments.device == "auto" ? "cpu" : arguments.device;
    DeviceOptions options = arguments.device_options;
    if (id == "cpu" && !model.logistic && model.x_names.size() * model.degree <= few_terms) options.threads = 1;
    return Device::open(id, options);
}

Fit fit_table(const Arguments& arguments, TableReader& table, RowSample& sample) {
    RegressionOptions options = arguments.fit.model;
    options.x_names = table.x_names();
    options.y_name = table.y_name();
    const Device device = device_for(arguments, options);
    bool is_first_pass = true;
    const auto read_rows = [&](const RowSink& sink) {
        table.rewind();
        while (const std::optional<TableBlock> block = table.next()) {
            sink(block->x, block->y);
            if (is_first_pass && !arguments.fit.plot.empty()) sample.add(*block);
        }
        if (std::exchange(is_first_pass, false)) tell_notes(arguments.fit.table, table);
    };
    try {
        return Regression(device, options).fit(read_rows);
    } catch (const InvalidArgument& error) {
        fail("cannot fit '{}': {}", arguments.fit.table.string(), error.what());
    }
}

Predictions predict_rows(const std::filesystem::path& path, TableReader& table, const Fit& result) {
    Predictions predictions{table.x_names()};
    predictions.names.push_back((result.options.logistic ? "probability of " : "predicted ") + result.options.y_name);
    while (const std::optional<TableBlock> block = table.next()) {
        const std::vector<double> x = block->x.to_doubles();
        auto row = x.begin();
        for (const double y : result.predict(block->x).to_doubles()) {
            predictions.numbers.insert(predictions.numbers.end(), row, row + block->x.shape()[1]);
            predictions.numbers.push_back(y);
            row += block->x.shape()[1];
        }
    }
    tell_notes(path, table);
    if (predictions.rows() == 0) fail("'{}' has no rows to predict", path.string());
    return predictions;
}

std::vector<double> last_column(const Predictions& predictions) {
    const std::size_t width = predictions.names.size();
    std::vector<double> column;
    for (std::size_t i = width - 1; i < predictions.numbers.size(); i += width)
        column.push_back(predictions.numbers[i]);
    return column;
}

void print_fit_as_json(const Fit& result, std::int64_t left_out, const std::optional<Predictions>& predictions) {
    std::vector<std::pair<std::string_view, Json>> members{
        {"y", result.options.y_name},          {"terms", result.terms},
        {"coefficients", result.coefficients}, {"standard_errors", result.standard_errors},
        {"r_squared", result.r_squared},       {"residual_deviation", result.residual_deviation},
        {"deviance", result.deviance},         {"rows", result.rows},
        {"rows_left_out", left_out},
    };
    if (predictions) members.emplace_back("predictions", last_column(*predictions));
    Json::object(members).print();
}

std::string shown_number(double number) {
    return std::isnan(number) ? "-" : fmt::format("{:.10g}", number);
}

void print_fit(const Fit& result, const std::optional<Predictions>& predictions) {
    const bool logistic = result.options.logistic;
    std::vector<std::vector<std::string>> cells{{"term", "coefficient", "standard error"}};
    for (std::size_t i = 0; i < result.terms.size(); ++i)
        cells.push_back(
            {result.terms[i], shown_number(result.coefficients[i]), shown_number(result.standard_errors[i])});
    print_table(cells);
    fmt::print("\n");
    print_table({{"rows", std::to_string(result.rows)},
                 {logistic ? "McFadden's R^2" : "R^2", shown_number(result.r_squared)},
                 {logistic ? "deviance" : "residual deviation",
                  shown_number(logistic ? result.deviance : result.residual_deviation)}});
    if (!predictions) return;
    cells = {predictions->names};
    for (const double number : predictions->numbers) {
        if (cells.back().size() == predictions->names.size()) cells.emplace_back();
        cells.back().push_back(shown_number(number));
    }
    fmt::print("\n");
    print_table(cells);
}

}  // namespace

ExitStatus fit(const Arguments& arguments) {
    const FitArguments& flags = arguments.fit;
    check_fit_outputs(flags);
    TableOptions reading = flags.reading;
    reading.yes_or_no = flags.model.logistic;
    reading.threads = arguments.device_options.threads;
    TableReader table(flags.table, reading);
    std::optional<TableReader> new_rows;
    if (!flags.predict.empty()) {
        new_rows.emplace(flags.predict, TableOptions{.x = table.x_names(),
                                                     .decimal_mark = reading.decimal_mark,
                                                     .keep_totals = reading.keep_totals,
                                                     .threads = reading.threads});
    }

    RowSample sample;
    const Fit result = fit_table(arguments, table, sample);
    std::optional<Predictions> predictions;
    if (new_rows) {
        predictions = predict_rows(flags.predict, *new_rows, result);
        const auto missing = std::ranges::count_if(last_column(*predictions), [](double y) { return std::isnan(y); });
        if (missing > 0)
            complain(fmt::format("in '{}', rows with an empty cell have no prediction: {}", flags.predict.string(),
                                 missing));
    }
    if (!flags.plot.empty()) sample.plot(flags.plot, result);
    if (predictions && !flags.output.empty()) {
        const Shape shape{predictions->rows(), std::ssize(predictions->names)};
        save_table(flags.output, predictions->names, Tensor::wrap(predictions->numbers, shape));
        predictions.reset();
    }
    if (arguments.json) {
        print_fit_as_json(result, table.rows_left_out(), predictions);
    } else {
        print_fit(result, predictions);
    }
    return done;
}

}  // namespace ferrule::cli
