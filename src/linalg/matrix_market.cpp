#include <algorithm>
#include <charconv>

#include "base/file.hpp"
#include "ferrule/sparse.hpp"
#include "io/cells.hpp"
#include "io/context.hpp"

namespace ferrule {
namespace {

class MarketReader {
public:
    explicit MarketReader(std::string_view text) : rest_(io::without_byte_order_mark(text)) {}

    SparseMatrix read(DType dtype) && {
        read_banner();
        require<FileError>(next_data(), "it ends before the line with the matrix's size");
        expect_words(is_array_ ? 2 : 3);
        constexpr std::int64_t most = INT32_MAX;
        shape_ = {whole(0, 0, most), whole(1, 0, most)};
        if (mirror_ != 0 && shape_[0] != shape_[1]) refuse("a symmetric matrix must be square");
        if (is_array_) {
            read_array();
        } else {
            read_coordinates(whole(2, 0, INT64_MAX));
        }
        if (next_data()) refuse("there are more entries than the line with the size promises");
        return SparseMatrix::from_triplets(dtype, shape_, std::move(triplets_));
    }

private:
    void read_banner() {
        next_line();
        std::vector<std::string> banner;
        for (const std::string_view word : words_) banner.push_back(io::folded(word));
        require<FileError>(banner.size() == 5 && banner[0] == "%%matrixmarket" && banner[1] == "matrix",
                           "it does not start with a line such as '%%MatrixMarket matrix coordinate real general'");
        require<Unsupported>(banner[3] != "complex", "complex matrices are not supported");
        const auto choice = [&](std::size_t word, std::initializer_list<std::string_view> options) {
            const auto* found = std::ranges::find(options, banner[word]);
            if (found == options.end()) refuse(fmt::format("'{}' is not a word of the format", words_[word]));
            return found - options.begin();
        };
        is_array_ = choice(2, {"coordinate", "array"}) == 1;
        is_pattern_ = choice(3, {"pattern", "real", "double", "integer"}) == 0;
        mirror_ = static_cast<int>(choice(4, {"skew-symmetric", "general", "symmetric"})) - 1;
        if (is_array_ && is_pattern_) refuse("an array cannot be a pattern");
    }

    /// Column by column. A symmetric matrix gives its lower triangle, and a skew-symmetric one not even its diagonal.
    void read_array() {
        for (std::int64_t column = 0; column < shape_[1] && shape_[0] > 0; ++column) {
            for (std::int64_t row = mirror_ == 0 ? 0 : column + (mirror_ < 0 ? 1 : 0); row < shape_[0]; ++row) {
                require<FileError>(next_data(), "it ends before row {} of column {}", row + 1, column + 1);
                expect_words(1);
                if (const double value = real(0); value != 0) add(row, column, value);
            }
        }
    }

    void read_coordinates(std::int64_t count) {
        std::int64_t first_side = 0;
        for (std::int64_t i = 0; i < count; ++i) {
            require<FileError>(next_data(), "it ends after {} of its {} entries", i, count);
            expect_words(is_pattern_ ? 2 : 3);
            const std::int64_t row = whole(0, 1, shape_[0]) - 1;
            const std::int64_t column = whole(1, 1, shape_[1]) - 1;
            if (first_side == 0) first_side = row - column;
            // Mirroring a file that holds both triangles would double them.
            if (mirror_ != 0 && first_side * (row - column) < 0) refuse("a symmetric matrix gives only one triangle");
            if (mirror_ < 0 && row == column) refuse("a skew-symmetric matrix has no entry on its diagonal");
            add(row, column, is_pattern_ ? 1 : real(2));
        }
    }

    void add(std::int64_t row, std::int64_t column, double value) {
        triplets_.push_back({row, column, value});
        if (mirror_ != 0 && row != column) triplets_.push_back({column, row, mirror_ * value});
    }

    void next_line() {
        std::string_view line = io::take_line(rest_);
        ++line_;
        words_.clear();
        while (!(line = io::trimmed(line)).empty()) {
            words_.push_back(line.substr(0, line.find_first_of(" \t")));
            line.remove_prefix(words_.back().size());
        }
    }

    /// Goes on to the next line that is neither blank nor a comment, if there is one.
    bool next_data() {
        while (!rest_.empty()) {
            next_line();
            if (!words_.empty() && !words_[0].starts_with('%')) return true;
        }
        return false;
    }

    void expect_words(std::size_t count) const {
        if (words_.size() != count) refuse(fmt::format("it has {} numbers, not {}", words_.size(), count));
    }

    std::int64_t whole(std::size_t word, std::int64_t least, std::int64_t most) const {
        const std::string_view text = words_[word];
        std::int64_t number = -1;
        const char* end = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
        if (end != text.data() + text.size() || number < least || number > most)
            refuse(fmt::format("{} is not a whole number from {} to {}", io::in_quotes(text), least, most));
        return number;
    }

    double real(std::size_t word) const {
        const std::optional<double> number = io::plain_number(words_[word], '.');
        if (!number) refuse(fmt::format("{} is not a number", io::in_quotes(words_[word])));
        return *number;
    }

    [[noreturn]] void refuse(std::string_view cause) const { fail<FileError>("line {}: {}", line_, cause); }

    std::string_view rest_;
    std::int64_t line_ = 0;
    std::vector<std::string_view> words_;
    bool is_array_ = false;
    bool is_pattern_ = false;
    /// What an entry is multiplied by on the other side of the diagonal, or 0 if it is not repeated there.
    int mirror_ = 0;
    Shape shape_;
    std::vector<Triplet> triplets_;
};

}  // namespace

SparseMatrix load_matrix_market(const std::filesystem::path& path, DType dtype) {
    const MappedFile file(path);
    const std::string_view text(reinterpret_cast<const char*>(file.bytes().data()), file.bytes().size());
    return io::on_file("read", path, [&] { return MarketReader(text).read(dtype); });
}

}  // namespace ferrule
