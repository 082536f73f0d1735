#pragma once

#include <string>
#include <string_view>

namespace ferrule::cli {

/// The end of a command's help.
std::string examples_of(std::string_view command);

/// The end of the general help: the first example of each command.
std::string first_examples();

}  // namespace ferrule::cli
