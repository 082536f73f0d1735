#pragma once

#include <stdexcept>

#include "ferrule/export.hpp"

namespace ferrule {

/// The base of everything Ferrule throws. The message names the file, node or input at fault.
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

/// A device that is absent, or a driver or vendor library that failed.
class FERRULE_API DeviceError : public Error {
public:
    using Error::Error;
};

/// A device has too little free memory. It stays usable.
class FERRULE_API OutOfMemory : public DeviceError {
public:
    using DeviceError::DeviceError;
};

}  // namespace ferrule
