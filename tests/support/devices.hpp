#pragma once

#include <algorithm>
#include <optional>

#include <gtest/gtest.h>

#include "ferrule/device.hpp"

namespace ferrule {

inline void PrintTo(const DeviceInfo& info, std::ostream* out) {
    *out << info.id;
}

namespace test {

inline const std::vector<DeviceInfo>& listed_devices() {
    static const std::vector<DeviceInfo> devices = Device::list();
    return devices;
}

/// Opens a device that neither reads nor writes the user's cache.
inline Device open_uncached(std::string_view id) {
    return Device::open(id, {.cache_folder = std::nullopt});
}

/// A fixture that opens each device afresh, and reports one that is not usable as skipped.
class DeviceTest : public testing::TestWithParam<DeviceInfo> {
public:
    static std::string name_of(const testing::TestParamInfo<DeviceInfo>& device) {
        std::string name = device.param.id;
        std::ranges::replace(name, ':', '_');
        return name;
    }

protected:
    void SetUp() override {
        if (!GetParam().usable) GTEST_SKIP() << GetParam().detail;
    }

    const Device& device() {
        if (!device_) device_ = open_uncached(GetParam().id);
        return *device_;
    }

private:
    std::optional<Device> device_;
};

}  // namespace test
}  // namespace ferrule

#define ON_EVERY_DEVICE(Suite)                                                                   \
    INSTANTIATE_TEST_SUITE_P(Devices, Suite, testing::ValuesIn(ferrule::test::listed_devices()), \
                             ferrule::test::DeviceTest::name_of)
