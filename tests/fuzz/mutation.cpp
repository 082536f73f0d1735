#include "fuzz/mutation.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <vector>

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

namespace ferrule::test {
namespace {

using WireType = protozero::pbf_wire_type;

struct WireField {
    std::uint32_t number = 0;
    WireType type = WireType::varint;
    std::uint64_t integer = 0;
    std::string bytes{};
};
using WireFields = std::vector<WireField>;

template <class Items>
auto& any_of(Items& items, Random& random) {
    return items[random() % items.size()];
}

/// Mostly a small number, as a valid file has; else one at the edge of a type or a limit.
std::int64_t awkward_integer(Random& random) {
    if (random() % 3 != 0) return static_cast<std::int64_t>(random() % (random() % 2 == 0 ? 7 : 28)) - 2;
    constexpr std::array powers{6, 8, 16, 20, 31, 32, 40, 62, 63};
    const std::uint64_t edge = (std::uint64_t{1} << any_of(powers, random)) - (random() % 2);
    return static_cast<std::int64_t>(random() % 3 == 0 ? -edge : edge);
}

/// Nothing if the bytes cannot be a message. A text or an array that can is treated as one, which does no harm.
std::optional<WireFields> parse_fields(std::string_view message) try {
    WireFields fields;
    for (protozero::pbf_reader reader(message.data(), message.size()); reader.next();) {
        WireField& field = fields.emplace_back(WireField{reader.tag(), reader.wire_type()});
        switch (field.type) {
        case WireType::varint: field.integer = reader.get_uint64(); break;
        case WireType::fixed32: field.integer = reader.get_fixed32(); break;
        case WireType::fixed64: field.integer = reader.get_fixed64(); break;
        default: field.bytes = reader.get_bytes();
        }
    }
    return fields;
} catch (const protozero::exception&) {
    return std::nullopt;
}

std::string write_fields(const WireFields& fields) {
    std::string message;
    protozero::pbf_writer writer(message);
    for (const WireField& field : fields) {
        switch (field.type) {
        case WireType::varint: writer.add_uint64(field.number, field.integer); break;
        case WireType::fixed32: writer.add_fixed32(field.number, static_cast<std::uint32_t>(field.integer)); break;
        case WireType::fixed64: writer.add_fixed64(field.number, field.integer); break;
        default: writer.add_bytes(field.number, field.bytes);
        }
    }
    return message;
}

std::string mutate_leaf(std::string bytes, Random& random) {
    const std::size_t integers = bytes.size() / sizeof(std::int64_t);
    if (integers == 0 || bytes.size() % sizeof(std::int64_t) != 0) return mutate_bytes(std::move(bytes), random);
    const std::int64_t value = awkward_integer(random);
    std::memcpy(&bytes[random() % integers * sizeof value], &value, sizeof value);
    return bytes;
}

void mutate_field(WireField& field, std::string_view donor, Random& random) {
    // The bits of 0, -1, 0.5, the largest float, infinity and NaN.
    constexpr std::array<std::uint32_t, 6> floats{0, 0xbf800000, 0x3f000000, 0x7f7fffff, 0x7f800000, 0x7fc00000};
    switch (field.type) {
    case WireType::length_delimited: field.bytes = mutate_message(field.bytes, donor, random); break;
    case WireType::fixed32: field.integer = any_of(floats, random); break;
    default: field.integer = awkward_integer(random);
    }
}

/// A changed name seldom gets past the importer's first checks, so a field is chosen by the numbers that it holds.
std::size_t weight_of(const WireField& field) {
    constexpr std::size_t of_a_number = 20;
    if (field.type != WireType::length_delimited) return of_a_number;
    if (std::ranges::all_of(field.bytes, [](char c) { return c >= ' ' && c <= '~'; })) return 1;
    const std::optional<WireFields> parts = parse_fields(field.bytes);
    if (!parts) return 4 * of_a_number;
    std::size_t total = 0;
    for (const WireField& part : *parts) total += weight_of(part);
    return total;
}

WireFields::iterator choose_field(WireFields& fields, Random& random) {
    std::vector<std::size_t> weights;
    for (const WireField& field : fields) weights.push_back(weight_of(field));
    return fields.begin() + std::discrete_distribution<std::ptrdiff_t>(weights.begin(), weights.end())(random);
}

}  // namespace

std::string mutate_bytes(std::string bytes, Random& random) {
    constexpr std::string_view marks = "\n\r\t \"',.;:-+eE019()[]{}";
    const std::size_t at = random() % (bytes.size() + 1);
    const std::size_t length = 1 + (random() % 4);
    switch (random() % 8) {
    case 0: return bytes.erase(at, length);
    case 1: return bytes.insert(at, bytes.substr(at, length * length));
    case 2: return bytes.insert(at, 1, any_of(marks, random));
    case 3: return bytes.replace(at, 1, std::to_string(awkward_integer(random)));
    case 4: return bytes.replace(at, length, length, random() % 2 == 0 ? '\0' : '\xff');
    case 5: return bytes.substr(0, at);
    default: return bytes.replace(at, 1, 1, static_cast<char>(random()));
    }
}

std::string mutate_message(std::string_view message, std::string_view donor, Random& random) {
    std::optional<WireFields> fields = parse_fields(message);
    if (!fields || fields->empty()) return mutate_leaf(std::string(message), random);
    const auto field = choose_field(*fields, random);
    WireFields likes = parse_fields(donor).value_or(WireFields());
    std::erase_if(likes, [&](const WireField& other) { return other.number != field->number; });
    const WireField like = likes.empty() ? *field : any_of(likes, random);
    switch (random() % 48) {
    case 0: fields->erase(field); break;
    case 1: fields->insert(field, like); break;
    case 2:
    case 3: *field = like; break;
    default: mutate_field(*field, like.bytes, random);
    }
    return write_fields(*fields);
}

}  // namespace ferrule::test
