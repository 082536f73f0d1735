#include <functional>
#include <utility>

#include "backends/cpu/strips/integer_loops.hpp"
#include "backends/cpu/strips/loops.hpp"
#include "backends/cpu/strips/scalar_ops.hpp"

namespace ferrule::cpu {
namespace {

template <Op op, class T>
void map(std::int64_t count, void* out, const void* a, const void* b, const void* /*c*/) {
    const auto* x = static_cast<const T*>(a);
    const auto* y = op < Op::add ? x : static_cast<const T*>(b);
    for (std::int64_t i = 0; i < count; ++i) static_cast<T*>(out)[i] = apply<op>(x[i], y[i]);
}

template <class Test, class T>
void compare(std::int64_t count, void* out, const void* a, const void* b, const void* /*c*/) {
    for (std::int64_t i = 0; i < count; ++i) {
        static_cast<std::int32_t*>(out)[i] = Test{}(static_cast<const T*>(a)[i], static_cast<const T*>(b)[i]);
    }
}

template <class T>
void select(std::int64_t count, void* out, const void* a, const void* b, const void* c) {
    for (std::int64_t i = 0; i < count; ++i) {
        static_cast<T*>(out)[i] = static_cast<const T*>(static_cast<const std::int32_t*>(a)[i] != 0 ? b : c)[i];
    }
}

template <class From, class To>
void convert_all(std::int64_t count, void* out, const void* a, const void* /*b*/, const void* /*c*/) {
    for (std::int64_t i = 0; i < count; ++i) {
        if constexpr (std::is_same_v<From, bool>) {
            static_cast<To*>(out)[i] = static_cast<const std::uint8_t*>(a)[i] != 0;
        } else {
            static_cast<To*>(out)[i] = convert<To>(static_cast<const From*>(a)[i]);
        }
    }
}

template <Op op, class T, Totals per>
void fold(std::int64_t rows, std::int64_t columns, const void* terms, void* totals) {
    const auto* term = static_cast<const T*>(terms);
    for (std::int64_t row = 0; row < rows; ++row) {
        for (std::int64_t column = 0; column < columns; ++column) {
            T& total = static_cast<T*>(totals)[per == Totals::per_row ? row : column];
            total = apply<op>(total, *term++);
        }
    }
}

template <Op op, class T, Totals per>
void scan(std::int64_t rows, std::int64_t columns, const void* terms, void* totals, void* out) {
    const auto* __restrict term = static_cast<const T*>(terms);
    auto* __restrict total = static_cast<T*>(totals);
    auto* __restrict result = static_cast<T*>(out);
    for (std::int64_t row = 0; row < rows; ++row, term += columns, result += columns) {
        if constexpr (per == Totals::per_row) {
            T running = total[row];
            for (std::int64_t i = 0; i < columns; ++i) result[i] = running = apply<op>(running, term[i]);
            total[row] = running;
        } else {
            for (std::int64_t i = 0; i < columns; ++i) result[i] = total[i] = apply<op>(total[i], term[i]);
        }
    }
}

template <class T>
constexpr bool is_held = held_type(dtype_of<T>) == dtype_of<T>;

/// Calls `choose` with the C++ type that holds `type`.
template <class Loop, class Choose>
Loop for_held_type(DType type, Choose choose) {
    return dispatch(held_type(type), [&]<class T>(std::type_identity<T> tag) -> Loop {
        if constexpr (is_held<T>) return choose(tag);
        return nullptr;
    });
}

/// Calls `choose` with the C++ type that holds `type`, and `op` as a constant.
template <class Loop, class Choose>
Loop for_reduction(Op op, DType type, Choose choose) {
    return for_held_type<Loop>(type, [&]<class T>(std::type_identity<T>) {
        switch (op) {
        case Op::add: return choose.template operator()<Op::add, T>();
        case Op::mul: return choose.template operator()<Op::mul, T>();
        case Op::min: return choose.template operator()<Op::min, T>();
        default: return choose.template operator()<Op::max, T>();
        }
    });
}

template <Op op, class T>
constexpr MapLoop map_entry() {
    constexpr bool floats_only =
        op == Op::to_bits || (op >= Op::floor && op <= Op::erf) || op == Op::pow || op == Op::atan2;
    constexpr bool integers_only =
        op == Op::from_bits || op == Op::bit_not || (op >= Op::bit_and && op <= Op::shift_right);
    if constexpr (op == Op::equal) {
        return compare<std::equal_to<>, T>;
    } else if constexpr (op == Op::less) {
        return compare<std::less<>, T>;
    } else if constexpr (op == Op::less_equal) {
        return compare<std::less_equal<>, T>;
    } else if constexpr (op == Op::select) {
        return select<T>;
    } else if constexpr (op == Op::cast || (std::is_integral_v<T> ? floats_only : integers_only)) {
        return nullptr;
    } else {
        return map<op, T>;
    }
}

template <class T, std::size_t... ops>
constexpr std::array<MapLoop, sizeof...(ops)> map_table(std::index_sequence<ops...> /*all*/) {
    return {map_entry<static_cast<Op>(ops), T>()...};
}

}  // namespace

MapLoop map_loop(Op op, DType type) {
    if (const MapLoop loop = vectorized::map_loop(op, held_type(type))) return loop;
    if (const MapLoop loop = integer_map_loop(op, held_type(type))) return loop;
    return for_held_type<MapLoop>(type, [op]<class T>(std::type_identity<T>) {
        static constexpr auto table = map_table<T>(std::make_index_sequence<static_cast<int>(Op::select) + 1>{});
        return table.at(static_cast<std::size_t>(op));
    });
}

MapLoop convert_loop(DType from, DType to) {
    if (const MapLoop loop = vectorized::convert_loop(from, to)) return loop;
    if (const MapLoop loop = integer_convert_loop(from, to)) return loop;
    return dispatch(from, [to]<class From>(std::type_identity<From>) {
        return dispatch(to, []<class To>(std::type_identity<To>) -> MapLoop {
            if constexpr (is_held<From> || held_type(dtype_of<From>) == dtype_of<To>) return convert_all<From, To>;
            return nullptr;
        });
    });
}

RowLoop fold_loop(Op op, DType type, Totals totals) {
    if (const RowLoop loop = vectorized::fold_loop(op, type, totals)) return loop;
    return for_reduction<RowLoop>(op, type, [totals]<Op known, class T> {
        return totals == Totals::per_row ? fold<known, T, Totals::per_row> : fold<known, T, Totals::per_column>;
    });
}

ScanLoop scan_loop(Op op, DType type, Totals totals) {
    return for_reduction<ScanLoop>(op, type, [totals]<Op known, class T> {
        return totals == Totals::per_row ? scan<known, T, Totals::per_row> : scan<known, T, Totals::per_column>;
    });
}

}  // namespace ferrule::cpu
