#pragma once

#include <string>

#include <gmock/gmock.h>

#include "ferrule/error.hpp"

/// Expects a statement to throw `Type`, with `text` in its message.
#define EXPECT_ERROR(Type, text, ...) \
    EXPECT_THAT([&] { static_cast<void>(__VA_ARGS__); }, testing::ThrowsMessage<Type>(testing::HasSubstr(text)))
