#include <array>
#include <new>

#include "capi/boundary.hpp"
#include "ferrule/cancellation.hpp"

namespace ferrule::capi {
namespace {

// Not a std::string: a thread's destructors would keep the library loaded for as long as the thread lives.
thread_local std::array<char, 4096> last_error{};

ferrule_status keep_message(std::string_view message, ferrule_status status) {
    std::size_t length = std::min(message.size(), last_error.size() - 1);
    const auto continues_letter = [](char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U; };
    while (length > 0 && length < message.size() && continues_letter(message[length])) --length;
    last_error[message.copy(last_error.data(), length)] = '\0';
    return status;
}

}  // namespace

ferrule_status report_failure() noexcept try { throw; } catch (const InvalidArgument& error) {
    return keep_message(error.what(), FERRULE_ERROR_INVALID_ARGUMENT);
} catch (const FileError& error) {
    return keep_message(error.what(), FERRULE_ERROR_FILE);
} catch (const OverBudget& error) {
    return keep_message(error.what(), FERRULE_ERROR_OVER_BUDGET);
} catch (const Unsupported& error) {
    return keep_message(error.what(), FERRULE_ERROR_UNSUPPORTED);
} catch (const OutOfMemory& error) {
    return keep_message(error.what(), FERRULE_ERROR_OUT_OF_MEMORY);
} catch (const DeviceError& error) {
    return keep_message(error.what(), FERRULE_ERROR_DEVICE);
} catch (const Cancelled& error) {
    return keep_message(error.what(), FERRULE_ERROR_CANCELLED);
} catch (const std::bad_alloc&) {
    return keep_message("the host is out of memory", FERRULE_ERROR_OUT_OF_MEMORY);
} catch (const std::exception& error) {
    return keep_message(error.what(), FERRULE_ERROR_OTHER);
} catch (...) {
    return keep_message("a callback threw an exception", FERRULE_ERROR_OTHER);
}

}  // namespace ferrule::capi

const char* ferrule_last_error() {
    return ferrule::capi::last_error.data();
}
