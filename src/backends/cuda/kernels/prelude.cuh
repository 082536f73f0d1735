// What every generated kernel starts with: the common vocabulary of gpu/dialect.hpp. It includes no header.

using uint = unsigned;
using int64_t = long long;
using uint64_t = unsigned long long;

// A kernel's second parameter: the parts of its work that this launch does. See `KernelSource::parts`.
struct Parts {
    uint first;
    uint end;
};

// Not volatile and not known to touch memory, so that it is done once, and not again after every barrier.
inline int load_invariant(const int* from) {
    int value;
    asm("ld.global.nc.s32 %0, [%1];" : "=r"(value) : "l"(from));
    return value;
}

// Stored types that C++ lacks.
enum class Bool : unsigned char {};
enum class Half : unsigned short {};
enum class BFloat : unsigned short {};

// ---- Conversions ----

inline bool widen(Bool x) { return x != Bool{}; }
inline float widen(BFloat x) { return __uint_as_float(uint(x) << 16); }
inline float widen(Half x) {
    float result;
    asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(static_cast<unsigned short>(x)));
    return result;
}
template <class T>
auto widen(T x) {
    return +x;
}

// Two floats as two halves in one word. The hardware converts a pair faster than a single value.
inline uint narrow_pair(Half, float low, float high) {
    uint word;
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
    return word;
}
inline uint narrow_pair(BFloat, float low, float high) {
    uint word;
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
    return word;
}

template <class T> constexpr bool kIsHalf = false;
template <> constexpr bool kIsHalf<Half> = true;
template <> constexpr bool kIsHalf<BFloat> = true;
template <class T> constexpr bool kIsFloat = T(0.5) != T(0) && T(0.5) != T(1);

template <class Stored, class T>
Stored narrow(T x) {
    if constexpr (kIsHalf<Stored>) {
        return static_cast<Stored>(static_cast<unsigned short>(narrow_pair(Stored{}, x, 0)));
    } else {
        return static_cast<Stored>(x);
    }
}

// The hardware's conversion to 32 or 64 bits saturates already, but what it makes of NaN varies.
template <class Integer, class T>
auto to_integer(T x) {
    if constexpr (!kIsFloat<T>) {
        return +Integer(x);
    } else if constexpr (sizeof(Integer) >= 4) {
        return x == x ? Integer(x) : Integer(0);
    } else {
        constexpr int count = 1 << (8 * sizeof(Integer));
        constexpr int lowest = Integer(-1) < 0 ? -count / 2 : 0;
        return min(max(to_integer<int>(x), lowest), lowest + count - 1);
    }
}

template <class T> bool to_boolean(T x) { return x != T(0); }
template <class T> int to_i8(T x) { return to_integer<signed char>(x); }
template <class T> int to_u8(T x) { return to_integer<unsigned char>(x); }
template <class T> int to_i16(T x) { return to_integer<short>(x); }
template <class T> int to_u16(T x) { return to_integer<unsigned short>(x); }
template <class T> int to_i32(T x) { return to_integer<int>(x); }
template <class T> uint to_u32(T x) { return to_integer<uint>(x); }
template <class T> int64_t to_i64(T x) { return to_integer<int64_t>(x); }
template <class T> uint64_t to_u64(T x) { return to_integer<uint64_t>(x); }
template <class T> float to_f16(T x) { return widen(narrow<Half>(float(x))); }
template <class T> float to_bf16(T x) { return widen(narrow<BFloat>(float(x))); }
template <class T> float to_f32(T x) { return float(x); }
template <class T> double to_f64(T x) { return double(x); }

// ---- Runs: neighbouring elements that move in one instruction ----

template <int Bytes> struct Word;
template <> struct Word<1> {
    using Type = unsigned char;
};
template <> struct Word<2> {
    using Type = unsigned short;
};
template <> struct Word<4> {
    using Type = uint;
};
template <> struct Word<8> {
    using Type = uint2;
};
template <> struct Word<16> {
    using Type = uint4;
};

template <class Stored, int Width>
struct Run {
    using Bits = typename Word<sizeof(Stored) * Width>::Type;
    Bits bits;

    static Run load(const Stored* from) { return {*reinterpret_cast<const Bits*>(from)}; }
    void store(Stored* to) const { *reinterpret_cast<Bits*>(to) = bits; }

    template <class T>
    static Run of(const T (&values)[Width]) {
        Run run;
        if constexpr (kIsHalf<Stored> && Width > 1) {
            uint pairs[Width / 2];
#pragma unroll
            for (int i = 0; i < Width / 2; ++i) pairs[i] = narrow_pair(Stored{}, values[2 * i], values[2 * i + 1]);
            memcpy(&run.bits, pairs, sizeof run.bits);
        } else {
            Stored elements[Width];
#pragma unroll
            for (int i = 0; i < Width; ++i) elements[i] = narrow<Stored>(values[i]);
            memcpy(&run.bits, elements, sizeof run.bits);
        }
        return run;
    }

    auto operator[](int position) const {
        Stored elements[Width];
        memcpy(elements, &bits, sizeof bits);
        return widen(elements[position]);
    }
};

// ---- Scalar functions ----

// Signed overflow is undefined in C++, so sums and products are made unsigned.
inline uint wrapping(int x) { return x; }
inline uint64_t wrapping(int64_t x) { return x; }
template <class T> T wrapping(T x) { return x; }

template <class T> T op_neg(T a) { return -wrapping(a); }
template <class T> T op_add(T a, T b) { return wrapping(a) + wrapping(b); }
template <class T> T op_sub(T a, T b) { return wrapping(a) - wrapping(b); }
template <class T> T op_mul(T a, T b) { return wrapping(a) * wrapping(b); }

template <class T> constexpr bool kIsSigned = T(-1) < T(0);

template <class T>
T op_abs(T a) {
    if constexpr (kIsFloat<T>)
        return fabs(a);
    else if constexpr (kIsSigned<T>)
        return a < 0 ? op_neg(a) : a;
    else
        return a;
}
template <class T>
T op_div(T a, T b) {
    if constexpr (kIsFloat<T>)
        return a / b;
    else
        return b == 0 ? T(0) : kIsSigned<T> && b == T(-1) ? op_neg(a) : a / b;
}
template <class T>
T op_rem(T a, T b) {
    if constexpr (kIsFloat<T>)
        return fmod(a, b);
    else
        return b == 0 || (kIsSigned<T> && b == T(-1)) ? T(0) : a % b;
}

template <class T> T op_min(T a, T b) { return a < b || a != a ? a : b; }
template <class T> T op_max(T a, T b) { return a > b || a != a ? a : b; }
inline float op_min(float a, float b) {
    asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}
inline float op_max(float a, float b) {
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}

inline float unfused_sub(float a, float b) { return __fsub_rn(a, b); }

// A few bits less exact than `op_exp` and `op_div`, but a fraction of the instructions, and without a branch.
inline float rough_exp(float a) {
    a *= 1.44269504F;
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(a));
    return a;
}
inline float rough_div(float a, float b) {
    asm("div.full.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}

inline uint op_to_bits(float a) { return __float_as_uint(a); }
inline uint64_t op_to_bits(double a) { return __double_as_longlong(a); }
inline float op_from_bits(uint a) { return __uint_as_float(a); }
inline double op_from_bits(uint64_t a) { return __longlong_as_double(a); }
inline bool op_bit_not(bool a) { return !a; }
template <class T> T op_bit_not(T a) { return ~a; }
template <class T> T op_bit_and(T a, T b) { return a & b; }
template <class T> T op_bit_or(T a, T b) { return a | b; }
template <class T> T op_bit_xor(T a, T b) { return a ^ b; }
template <class T> T op_shift_left(T a, T b) { return wrapping(b) < 8 * sizeof(T) ? wrapping(a) << b : 0; }
template <class T> T op_shift_right(T a, T b) {
    return wrapping(b) < 8 * sizeof(T) ? a >> b : a >> 1 >> (8 * sizeof(T) - 1);
}

template <class T> bool op_equal(T a, T b) { return a == b; }
template <class T> bool op_less(T a, T b) { return a < b; }
template <class T> bool op_less_equal(T a, T b) { return a <= b; }
template <class T> T op_select(bool test, T a, T b) { return test ? a : b; }

template <class T> T op_round(T a) { return rint(a); }
// clang-format off
#define FORWARD(name) \
    template <class T, class... Others> T op_##name(T a, Others... others) { return name(a, others...); }
FORWARD(floor) FORWARD(ceil) FORWARD(sqrt) FORWARD(exp) FORWARD(expm1) FORWARD(log) FORWARD(log1p) FORWARD(erf)
FORWARD(sin) FORWARD(cos) FORWARD(tan) FORWARD(asin) FORWARD(acos) FORWARD(atan) FORWARD(atan2) FORWARD(pow)
FORWARD(sinh) FORWARD(cosh) FORWARD(tanh) FORWARD(asinh) FORWARD(acosh) FORWARD(atanh)
#undef FORWARD
    // clang-format on

    // ---- Order ----

    inline void barrier() {
    __syncthreads();
}

// From Hopper on, a kernel may start while the one before it still runs, and must wait before it touches anything but
// constants. Every kernel waits, so by then all earlier kernels have ended too. No pointer is `__restrict__`, because
// the compiler moves read-only loads above the wait.
inline void let_next_kernel_start() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}
inline void wait_for_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}
