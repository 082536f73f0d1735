#pragma once

#include <memory>
#include <mutex>
#include <vector>

namespace ferrule::runtime {

/// Empties a list at the end of a scope, so that it keeps its capacity but no memory alive.
template <class T>
class Emptier {
public:
    explicit Emptier(std::vector<T>& list) : list_(list) {}
    Emptier(const Emptier&) = delete;
    Emptier& operator=(const Emptier&) = delete;
    ~Emptier() { list_.clear(); }

private:
    std::vector<T>& list_;
};

/// Lends each call a scratch object that an earlier call has used, so that the capacity of its vectors is used again.
/// Any thread may use it.
template <class T>
class Recycler {
public:
    struct GiveBack {
        Recycler* lender;

        void operator()(T* object) const {
            const std::scoped_lock lock(lender->mutex_);
            lender->idle_.emplace_back(object);
        }
    };
    using Loan = std::unique_ptr<T, GiveBack>;

    Loan take() {
        const std::scoped_lock lock(mutex_);
        if (idle_.empty()) {
            // So that giving back cannot fail.
            idle_.reserve(++made_);
            idle_.push_back(std::make_unique<T>());
        }
        Loan loan(idle_.back().release(), {this});
        idle_.pop_back();
        return loan;
    }

private:
    std::mutex mutex_;
    std::vector<std::unique_ptr<T>> idle_;
    std::size_t made_ = 0;
};

}  // namespace ferrule::runtime
