#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ferrule/tensor.hpp"

// Tables of numbers in text files, as spreadsheets and people save them. docs/regression.md has the rules.

namespace ferrule {

enum class DecimalMark : std::uint8_t {
    detect,  ///< whichever the numbers show; a table that leaves it open is refused
    point,   ///< 1,234.5
    comma,   ///< 1.234,5
};

/// Names match in any letter case.
struct TableOptions {
    /// The column of outcomes. Without one, the table is a list of rows to predict, and none is left out: an empty cell
    /// becomes NaN.
    std::string y{};
    /// The predictors; by default, every other column that has a name.
    std::vector<std::string> x{};
    /// The outcomes are 1 and 0, yes and no, or true and false.
    bool yes_or_no = false;
    DecimalMark decimal_mark = DecimalMark::detect;
    /// Takes a row that looks like the total of others as data, instead of refusing the table.
    bool keep_totals = false;
    /// Threads that parse. 0 means one for each core that the process may use.
    int threads = 0;
};

/// Some rows of a table, in f64.
struct TableBlock {
    /// [rows, predictors]
    Tensor x;
    /// [rows], or [0] if no column of outcomes was named.
    Tensor y;
};

/// Reads a UTF-8 table with commas, semicolons or tabs between its cells, in memory that does not grow with the rows.
/// One thread at a time may use it. All calls that read block, and throw FileError with the row and column at fault.
class FERRULE_API TableReader {
public:
    /// Opens the file, which may be a pipe, and finds its header.
    TableReader(const std::filesystem::path& path, const TableOptions& options);
    TableReader(TableReader&& other) noexcept;
    TableReader& operator=(TableReader&& other) noexcept;
    ~TableReader();

    /// As the header spells them.
    /// @{
    const std::vector<std::string>& x_names() const;
    const std::string& y_name() const;
    /// @}

    /// The next rows, about 1 MiB of them, or nothing after the last.
    std::optional<TableBlock> next();
    /// Goes back to the first row. Throws FileError for a pipe from which rows were taken.
    void rewind();

    /// The rows so far that had an empty cell in one of the chosen columns.
    std::int64_t rows_left_out() const;
    /// What a person should be told about the rows so far, a sentence each: those left out, and other decisions.
    std::vector<std::string> notes() const;

private:
    class Stream;
    std::unique_ptr<Stream> stream_;
};

/// Writes a matrix as comma-separated text under a header, with an empty cell for NaN. A name that a spreadsheet would
/// run as a formula gets an apostrophe before it. An existing file is replaced only by a complete new one. Blocks.
/// Throws FileError if the file cannot be written.
FERRULE_API void save_table(const std::filesystem::path& path, const std::vector<std::string>& names,
                            const Tensor& matrix);

}  // namespace ferrule
