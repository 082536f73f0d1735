#include "base/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

#include "ferrule/cancellation.hpp"

namespace ferrule {

void run_in_parallel(std::size_t count, int threads, const std::function<void(std::size_t)>& job) {
    std::atomic<std::size_t> next = 0;
    const auto work = [&] {
        try {
            for (std::size_t index = next++; index < count; index = next++) {
                Cancellation::check();
                job(index);
            }
        } catch (...) {
            next = count;
            throw;
        }
    };
    std::vector<std::future<void>> helpers;
    while (helpers.size() + 1 < std::min<std::size_t>(threads, count)) {
        helpers.push_back(std::async(std::launch::async, work));
    }
    work();
    for (std::future<void>& helper : helpers) helper.get();
}

}  // namespace ferrule
