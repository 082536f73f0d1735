#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include <protozero/pbf_reader.hpp>

#include "base/error.hpp"

namespace ferrule::onnx {

/// One field of a protobuf message. It throws FileError where the field is stored as another type than is asked for.
class Field {
public:
    explicit Field(protozero::pbf_reader& reader) : reader_(&reader) {}

    std::uint32_t number() const { return reader_->tag(); }
    void skip() { reader_->skip(); }

    std::int64_t integer() { return expect(protozero::pbf_wire_type::varint).get_int64(); }
    float real() { return expect(protozero::pbf_wire_type::fixed32).get_float(); }
    double real64() { return expect(protozero::pbf_wire_type::fixed64).get_double(); }
    /// A string, bytes or a nested message.
    std::string_view bytes() {
        const protozero::data_view view = expect(protozero::pbf_wire_type::length_delimited).get_view();
        return {view.data(), view.size()};
    }

    /// Writers may store a list of numbers as one packed field or as a field for each number.
    bool is_packed() const { return reader_->wire_type() == protozero::pbf_wire_type::length_delimited; }
    void append_to(std::vector<std::int64_t>& list) {
        if (!is_packed()) return list.push_back(integer());
        for (const std::int64_t number : reader_->get_packed_int64()) list.push_back(number);
    }
    void append_to(std::vector<float>& list) {
        if (!is_packed()) return list.push_back(real());
        for (const float number : reader_->get_packed_float()) list.push_back(number);
    }

private:
    protozero::pbf_reader& expect(protozero::pbf_wire_type type) {
        require<FileError>(reader_->wire_type() == type, "it is damaged, or is not in ONNX's format");
        return *reader_;
    }

    protozero::pbf_reader* reader_;
};

/// Calls `read(Field)`, which must read or skip it, for each field of a message.
template <class Read>
void for_each_field(std::string_view message, Read read) {
    try {
        protozero::pbf_reader reader(message.data(), message.size());
        while (reader.next()) read(Field(reader));
    } catch (const protozero::end_of_buffer_exception&) {
        fail<FileError>("it is cut off, or is not in ONNX's format");
    } catch (const protozero::exception&) {
        fail<FileError>("it is damaged, or is not in ONNX's format");
    }
}

/// The key and value of a StringStringEntryProto.
inline std::pair<std::string_view, std::string_view> parse_entry(std::string_view message) {
    std::pair<std::string_view, std::string_view> entry;
    for_each_field(message, [&](Field field) {
        if (field.number() > 2) return field.skip();
        std::string_view& text = field.number() == 1 ? entry.first : entry.second;
        text = field.bytes();
    });
    return entry;
}

/// The message that a whole file holds. Throws FileError, saying what it is instead, if it plainly holds none.
inline std::string_view whole_message(std::span<const std::byte> file) {
    const std::string_view message(reinterpret_cast<const char*>(file.data()), file.size());
    require<FileError>(!message.empty(), "it is empty");
    require<FileError>(!message.starts_with("version https://git-lfs"),
                       "it is only a Git LFS pointer; `git lfs pull` fetches the real file");
    return message;
}

}  // namespace ferrule::onnx
