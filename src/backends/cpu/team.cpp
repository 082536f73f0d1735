#include "backends/cpu/team.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

#include <hwy/cache_control.h>

#include "backends/cpu/openmp.hpp"
#include "base/math.hpp"

namespace ferrule::cpu {
namespace {

using Clock = std::chrono::steady_clock;

/// Spins for about as long as a large task takes. After that, the thread that it waits for may need this core.
template <class Condition>
void wait_until(Condition holds) {
    const Clock::time_point patience = Clock::now() + std::chrono::microseconds(300);
    while (!holds()) {
        if (Clock::now() < patience) {
            hwy::Pause();
        } else {
            std::this_thread::yield();
        }
    }
}

}  // namespace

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

bool Team::gather(const std::function<void()>& lead) {
    const std::uint64_t before = phase_;
    dismissed_ = false;
#pragma omp parallel num_threads(shares_.size())
    if (const int thread = omp_get_thread_num(); thread == 0) {
        lead();
        dismissed_ = true;
    } else {
        stand_by(thread);
    }
    return phase_ != before;
}

void Team::run(std::int64_t tasks, const void* job, Call call) {
    tasks = std::max<std::int64_t>(std::min(tasks, end_task_) - first_task_, 0);
    const std::int64_t count = std::min(tasks, std::ssize(shares_));
    for (std::int64_t i = 0; i < count; ++i) {
        shares_[i].next.store(first_task_ + (tasks * i / count), std::memory_order_relaxed);
        shares_[i].end = first_task_ + (tasks * (i + 1) / count);
    }
    job_ = job;
    call_ = call;
    share_count_ = count;
    if (count <= 1) return work(0);
    ++phase_;
    work(0);
    ++phase_;
    wait_until([this] { return helpers_ == 0; });
}

void Team::stand_by(std::size_t thread) {
    for (std::uint64_t done = 0;;) {
        std::uint64_t phase = 0;
        wait_until([&] {
            phase = phase_;
            return (phase % 2 == 1 && phase != done) || dismissed_;
        });
        if (dismissed_) return;
        // Either the leader sees this count and waits, or this thread sees that the job has closed.
        ++helpers_;
        if (phase_ == phase) work(thread);
        --helpers_;
        done = phase;
    }
}

void Team::work(std::size_t thread) {
    if (thread >= share_count_) return;
    Worker worker({shares_.data(), share_count_}, thread, scratch_.get() + (thread * scratch_bytes_));
    call_(job_, worker);
}

}  // namespace ferrule::cpu
