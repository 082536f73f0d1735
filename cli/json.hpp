#pragma once

#include <concepts>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <nlohmann/json_fwd.hpp>

namespace ferrule::cli {

/// An immutable JSON value. It hides nlohmann-json, which takes seconds to compile, from all files but one.
class Json {
public:
    Json(std::string_view text);
    Json(const std::string& text) : Json(std::string_view(text)) {}
    Json(const char* text) : Json(std::string_view(text)) {}
    Json(bool flag);
    Json(double number);
    Json(std::int64_t number);
    template <std::integral T>
    Json(T number) : Json(static_cast<std::int64_t>(number)) {}
    Json(const std::vector<Json>& items);
    template <class T>
    Json(const std::vector<T>& items) : Json(std::vector<Json>(items.begin(), items.end())) {}

    static Json object(const std::vector<std::pair<std::string_view, Json>>& members);
    /// Throws FileError if the file does not hold a JSON object.
    static Json read_object(const std::filesystem::path& path);

    /// This and the next three throw if the text or value is of another kind.
    static Json parse(const std::string& text);
    std::string text() const;
    double real() const;
    std::vector<Json> items() const;

    /// An object's member, if it is there.
    std::optional<Json> member(const std::string& key) const;
    /// The same. Throws if it is not a number.
    std::optional<double> number(const std::string& key) const;
    std::string dump() const;
    /// Writes the value to standard output.
    void print() const;

private:
    Json() = default;
    static Json holding(nlohmann::ordered_json value);

    std::shared_ptr<const nlohmann::ordered_json> value_;
};

}  // namespace ferrule::cli
