#include "reference/lanes.hpp"

#include <cstring>

#include "base/dtype.hpp"

namespace ferrule::reference {
namespace {

template <class T>
auto load(const std::byte* element) {
    if constexpr (std::is_same_v<T, bool>) {
        return *element != std::byte{0};
    } else {
        T value{};
        std::memcpy(static_cast<void*>(&value), element, sizeof value);
        return static_cast<std::conditional_t<std::is_arithmetic_v<T>, T, float>>(value);
    }
}

template <class T, class Lane>
T narrow(Lane lane) {
    if constexpr (std::is_integral_v<T> && std::is_floating_point_v<Lane>) {
        return static_cast<T>(Literal::of(dtype_of<T>, lane).bits());
    } else {
        return T(static_cast<std::conditional_t<std::is_arithmetic_v<T>, T, float>>(lane));
    }
}

}  // namespace

template <class Lane>
std::vector<Lane> to_lanes(const HostArray& array) {
    std::vector<Lane> lanes(array.size());
    const std::byte* elements = array.bytes().data();
    dispatch(array.dtype(), [&]<class T>(std::type_identity<T>) {
        for (std::size_t i = 0; i < lanes.size(); ++i) {
            // NOLINTNEXTLINE(bugprone-signed-char-misuse): an i8 is a number, and keeps its sign.
            lanes[i] = static_cast<Lane>(load<T>(elements + (i * sizeof(T))));
        }
    });
    return lanes;
}

template <class Lane>
HostArray from_lanes(const std::vector<Lane>& lanes, DType type, const Shape& shape) {
    std::vector<std::byte> bytes(lanes.size() * size_of(type));
    dispatch(type, [&]<class T>(std::type_identity<T>) {
        std::byte* element = bytes.data();
        for (const Lane lane : lanes) {
            const T value = narrow<T>(lane);
            std::memcpy(element, &value, sizeof value);
            element += sizeof value;
        }
    });
    return {type, shape, std::move(bytes)};
}

HostArray convert(const HostArray& array, DType type) {
    if (array.dtype() == type) return array;
    return with_lane(array.dtype(), [&]<class Lane>(std::type_identity<Lane>) {
        return from_lanes(to_lanes<Lane>(array), type, array.shape());
    });
}

template std::vector<double> to_lanes(const HostArray&);
template std::vector<std::int64_t> to_lanes(const HostArray&);
template std::vector<std::uint64_t> to_lanes(const HostArray&);
template HostArray from_lanes(const std::vector<double>&, DType, const Shape&);
template HostArray from_lanes(const std::vector<std::int64_t>&, DType, const Shape&);
template HostArray from_lanes(const std::vector<std::uint64_t>&, DType, const Shape&);

}  // namespace ferrule::reference
