#include "io/records.hpp"

#include "io/cells.hpp"

namespace ferrule::io {

RecordSplitter::RecordSplitter(char delimiter, Quotes quotes) {
    // With the first option, a blank line is a record too.
    csv_init(&parser_, CSV_REPALL_NL | (quotes == Quotes::strict ? CSV_STRICT : 0));
    csv_set_delim(&parser_, delimiter);
}

RecordSplitter::~RecordSplitter() {
    csv_free(&parser_);
}

RecordSplitter::Outcome RecordSplitter::take(std::string_view& text) {
    cells_.clear();
    has_ended_ = false;
    std::string_view rest = text;
    bool is_valid = true;
    while (is_valid && !has_ended_ && !rest.empty()) is_valid = feed(take_line(rest)) && feed("\n");
    if (has_ended_) {
        text = rest;
        return Outcome::whole;
    }
    csv_fini(&parser_, nullptr, nullptr, nullptr);
    return is_valid ? Outcome::cut_off : Outcome::malformed;
}

bool RecordSplitter::feed(std::string_view text) {
    const auto add_cell = [](void* cell, std::size_t size, void* self) {
        static_cast<RecordSplitter*>(self)->cells_.emplace_back(trimmed({static_cast<const char*>(cell), size}));
    };
    const auto end_record = [](int /*terminator*/, void* self) {
        static_cast<RecordSplitter*>(self)->has_ended_ = true;
    };
    return csv_parse(&parser_, text.data(), text.size(), add_cell, end_record, this) == text.size();
}

}  // namespace ferrule::io
