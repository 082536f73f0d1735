#include "device/step.hpp"

#include <algorithm>

namespace ferrule::device {
namespace {

bool conflict(const Range& a, const Range& b) {
    return (a.written || b.written) && a.binding == b.binding &&
           std::max(a.offset, b.offset) < std::min(a.offset + a.bytes, b.offset + b.bytes);
}

template <class Test>
bool any_range(const Step& step, Test test) {
    return test(step.workspace) || std::ranges::any_of(step.arguments, test);
}

}  // namespace

bool conflict(const Step& a, const Step& b) {
    return any_range(a, [&](const Range& x) { return any_range(b, [&](const Range& y) { return conflict(x, y); }); });
}

}  // namespace ferrule::device
