#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

#include "ferrule/export.hpp"

namespace ferrule {

/// The base of Ferrule's exceptions. The message names the file, node or input at fault. Beside these, a call passes on
/// what the application's own functions throw, and the standard library's `bad_alloc` and `system_error`.
class FERRULE_API Error : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// A shape, type, option or order of calls that cannot be right.
class FERRULE_API InvalidArgument : public Error {
public:
    using Error::Error;
};

/// A file that is missing, cut off, malformed or cannot be written.
class FERRULE_API FileError : public Error {
public:
    using Error::Error;
};

/// A valid request that Ferrule, or the chosen device, cannot carry out.
class FERRULE_API Unsupported : public Error {
public:
    using Error::Error;
};

/// No plan fits `CompileOptions::memory_budget`.
class FERRULE_API OverBudget : public Unsupported {
public:
    OverBudget(const std::string& message, std::uint64_t smallest_budget)
        : Unsupported(message), smallest_budget_(smallest_budget) {}

    /// The fewest bytes with which a plan would have fitted.
    std::uint64_t smallest_budget() const { return smallest_budget_; }

private:
    std::uint64_t smallest_budget_;
};

/// A device that is absent, or a driver or vendor library that failed.
class FERRULE_API DeviceError : public Error {
public:
    using Error::Error;
};

/// A device has too little free memory, or the host has for a tensor. The device stays usable.
class FERRULE_API OutOfMemory : public DeviceError {
public:
    using DeviceError::DeviceError;
};

}  // namespace ferrule
