#pragma once

#include <algorithm>
#include <optional>

#include <ferrule/ferrule.hpp>
#include <nanobind/nanobind.h>

// How Python writes the C++ API's small types: an enumerator as a word, an extent as a number or a name, and so on.

namespace nb = nanobind;

namespace ferrule::python {

/// The Python class of an extent that is no number.
struct OpenExtent {
    Extent value;
};

/// A number for each spatial axis, or one for all.
struct PerAxis {
    Shape numbers;
};

/// A `Tensor`, a NumPy array, a DLPack tensor, or whatever NumPy makes an array of.
struct Array {
    nb::object object;
};

/// Throws if the object is no such thing.
template <class T>
T from_object(nb::handle object);

nb::object to_object(const Extent& extent);

/// The position of a string among some words. Throws if it is none of them.
int read_word(nb::handle object, std::initializer_list<std::string_view> words);

/// What nanobind needs of a caster, but for the type's name. Its own base would need a default constructor.
template <class T>
class SpelledCaster {
public:
    using Value = T;
    template <class Wanted>
    using Cast = nb::detail::movable_cast_t<Wanted>;

    bool from_python(nb::handle source, std::uint32_t /*flags*/, nb::detail::cleanup_list* /*cleanup*/) noexcept try {
        value_.emplace(from_object<T>(source));
        return true;
    } catch (const std::exception&) {
        return false;
    }

    static nb::handle from_cpp(const T& source, nb::rv_policy /*policy*/,
                               nb::detail::cleanup_list* /*cleanup*/) noexcept try {
        return to_object(source).release();
    } catch (const std::exception&) {
        return {};
    }

    template <class Wanted>
    static constexpr bool can_cast() {
        return true;
    }
    explicit operator T&() { return *value_; }
    explicit operator T&&() { return std::move(*value_); }

private:
    std::optional<T> value_;
};

}  // namespace ferrule::python

// NOLINTBEGIN(readability-identifier-naming, bugprone-macro-parentheses): the names are nanobind's, and Type is a type.

/// `text` is the type's name in signatures. spellings.cpp defines its `from_object`.
#define FERRULE_SPELLING(Type, text)                                                                      \
    template <>                                                                                           \
    struct nanobind::detail::type_caster<ferrule::Type> : ferrule::python::SpelledCaster<ferrule::Type> { \
        static constexpr auto Name = const_name(text);                                                    \
    };                                                                                                    \
    template <>                                                                                           \
    auto ferrule::python::from_object<ferrule::Type>(nb::handle object) -> ferrule::Type

/// The words are in the order of the enumerators.
#define FERRULE_WORDS(Type, ...)                                                                  \
    template <>                                                                                   \
    inline auto ferrule::python::from_object<ferrule::Type>(nb::handle object) -> ferrule::Type { \
        return static_cast<Type>(read_word(object, {__VA_ARGS__}));                               \
    }                                                                                             \
    FERRULE_SPELLING(Type, "typing.Literal[" #__VA_ARGS__ "]")

// A signature shows what is between the first two @ for an argument, and the rest for a result.
FERRULE_SPELLING(Extent, "@int | str | ferrule._native.Extent@int | ferrule._native.Extent@");
FERRULE_SPELLING(Number, "float");
FERRULE_SPELLING(Operand, "ferrule._native.Value | float");
FERRULE_SPELLING(AxisSet, "int | collections.abc.Sequence[int]");
FERRULE_SPELLING(python::PerAxis, "int | collections.abc.Sequence[int]");
FERRULE_SPELLING(python::Array, "numpy.typing.ArrayLike");
FERRULE_SPELLING(Padding,
                 "int | collections.abc.Sequence[int] | tuple[collections.abc.Sequence[int], "
                 "collections.abc.Sequence[int]] | typing.Literal['same', 'same_lower']");

FERRULE_WORDS(Precision, "graph", "f32", "tf32", "f16", "bf16");
FERRULE_WORDS(ImageLayout, "nchw", "nhwc");
FERRULE_WORDS(ChannelOrder, "rgb", "bgr", "grey");
FERRULE_WORDS(TransferCurve, "srgb", "linear");
FERRULE_WORDS(PadMode, "constant", "edge", "reflect", "symmetric", "wrap");
FERRULE_WORDS(BlockOrder, "channel_major", "block_major");
FERRULE_WORDS(Combine, "replace", "add", "mul", "min", "max");
FERRULE_WORDS(Interpolation, "nearest", "linear", "cubic");
FERRULE_WORDS(Coordinates, "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric",
              "half_pixel_to_corner");
FERRULE_WORDS(Rounding, "half_down", "half_up", "floor", "ceil");
FERRULE_WORDS(Border, "zeros", "edge", "reflect");
FERRULE_WORDS(LossReduction, "mean", "sum", "none");

// NOLINTEND(readability-identifier-naming, bugprone-macro-parentheses)
