#include "model_notes.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "json.hpp"
#include "text.hpp"

namespace ferrule::cli {
namespace {

constexpr const char* notes_key = "ferrule";
constexpr std::int64_t version = 1;

// In the order of their enumerations.
constexpr std::array layouts{"nchw", "nhwc"};
constexpr std::array orders{"rgb", "bgr"};
constexpr std::array curve_names{"srgb", "linear"};

template <class Choice, class Words>
void read_choice(const Json& object, const std::string& key, const Words& words, std::optional<Choice>& choice) {
    const std::optional<Json> member = object.member(key);
    if (!member) return;
    const auto word = std::ranges::find(words, member->text());
    if (word == words.end()) fail("the {} '{}' is unknown", key, member->text());
    choice = static_cast<Choice>(word - words.begin());
}

template <class T>
void read_numbers(const Json& object, const std::string& key, std::size_t count, std::vector<T>& numbers) {
    const std::optional<Json> member = object.member(key);
    if (!member) return;
    for (const Json& item : member->items()) {
        if (std::abs(item.real()) >= static_cast<double>(std::numeric_limits<T>::max()))
            fail("the {} holds {}, which is too large", key, item.real());
        numbers.push_back(static_cast<T>(item.real()));
    }
    if (numbers.size() != count) fail("the {} needs {} numbers", key, count);
}

ModelNotes decode(const Json& object) {
    const double stated = object.number("version").value_or(0);
    if (stated != version) fail("they have format {}, but this Ferrule reads format {}", stated, version);
    ModelNotes notes;
    if (const std::optional<Json> classes = object.member("classes")) {
        for (const Json& name : classes->items()) notes.classes.push_back(name.text());
    }
    PictureFlags& flags = notes.pictures;
    read_choice(object, "layout", layouts, flags.layout);
    read_choice(object, "channel_order", orders, flags.order);
    read_choice(object, "transfer", curve_names, flags.transfer);
    read_numbers(object, "range", 2, flags.range);
    read_numbers(object, "mean", 3, flags.mean);
    read_numbers(object, "deviation", 3, flags.deviation);
    read_numbers(object, "size", 2, flags.size);
    return notes;
}

}  // namespace

ModelNotes read_notes(const std::filesystem::path& model) {
    const OnnxMetadata metadata = load_onnx_metadata(model);
    const auto entry = metadata.find(notes_key);
    try {
        return entry == metadata.end() ? ModelNotes{} : decode(Json::parse(entry->second));
    } catch (const std::exception& error) {
        fail("cannot read the class names and preprocessing in '{}': {}", model.string(), error.what());
    }
}

void write_notes(const ModelNotes& notes, OnnxMetadata& metadata) {
    std::vector<std::pair<std::string_view, Json>> members{{"version", version}};
    const auto add_choice = [&](std::string_view key, const auto& words, const auto& choice) {
        if (choice) members.emplace_back(key, words.at(static_cast<std::size_t>(*choice)));
    };
    const auto add_list = [&](std::string_view key, const auto& items) {
        if (!items.empty()) members.emplace_back(key, items);
    };
    const auto for_each_colour = [](const std::vector<float>& numbers) {
        return numbers.size() == 1 ? std::vector<float>(3, numbers[0]) : numbers;
    };
    const PictureFlags& flags = notes.pictures;
    add_list("classes", notes.classes);
    add_choice("layout", layouts, flags.layout);
    add_choice("channel_order", orders, flags.order);
    add_choice("transfer", curve_names, flags.transfer);
    add_list("range", flags.range);
    add_list("mean", for_each_colour(flags.mean));
    add_list("deviation", for_each_colour(flags.deviation));
    add_list("size", flags.size);
    metadata[notes_key] = Json::object(members).dump();
}

}  // namespace ferrule::cli
