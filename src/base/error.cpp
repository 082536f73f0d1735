#include "base/error.hpp"

#include "ferrule/cancellation.hpp"

namespace ferrule {

void rethrow_with_context(std::string_view context) {
    try {
        throw;
    } catch (const InvalidArgument& error) {
        fail<InvalidArgument>("{}: {}", context, error.what());
    } catch (const FileError& error) {
        fail<FileError>("{}: {}", context, error.what());
    } catch (const Cancelled&) {
        throw;
    } catch (const OverBudget& error) {
        throw OverBudget(fmt::format("{}: {}", context, error.what()), error.smallest_budget());
    } catch (const Unsupported& error) {
        fail<Unsupported>("{}: {}", context, error.what());
    } catch (const OutOfMemory& error) {
        fail<OutOfMemory>("{}: {}", context, error.what());
    } catch (const DeviceError& error) {
        fail<DeviceError>("{}: {}", context, error.what());
    } catch (const Error& error) {
        fail<Error>("{}: {}", context, error.what());
    }
}

}  // namespace ferrule
