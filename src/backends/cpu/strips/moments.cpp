#include "backends/cpu/strips/moments.hpp"

#include <algorithm>

namespace ferrule::cpu {
namespace {

/// True for a load without a guard that moves by `stride` elements with each point.
bool is_plain_load(const kernel::Instruction& load, std::int64_t stride) {
    return load.kind == kernel::Instruction::Kind::load && load.guard.always() && load.index.stride(0) == stride &&
           std::ssize(load.index.terms()) == stride;
}

}  // namespace

std::optional<PairMoments::Stream> PairMoments::as_stream(const kernel::Kernel& body, kernel::Id value) {
    const kernel::Instruction& difference = body.code[value];
    if (!difference.is_map(Op::sub, f64)) return std::nullopt;
    const kernel::Instruction& wide = body.code[difference.operand_ids[0]];
    const kernel::Instruction& load = wide.is_map(Op::cast, f64) ? body.code[wide.operand_ids[0]] : wide;
    const kernel::Instruction& shift = body.code[difference.operand_ids[1]];
    if (!is_plain_load(load, 1) || !is_plain_load(shift, 0) || (load.type != f32 && load.type != f64))
        return std::nullopt;
    return Stream{value, load.type, {load.slot, load.index.constant()}, {shift.slot, shift.index.constant()}};
}

std::optional<int> PairMoments::number_of_stream(const kernel::Kernel& body, kernel::Id value) {
    const auto number = static_cast<int>(std::ranges::find(streams_, value, &Stream::value) - streams_.begin());
    if (number < std::ssize(streams_)) return number;
    const std::optional<Stream> stream = as_stream(body, value);
    if (!stream || number == 2) return std::nullopt;
    streams_.push_back(*stream);
    return number;
}

std::optional<PairMoments> PairMoments::match(const kernel::Sweep& sweep) {
    const kernel::Kernel& body = sweep.body;
    if (body.rank() != 1 || body.results.empty() || !body.stores.empty() || !body.live.always()) return std::nullopt;
    PairMoments moments;
    for (std::size_t i = 0; i < body.results.size(); ++i) {
        const kernel::Instruction& term = body.code[body.results[i]];
        const bool is_product = term.is_map(Op::mul, f64);
        const auto a = moments.number_of_stream(body, is_product ? term.operand_ids[0] : body.results[i]);
        const auto b = is_product ? moments.number_of_stream(body, term.operand_ids[1]) : a;
        if (sweep.reductions[i] != Op::add || !a || !b) return std::nullopt;
        moments.places_.push_back(is_product ? 2 + *a + *b : *a);
    }
    moments.loop_ = moment_loop(moments.streams_.front().type, moments.streams_.back().type);
    return moments;
}

void PairMoments::add(std::span<std::byte* const> buffers, std::int64_t first, std::int64_t count, std::byte* totals,
                      std::size_t spacing) const {
    const auto locate = [&](const Stream& stream) {
        return ShiftedVector{buffers[stream.start.slot] + ((stream.start.offset + first) * size_of(stream.type)),
                             reinterpret_cast<const double*>(buffers[stream.shift.slot])[stream.shift.offset]};
    };
    const MomentSums sums = loop_(count, locate(streams_.front()), locate(streams_.back()));
    for (std::size_t i = 0; i < places_.size(); ++i)
        *reinterpret_cast<double*>(totals + (i * spacing)) += sums[places_[i]];
}

}  // namespace ferrule::cpu
