#include "json.hpp"

#include <fstream>

#include <nlohmann/json.hpp>

#include "text.hpp"

namespace ferrule::cli {

using nlohmann::ordered_json;

Json Json::holding(ordered_json value) {
    Json json;
    json.value_ = std::make_shared<ordered_json>(std::move(value));
    return json;
}

Json::Json(std::string_view text) : Json(holding(std::string(text))) {}
Json::Json(bool flag) : Json(holding(flag)) {}
Json::Json(double number) : Json(holding(number)) {}
Json::Json(std::int64_t number) : Json(holding(number)) {}

Json::Json(const std::vector<Json>& items) {
    ordered_json array = ordered_json::array();
    for (const Json& item : items) array.push_back(*item.value_);
    *this = holding(std::move(array));
}

Json Json::object(const std::vector<std::pair<std::string_view, Json>>& members) {
    ordered_json object = ordered_json::object();
    for (const auto& [key, member] : members) object[std::string(key)] = *member.value_;
    return holding(std::move(object));
}

Json Json::read_object(const std::filesystem::path& path) {
    ordered_json value = ordered_json::parse(std::ifstream(path), nullptr, /*allow_exceptions=*/false);
    if (!value.is_object()) throw FileError(fmt::format("cannot read '{}' as a JSON object", path.string()));
    return holding(std::move(value));
}

Json Json::parse(const std::string& text) {
    return holding(ordered_json::parse(text));
}

std::string Json::text() const {
    return value_->get<std::string>();
}

double Json::real() const {
    return value_->get<double>();
}

std::vector<Json> Json::items() const {
    std::vector<Json> list;
    for (const ordered_json& item : value_->get_ref<const ordered_json::array_t&>()) list.push_back(holding(item));
    return list;
}

std::optional<Json> Json::member(const std::string& key) const {
    return value_->contains(key) ? std::optional(holding(value_->at(key))) : std::nullopt;
}

std::optional<double> Json::number(const std::string& key) const {
    if (!value_->contains(key)) return std::nullopt;
    if (!value_->at(key).is_number()) fail("'{}' must be a number", key);
    return value_->at(key).get<double>();
}

std::string Json::dump() const {
    // A model's names need not be valid UTF-8.
    return value_->dump(2, ' ', /*ensure_ascii=*/false, ordered_json::error_handler_t::replace);
}

void Json::print() const {
    fmt::print("{}\n", dump());
}

}  // namespace ferrule::cli
