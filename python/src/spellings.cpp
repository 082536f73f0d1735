#include "common.hpp"

namespace ferrule::python {
namespace {

/// Python's and NumPy's numbers of one kind. nanobind's own conversions would let a float pass for an integer.
bool is_number(nb::handle object, const char* kind) {
    return nb::isinstance(object, nb::module_::import_("numbers").attr(kind));
}

bool is_whole(nb::handle object) {
    return is_number(object, "Integral");
}

}  // namespace

int read_word(nb::handle object, std::initializer_list<std::string_view> words) {
    const auto* const found = std::ranges::find(words, nb::cast<std::string>(object));
    if (found == words.end()) throw nb::cast_error();
    return static_cast<int>(found - words.begin());
}

template <>
Extent from_object(nb::handle object) {
    if (nb::isinstance<nb::str>(object)) return nb::cast<std::string>(object);
    return is_whole(object) ? Extent(nb::cast<std::int64_t>(object)) : nb::cast<OpenExtent>(object).value;
}

nb::object to_object(const Extent& extent) {
    const std::optional<std::int64_t> number = extent.number();
    return number ? nb::cast(*number) : nb::cast(OpenExtent{extent});
}

template <>
Number from_object(nb::handle object) {
    if (is_whole(object)) {
        const nb::object whole = nb::module_::import_("builtins").attr("int")(object);
        return whole < nb::int_(0) ? Number(nb::cast<std::int64_t>(whole)) : Number(nb::cast<std::uint64_t>(whole));
    }
    if (!is_number(object, "Real")) throw nb::cast_error();
    return nb::cast<double>(object);
}

template <>
Operand from_object(nb::handle object) {
    if (nb::isinstance<Value>(object)) return nb::cast<Value>(object);
    return from_object<Number>(object);
}

template <>
AxisSet from_object(nb::handle object) {
    if (object.is_none()) return {};
    return is_whole(object) ? AxisSet(nb::cast<int>(object)) : AxisSet(nb::cast<Axes>(object));
}

template <>
PerAxis from_object(nb::handle object) {
    return {is_whole(object) ? Shape{nb::cast<std::int64_t>(object)} : nb::cast<Shape>(object)};
}

template <>
Array from_object(nb::handle object) {
    return {nb::borrow(object)};
}

template <>
Padding from_object(nb::handle object) {
    if (nb::isinstance<nb::str>(object)) return static_cast<Padding::Same>(read_word(object, {"same", "same_lower"}));
    if (is_whole(object)) return nb::cast<std::int64_t>(object);
    if (Extents both; nb::try_cast(object, both)) return {both, both};
    auto [before, after] = nb::cast<std::pair<Extents, Extents>>(object);
    return {std::move(before), std::move(after)};
}

}  // namespace ferrule::python
