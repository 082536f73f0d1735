#pragma once

#include "runtime/programs.hpp"

namespace ferrule::test {

/// Bytes uploaded and downloaded.
using Traffic = std::pair<std::uint64_t, std::uint64_t>;

class TrafficTest : public DeviceTest {
protected:
    /// Since the last call.
    Traffic traffic() {
        const Statistics now = device().statistics();
        const Statistics then = std::exchange(seen_, now);
        return {now.bytes_uploaded - then.bytes_uploaded, now.bytes_downloaded - then.bytes_downloaded};
    }
    /// Bytes that move only if the device has memory of its own: the CPU works on what Ferrule allocated.
    static std::uint64_t apart(std::uint64_t bytes) { return GetParam().id == "cpu" ? 0 : bytes; }

    const Program& doubling() {
        if (!program_) program_ = doubler(device());
        return *program_;
    }
    Tensor twice(const Tensor& tensor) { return doubling()(tensor)[0]; }

private:
    Statistics seen_;
    std::optional<Program> program_;
};

}  // namespace ferrule::test
