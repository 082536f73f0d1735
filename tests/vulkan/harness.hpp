#pragma once

#include <cstdlib>
#include <optional>
#include <string>

#include <gtest/gtest.h>

#include "base/system.hpp"
#include "ferrule/ferrule.hpp"
#include "runtime/device_state.hpp"

namespace ferrule::test {

/// Skips its tests where there is no Vulkan device.
class Vulkan : public testing::Test {
protected:
    static constexpr const char* variable = "FERRULE_VULKAN_TEST";

    void SetUp() override {
        try {
            open();
        } catch (const DeviceError& error) {
            GTEST_SKIP() << error.what();
        }
    }

    void TearDown() override { setenv(variable, outer_.c_str(), 1); }

    /// Opens the device again, with more words of FERRULE_VULKAN_TEST.
    void open(const std::string& switches = {}, const DeviceOptions& options = {.cache_folder = std::nullopt}) {
        setenv(variable, (outer_ + " " + switches).c_str(), 1);
        device_ = Device::open("vulkan", options);
    }

    const Device& device() const { return device_.value(); }
    device::Backend& backend() const { return runtime::DeviceState::of(device())->backend(); }

private:
    std::string outer_ = environment_variable(variable).value_or("");
    std::optional<Device> device_;
};

}  // namespace ferrule::test
