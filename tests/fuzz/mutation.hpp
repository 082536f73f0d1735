#pragma once

#include <random>
#include <string>
#include <string_view>

namespace ferrule::test {

using Random = std::mt19937_64;

/// Changes, inserts, removes or repeats a few bytes, or cuts the rest off.
std::string mutate_bytes(std::string bytes, Random& random);

/// Changes one field, at any depth, of a protobuf message, which stays well formed and so gets past the parser. The
/// change may be a field that `donor` has in the same place.
std::string mutate_message(std::string_view message, std::string_view donor, Random& random);

}  // namespace ferrule::test
