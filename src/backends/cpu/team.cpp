#include "backends/cpu/team.hpp"

#include <algorithm>

#include "backends/cpu/openmp.hpp"
#include "base/math.hpp"

namespace ferrule::cpu {

std::optional<std::int64_t> Worker::next() {
    for (; emptied_ < shares_.size(); ++emptied_) {
        Share& share = shares_[current_];
        if (share.next.load(std::memory_order_relaxed) < share.end) {
            const std::int64_t task = share.next.fetch_add(1, std::memory_order_relaxed);
            if (task < share.end) return task;
        }
        current_ = (current_ + 1) % shares_.size();
    }
    return std::nullopt;
}

void Team::reserve(std::size_t scratch_bytes) {
    if (scratch_bytes <= scratch_bytes_) return;
    // Whole pages, so that no core prefetches what another writes.
    const std::size_t rounded = round_up(scratch_bytes, 4096);
    scratch_ = allocate_block(rounded * shares_.size());
    scratch_bytes_ = rounded;
}

void Team::run(std::int64_t tasks, const void* job, void (*call)(const void*, Worker&)) {
    const std::int64_t count = std::min(tasks, std::ssize(shares_));
    const std::span shares(shares_.data(), count);
    for (std::int64_t i = 0; i < count; ++i) {
        shares[i].next.store(tasks * i / count, std::memory_order_relaxed);
        shares[i].end = tasks * (i + 1) / count;
    }
    const auto work = [&](std::size_t thread) {
        if (thread >= shares.size()) return;
        Worker worker(shares, thread, scratch_.get() + (thread * scratch_bytes_));
        call(job, worker);
    };
    if (count <= 1) {
        work(0);
        return;
    }
    // Always the whole team: OpenMP ends the threads that a smaller one leaves out. If it grants fewer, they steal.
#pragma omp parallel num_threads(shares_.size())
    work(omp_get_thread_num());
}

}  // namespace ferrule::cpu
