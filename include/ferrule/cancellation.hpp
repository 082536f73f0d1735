#pragma once

#include <atomic>

#include "ferrule/error.hpp"

namespace ferrule {

/// A call that was ended through a `Cancellation`. Whatever it was given stays usable.
class FERRULE_API Cancelled : public Error {
public:
    Cancelled() : Error("cancelled") {}
    using Error::Error;
};

/// While it lives, the long calls that this thread makes throw Cancelled soon after `wanted` becomes true: loading,
/// compiling, loops that the host runs, and `fit` of every kind. Work that a device has been given runs to its end.
/// Any thread may set the flag, and so may a signal handler. One scope inside another takes its place.
class FERRULE_API Cancellation {
public:
    [[nodiscard]] explicit Cancellation(const std::atomic<bool>& wanted);
    explicit Cancellation(std::atomic<bool>&&) = delete;
    Cancellation(const Cancellation&) = delete;
    Cancellation& operator=(const Cancellation&) = delete;
    ~Cancellation();

    /// The flag that this thread's calls watch. Without a scope it is one that is never set.
    static const std::atomic<bool>& flag();
    /// Throws Cancelled if that flag is set.
    static void check();

private:
    const std::atomic<bool>* outer_;
};

}  // namespace ferrule
