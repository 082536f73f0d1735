#include "ferrule/table.hpp"

#include <algorithm>
#include <cmath>

#include "base/file.hpp"
#include "base/math.hpp"
#include "base/parallel.hpp"
#include "base/system.hpp"
#include "base/text.hpp"
#include "io/cells.hpp"
#include "io/context.hpp"
#include "io/line_buffer.hpp"
#include "io/table_tally.hpp"

namespace ferrule {
namespace {

/// The text is read in batches, whose pieces are parsed side by side.
constexpr std::size_t batch_bytes = std::size_t{4} << 20U;
constexpr std::size_t piece_bytes = std::size_t{128} << 10U;

/// Where each piece starts, and where the last one ends.
std::vector<std::size_t> piece_borders(std::string_view text) {
    std::vector<std::size_t> borders{0};
    for (std::string_view rest = text; !rest.empty(); borders.push_back(text.size() - rest.size())) {
        rest.remove_prefix(std::min(piece_bytes, rest.size()));
        io::take_line(rest);
    }
    return borders;
}

/// Small enough to stay in the cache, but with far more rows than columns. Each column ends on 256 bytes.
std::size_t rows_in_a_block(std::size_t columns) {
    return round_up(std::max((std::size_t{1} << 17U) / columns, 16 * columns), 32);
}

std::string header_cell(const std::string& name) {
    const std::string_view start = io::trimmed(name);
    const bool is_formula = !start.empty() && std::string_view("=+-@\r\n").find(start[0]) != std::string_view::npos;
    std::string cell = is_formula ? "\"'" : "\"";
    for (const char c : name) cell.append(c == '"' ? 2 : 1, c);
    return cell + '"';
}

}  // namespace

class TableReader::Stream {
public:
    Stream(const std::filesystem::path& path, const TableOptions& options)
        : path_(path), options_(options), lines_(path, batch_bytes) {
        require(!options.yes_or_no || !options.y.empty(), "yes-or-no outcomes need a column of outcomes");
        const std::string_view start = lines_.fill();
        require<FileError>(!start.empty(), "it is empty");
        layout_ = io::find_layout(start, options);
        lines_.consume(layout_.header_bytes);
        tally_.rows = layout_.header_rows;
        if (options.decimal_mark != DecimalMark::detect) mark_ = options.decimal_mark == DecimalMark::point ? '.' : ',';
    }

    const std::filesystem::path& path() const { return path_; }
    const io::TableLayout& layout() const { return layout_; }
    const io::TableTally& tally() const { return tally_; }

    std::optional<TableBlock> next() {
        // All blocks but the last have one shape, and so share their plans.
        const auto capacity = static_cast<std::int64_t>(rows_in_a_block(layout_.numbers_in_a_row()));
        const std::int64_t x_size = capacity * std::ssize(layout_.x_names);
        const bool has_outcome = !layout_.y_name.empty();
        // The allocator hands one freed buffer out again, whereas it gives two back to the system.
        const Tensor both = Tensor::zeros(f64, {x_size + (has_outcome ? capacity : 0)});
        const Access<double> numbers = both.overwrite<double>();
        const std::int64_t rows = fill(numbers.span().first(x_size), numbers.span().subspan(x_size));
        if (rows == 0) return std::nullopt;
        return TableBlock{both.slice(0, 0, x_size).reshape({capacity, -1}).slice(0, 0, rows),
                          both.slice(0, x_size, x_size + (has_outcome ? rows : 0))};
    }

    void rewind() {
        if (tally_.rows == layout_.header_rows) return;
        lines_.seek(layout_.header_bytes);
        tally_ = {.rows = layout_.header_rows};
        parsed_pieces_ = next_piece_ = next_row_ = 0;
    }

    std::vector<std::string> notes() const {
        std::vector<std::string> notes;
        if (layout_.header_rows > 1) notes.push_back(fmt::format("took row {} as the header", layout_.header_rows));
        for (std::size_t column = 0; options_.x.empty() && column < layout_.names.size(); ++column) {
            if (layout_.names[column].empty())
                notes.push_back(fmt::format("left out column {}, which has no name", column + 1));
        }
        if (const auto& first = tally_.first_grouped) notes.push_back(fmt::format("row {}{}", first->row, first->text));
        if (const auto& first = tally_.first_left_out) {
            notes.push_back(fmt::format("left out {} row{} with an empty cell, starting at row {}{}", tally_.left_out,
                                        tally_.left_out == 1 ? "" : "s", first->row, first->text));
        }
        return notes;
    }

private:
    /// Copies the next rows into a block, and gives their number.
    std::int64_t fill(std::span<double> x, std::span<double> y) {
        const std::size_t width = layout_.x_names.size();
        const std::size_t capacity = x.size() / width;
        std::size_t filled = 0;
        while (filled < capacity && (next_piece_ < parsed_pieces_ || parse_batch())) {
            const io::ParsedRows& piece = pieces_[next_piece_];
            const std::size_t count = std::min(capacity - filled, (piece.x.size() / width) - next_row_);
            std::copy_n(piece.x.data() + (next_row_ * width), count * width, x.data() + (filled * width));
            if (!piece.y.empty()) std::copy_n(piece.y.data() + next_row_, count, y.data() + filled);
            filled += count;
            next_row_ += count;
            if (next_row_ * width < piece.x.size()) continue;
            ++next_piece_;
            next_row_ = 0;
        }
        return static_cast<std::int64_t>(filled);
    }

    /// False at the end of the file.
    bool parse_batch() {
        const std::string_view text = lines_.fill();
        if (text.empty()) {
            require<FileError>(options_.keep_totals || !tally_.ends_with_totals(),
                               "row {} holds the totals of the rows above it, which would distort the fit; remove the "
                               "row, or use --keep-totals",
                               tally_.last_row_kept);
            return false;
        }
        if (!mark_) mark_ = io::find_decimal_mark(text, layout_, tally_.rows);
        const std::vector<std::size_t> borders = piece_borders(text);
        const std::size_t count = borders.size() - 1;
        pieces_.resize(std::max(pieces_.size(), count));
        const auto parse = [&](std::size_t piece, std::size_t from) {
            const std::size_t limit = std::max(borders[piece + 1], from) - from;
            io::parse_rows(text.substr(from), limit, layout_, options_, mark_.value_or('.'), pieces_[piece]);
        };
        ThreadPool(options_.threads > 0 ? options_.threads : usable_cores()).run(count, [&](std::size_t piece) {
            parse(piece, borders[piece]);
        });
        std::size_t done = 0;
        std::size_t piece = 0;
        for (; piece < count && done >= borders[piece]; ++piece) {
            // The piece started inside a cell that has several lines.
            if (done > borders[piece]) parse(piece, done);
            const io::ParsedRows& parsed = pieces_[piece];
            if (parsed.fault) fail<FileError>("row {}{}", tally_.rows + parsed.fault->row, parsed.fault->text);
            tally_.add(parsed, layout_.x_names.size());
            done += parsed.bytes;
        }
        require<FileError>(done > 0, "row {} has a quote that is never closed", tally_.rows + 1);
        lines_.consume(done);
        parsed_pieces_ = piece;
        next_piece_ = 0;
        return true;
    }

    std::filesystem::path path_;
    TableOptions options_;
    io::LineBuffer lines_;
    io::TableLayout layout_;
    /// Nothing while all numbers were whole.
    std::optional<char> mark_;
    io::TableTally tally_;
    std::vector<io::ParsedRows> pieces_;
    /// How many of those belong to the present batch, and the first row among them that was not given out.
    std::size_t parsed_pieces_ = 0;
    std::size_t next_piece_ = 0;
    std::size_t next_row_ = 0;
};

TableReader::TableReader(const std::filesystem::path& path, const TableOptions& options)
    : stream_(io::on_file("read", path, [&] { return std::make_unique<Stream>(path, options); })) {}

TableReader::TableReader(TableReader&& other) noexcept = default;
TableReader& TableReader::operator=(TableReader&& other) noexcept = default;
TableReader::~TableReader() = default;

const std::vector<std::string>& TableReader::x_names() const {
    return stream_->layout().x_names;
}

const std::string& TableReader::y_name() const {
    return stream_->layout().y_name;
}

std::optional<TableBlock> TableReader::next() {
    return io::on_file("read", stream_->path(), [&] { return stream_->next(); });
}

void TableReader::rewind() {
    io::on_file("read", stream_->path(), [&] { stream_->rewind(); });
}

std::int64_t TableReader::rows_left_out() const {
    return stream_->tally().left_out;
}

std::vector<std::string> TableReader::notes() const {
    return stream_->notes();
}

void save_table(const std::filesystem::path& path, const std::vector<std::string>& names, const Tensor& matrix) {
    require(matrix.rank() == 2 && matrix.shape()[1] == std::ssize(names),
            "a table with {} names needs a matrix with as many columns, not {}", names.size(),
            to_string(matrix.shape()));
    std::string text = join(names, ",", header_cell) + '\n';
    std::size_t written = 0;
    for (const double number : matrix.to_doubles()) {
        if (!std::isnan(number)) text += fmt::format("{}", number);
        text += ++written % names.size() == 0 ? '\n' : ',';
    }
    replace_file(path, std::as_bytes(std::span(text)));
}

}  // namespace ferrule
