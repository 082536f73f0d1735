#include "ports.hpp"

#include <algorithm>
#include <filesystem>

#include "text.hpp"

namespace ferrule::cli {
namespace {

std::string quoted_names(const std::vector<Port>& ports) {
    std::vector<std::string> names;
    names.reserve(ports.size());
    for (const Port& port : ports) names.push_back("'" + port.name + "'");
    return names.empty() ? "none" : comma_separated(names);
}

/// The port whose name, and "=", lead the argument. Names may hold "=" themselves, so the longest wins.
std::optional<std::size_t> named_port(const std::string& argument, const std::vector<Port>& ports) {
    std::optional<std::size_t> found;
    for (std::size_t i = 0; i < ports.size(); ++i) {
        if (argument.starts_with(ports[i].name + "=") && (!found || ports[i].name.size() > ports[*found].name.size())) {
            found = i;
        }
    }
    return found;
}

/// Tells "runs/rate=1/x.npy" from a mistyped NAME=FILE.
bool is_plain_value(const std::string& argument) {
    std::error_code ignored;
    return argument.find('=') >= argument.find('/') || std::filesystem::exists(argument, ignored);
}

}  // namespace

std::vector<std::optional<std::string>> assign(const std::vector<std::string>& arguments,
                                               const std::vector<Port>& ports, std::string_view role) {
    std::vector<std::optional<std::string>> values(ports.size());
    std::vector<std::string> unnamed;
    for (const std::string& argument : arguments) {
        if (const auto port = named_port(argument, ports)) {
            if (values[*port]) fail("{} '{}' is given twice", role, ports[*port].name);
            values[*port] = argument.substr(ports[*port].name.size() + 1);
        } else if (is_plain_value(argument)) {
            unnamed.push_back(argument);
        } else {
            fail("the model has no {} '{}'; it has {}", role, argument.substr(0, argument.find('=')),
                 quoted_names(ports));
        }
    }
    for (const std::string& argument : unnamed) {
        const auto free = std::ranges::find_if(values, [](const auto& value) { return !value; });
        if (free == values.end()) fail("no {} is left for '{}'; the model has {}", role, argument, quoted_names(ports));
        *free = argument;
    }
    return values;
}

std::optional<Shape> fixed_shape(const Port& port) {
    Shape shape;
    for (const Extent& extent : port.shape) {
        const auto number = extent.number();
        if (!number) return std::nullopt;
        shape.push_back(*number);
    }
    return shape;
}

bool fits(const Shape& shape, const Port& port) {
    return std::ranges::equal(shape, port.shape, [](std::int64_t given, const Extent& wanted) {
        return wanted.number().value_or(given) == given;
    });
}

}  // namespace ferrule::cli
