#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "ferrule/extent.hpp"

namespace ferrule::ir {

/// The position of an operation on a tape, and so the name of its result.
using Register = int;

/// Any number of extents as one straight-line program, which runs without allocating. The first registers are the
/// names.
class ExtentTape {
public:
    enum class Kind : std::uint8_t { name, number, add, multiply, quotient, min, max, broadcast };

    struct Operation {
        Kind kind = Kind::number;
        /// A number itself, and else the registers of the operands.
        std::int64_t left = 0;
        std::int64_t right = 0;

        /// Sums and products saturate, and a division by 0 gives the least number, so that no bound lets them pass.
        std::int64_t apply(std::int64_t a, std::int64_t b) const;
    };

    explicit ExtentTape(std::vector<std::string> names);

    const std::vector<std::string>& names() const { return names_; }
    const std::vector<Operation>& operations() const { return operations_; }

    /// Throws InvalidArgument if the extent holds a name that the tape lacks.
    Register add(const Extent& extent);
    /// Fills all of `registers` from the names' values at its start.
    void run(std::span<std::int64_t> registers) const;

private:
    Register add(Kind kind, std::int64_t left, std::int64_t right = 0);
    Register find(const std::string& name) const;

    std::vector<std::string> names_;
    std::vector<Operation> operations_;
    std::map<std::tuple<Kind, std::int64_t, std::int64_t>, Register> by_operation_;
    std::unordered_map<std::uint64_t, Register> by_hash_;
};

/// A condition on two registers: that they are equal, or that the left is at least the right.
struct ExtentRule {
    Register left = 0;
    Register right = 0;
    bool equal = false;
    /// What is wrong with a call in which it fails.
    std::string reason;

    bool holds(std::int64_t a, std::int64_t b) const { return equal ? a == b : a >= b; }
};

}  // namespace ferrule::ir
