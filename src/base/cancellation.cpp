#include "ferrule/cancellation.hpp"

#include <utility>

namespace ferrule {
namespace {

constinit const std::atomic<bool> never_wanted{false};
thread_local const std::atomic<bool>* watched_flag = &never_wanted;  // NOLINT(*-non-const-global-variables)

}  // namespace

Cancellation::Cancellation(const std::atomic<bool>& wanted) : outer_(std::exchange(watched_flag, &wanted)) {}

Cancellation::~Cancellation() {
    watched_flag = outer_;
}

const std::atomic<bool>& Cancellation::flag() {
    return *watched_flag;
}

void Cancellation::check() {
    if (*watched_flag) throw Cancelled();
}

}  // namespace ferrule
