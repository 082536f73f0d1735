#include <nlohmann/json.hpp>

#include "base/file.hpp"
#include "ferrule/statistics.hpp"

namespace ferrule {

std::string to_json(const Trace& trace) {
    using nlohmann::json;
    json events = json::array();
    std::map<std::string, std::size_t> rows;
    for (const TraceSpan& span : trace) {
        const auto row = rows.try_emplace(span.track, rows.size() + 1).first;
        events.push_back({{"name", span.name},
                          {"ph", "X"},
                          {"pid", 1},
                          {"tid", row->second},
                          {"ts", span.start_microseconds},
                          {"dur", span.microseconds},
                          {"args", span.details}});
    }
    for (const auto& [track, row] : rows) {
        events.push_back({{"name", "thread_name"}, {"ph", "M"}, {"pid", 1}, {"tid", row}, {"args", {{"name", track}}}});
    }
    // Names need not be valid UTF-8.
    return json{{"traceEvents", events}}.dump(-1, ' ', /*ensure_ascii=*/false, json::error_handler_t::replace);
}

void save_trace(const std::filesystem::path& path, const Trace& trace) {
    const std::string text = to_json(trace);
    replace_file(path, std::as_bytes(std::span(text)));
}

}  // namespace ferrule
