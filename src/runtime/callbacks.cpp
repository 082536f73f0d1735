#include "runtime/callbacks.hpp"

#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <utility>

namespace ferrule::runtime {

struct Callbacks::Queue {
    explicit Queue(device::Timeline& events) : timeline(&events) {}

    void serve() {
        std::unique_lock lock(mutex);
        while (true) {
            changed.wait(lock, [&] { return closing || !waiting.empty(); });
            if (waiting.empty()) return;
            auto next = std::move(waiting.front());
            waiting.pop_front();
            lock.unlock();
            const std::exception_ptr thrown = call(next.first, std::exchange(next.second, nullptr));
            lock.lock();
            if (!failure) failure = thrown;
            --unfinished;
            changed.notify_all();
        }
    }

    std::exception_ptr call(device::Ticket ticket, const std::function<void()>& callback) const {
        std::exception_ptr thrown;
        try {
            if (timeline != nullptr) timeline->wait(ticket, device::forever);
        } catch (...) {
            thrown = std::current_exception();
        }
        try {
            callback();
        } catch (...) {
            thrown = std::current_exception();
        }
        return thrown;
    }

    /// Null once the device has ended its work and closed. Only the thread itself changes it.
    device::Timeline* timeline;
    std::mutex mutex;
    std::condition_variable changed;
    std::deque<std::pair<device::Ticket, std::function<void()>>> waiting;
    std::size_t unfinished = 0;
    std::exception_ptr failure;
    bool closing = false;
};

Callbacks::Callbacks(device::Timeline& timeline) : queue_(std::make_shared<Queue>(timeline)) {}

Callbacks::~Callbacks() {
    if (!thread_.joinable()) return;
    {
        const std::scoped_lock lock(queue_->mutex);
        queue_->closing = true;
    }
    queue_->changed.notify_all();
    if (thread_.get_id() == std::this_thread::get_id()) {
        queue_->timeline = nullptr;
        thread_.detach();
    } else {
        thread_.join();
    }
}

void Callbacks::add(device::Ticket ticket, std::function<void()> callback) {
    const std::scoped_lock lock(queue_->mutex);
    if (!thread_.joinable()) thread_ = std::thread(&Queue::serve, queue_);
    queue_->waiting.emplace_back(ticket, std::move(callback));
    ++queue_->unfinished;
    queue_->changed.notify_all();
}

void Callbacks::drain() {
    std::unique_lock lock(queue_->mutex);
    if (thread_.get_id() == std::this_thread::get_id()) return;
    queue_->changed.wait(lock, [&] { return queue_->unfinished == 0; });
    if (queue_->failure) std::rethrow_exception(std::exchange(queue_->failure, nullptr));
}

}  // namespace ferrule::runtime
