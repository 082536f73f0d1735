#include "backends/cpu/embedder.hpp"

#include <cstring>

#if defined(__SSE2__)
#include <xmmintrin.h>
#endif

#include "backends/cpu/executable.hpp"
#include "base/error.hpp"
#include "device/embedder.hpp"

namespace ferrule::cpu {
namespace {

#if defined(__SSE2__)
using Mode = unsigned;
/// Flush results to zero, and take operands as zero.
constexpr Mode flush_bits = 0x8040;
Mode get_mode() {
    return _mm_getcsr();
}
void set_mode(Mode mode) {
    _mm_setcsr(mode);
}
#elif defined(__aarch64__)
using Mode = std::uint64_t;
constexpr Mode flush_bits = Mode{1} << 24U;
Mode get_mode() {
    Mode mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
}
void set_mode(Mode mode) {
    asm volatile("msr fpcr, %0" : : "r"(mode));
}
#else
// Other processors keep their subnormals.
using Mode = unsigned;
constexpr Mode flush_bits = 0;
Mode get_mode() {
    return 0;
}
void set_mode(Mode /*mode*/) {}
#endif

/// While it lives, this thread takes subnormal numbers as zero.
class WithoutSubnormals {
public:
    WithoutSubnormals() { set_mode(before_ | flush_bits); }
    WithoutSubnormals(const WithoutSubnormals&) = delete;
    WithoutSubnormals& operator=(const WithoutSubnormals&) = delete;
    ~WithoutSubnormals() { set_mode(before_); }

private:
    Mode before_ = get_mode();
};

std::byte* pointer_to(const NativeBuffer& place) {
    return reinterpret_cast<std::byte*>(place.address);  // NOLINT(performance-no-int-to-ptr)
}

class Recorder final : public device::Recorder {
public:
    explicit Recorder(std::vector<device::Step> steps) : steps_(std::move(steps)) {
        for (const device::Step& step : steps_) {
            team_.reserve(executable_of(step).scratch_bytes());
            buffers_.resize(std::max(buffers_.size(), step.arguments.size()));
        }
    }

    void record(void* /*stream*/, const device::Batch& batch) override {
        std::ranges::copy(std::as_bytes(batch.words), pointer_to(batch.words_place));
        run_steps(batch);
        for (const auto& [from, to, bytes] : batch.copies) std::memcpy(pointer_to(to), pointer_to(from), bytes);
    }

private:
    void run_steps(const device::Batch& batch) {
        const auto locate = [&](const device::Range& range) {
            return range.bytes == 0 ? nullptr : pointer_to(batch.sites[range.binding].place) + range.offset;
        };
        const WithoutSubnormals mode;
        for (std::size_t i = 0; i < steps_.size(); ++i) {
            const device::Step& step = steps_[i];
            const std::int64_t count = executable_of(step).parts();
            const device::Parts parts = device::parts_in(batch.slice, i, count);
            if (parts.empty()) continue;
            team_.limit_tasks(parts.first, parts.end == count ? INT64_MAX : parts.end);
            std::ranges::transform(step.arguments, buffers_.begin(), locate);
            executable_of(step).run({std::span(buffers_).first(step.arguments.size()), locate(step.workspace), team_});
        }
    }

    Team team_{1};
    std::vector<device::Step> steps_;
    std::vector<std::byte*> buffers_;
};

class Embedder final : public device::Embedder {
public:
    Embedder(std::shared_ptr<Pool> pool, bool is_real_time) : pool_(std::move(pool)), is_real_time_(is_real_time) {}

    device::RangeRules rules() const override { return {detail::Api::cpu, 1, overrun_bytes}; }

    std::int64_t count_parts(const device::Executable& executable) const override {
        return static_cast<const Executable&>(executable).parts();
    }

    device::Site locate(const Memory& memory, bool /*written*/) const override { return {{memory.start}}; }

    std::unique_ptr<device::Recorder> make_recorder(std::vector<device::Step> steps,
                                                    std::span<const device::ImageBinding> /*images*/) override {
        require(is_real_time_, "a CPU plan can be bound only on a device from `cpu::open_real_time`");
        return std::make_unique<Recorder>(std::move(steps));
    }

    void trim() override { pool_->trim(); }

private:
    std::shared_ptr<Pool> pool_;
    bool is_real_time_;
};

}  // namespace

std::shared_ptr<device::Embedder> make_embedder(std::shared_ptr<Pool> pool, bool is_real_time) {
    return std::make_shared<Embedder>(std::move(pool), is_real_time);
}

}  // namespace ferrule::cpu
