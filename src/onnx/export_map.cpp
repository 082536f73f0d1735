#include <algorithm>
#include <cctype>
#include <numbers>

#include "base/dtype.hpp"
#include "base/error.hpp"
#include "onnx/export.hpp"

namespace ferrule::onnx {
namespace {

/// ONNX broadcasts by itself, so an operand need not be expanded while another still has the whole shape.
Names unexpanded(const Exported& e) {
    const auto is_expanded = [&](ir::ValueId value) { return e.graph.producer(value).is<ir::Broadcast>(); };
    const std::vector<ir::ValueId>& operands = e.node.operands;
    const bool keeps_first = std::ranges::all_of(operands, is_expanded);
    Names names;
    for (const ir::ValueId operand : operands) {
        const bool drops = is_expanded(operand) && !(keeps_first && names.empty());
        names.push_back(e.names[drops ? e.graph.producer(operand).operands[0] : operand]);
    }
    return names;
}

Name write_on_booleans(GraphWriter& w, Op op, const Names& in) {
    const auto negated = [&](const Name& x) { return w.node("Not", {x}); };
    switch (op) {
    case Op::bit_not: return negated(in[0]);
    case Op::bit_and: return w.node("And", in);
    case Op::bit_or: return w.node("Or", in);
    case Op::bit_xor: return w.node("Xor", in);
    case Op::equal: return w.node("Equal", in);
    case Op::less: return w.node("And", {negated(in[0]), in[1]});
    case Op::less_equal: return w.node("Or", {negated(in[0]), in[1]});
    case Op::select: return w.node("Or", {w.node("And", {in[0], in[1]}), w.node("And", {negated(in[0]), in[2]})});
    default: fail<Unsupported>("ONNX has no {} of booleans", to_string(op));
    }
}

/// `log(u) * x / (u - 1)` makes up for the rounding of `u = 1 + x`.
Name write_log1p(GraphWriter& w, const Name& x, DType dtype) {
    const Name one = w.number(1, dtype);
    const Name u = w.node("Add", {x, one});
    const Name plain = w.node("Log", {u});
    const Name corrected = w.node("Mul", {plain, w.node("Div", {x, w.node("Sub", {u, one})})});
    return w.node("Where",
                  {w.node("Equal", {u, one}), x, w.node("Where", {w.node("Less", {x, one}), corrected, plain})});
}

Name write_atan2(GraphWriter& w, const Name& y, const Name& x, DType dtype) {
    // Only its inverse tells -0 from 0.
    const auto is_negative = [&](const Name& v) {
        return w.node("Less", {w.node("Add", {v, w.node("Reciprocal", {v})}), w.number(0, dtype)});
    };
    // Two zeros or two infinities have no quotient.
    const Name ratio =
        w.node("Where", {w.node("Equal", {w.node("Abs", {y}), w.node("Abs", {x})}),
                         w.node("Mul", {w.node("Sign", {y}), w.node("Sign", {x})}), w.node("Div", {y, x})});
    const Name angle = w.node("Atan", {ratio});
    const Name turn =
        w.node("Where", {is_negative(y), w.number(-std::numbers::pi, dtype), w.number(std::numbers::pi, dtype)});
    return w.node("Where", {is_negative(x), w.node("Add", {angle, turn}), angle});
}

}  // namespace

Name write(const ir::Map& map, const Exported& e) {
    GraphWriter& w = e.w;
    const Names in = unexpanded(e);
    const DType dtype = e.type(in.size() - 1).dtype;
    if (dtype == boolean) return write_on_booleans(w, map.op, in);
    switch (map.op) {
    case Op::to_bits:
    case Op::from_bits: fail<Unsupported>("opset {} cannot reinterpret bits", written_opset);
    case Op::expm1: {
        const Name half = w.node("Tanh", {w.node("Mul", {in[0], w.number(0.5, dtype)})});
        return w.node("Mul", {half, w.node("Add", {w.node("Exp", in), w.number(1, dtype)})});
    }
    case Op::log1p: return write_log1p(w, in[0], dtype);
    case Op::atan2: return write_atan2(w, in[0], in[1], dtype);
    case Op::rem: return w.node("Mod", in, {{"fmod", std::int64_t{1}}});
    case Op::bit_not: return w.node("BitwiseNot", in);
    case Op::bit_and: return w.node("BitwiseAnd", in);
    case Op::bit_or: return w.node("BitwiseOr", in);
    case Op::bit_xor: return w.node("BitwiseXor", in);
    case Op::shift_left:
    case Op::shift_right:
        require<Unsupported>(is_unsigned(dtype), "ONNX shifts only integers without a sign");
        return w.node("BitShift", in, {{"direction", std::string(map.op == Op::shift_left ? "LEFT" : "RIGHT")}});
    case Op::less_equal: return w.node("LessOrEqual", in);
    case Op::select: return w.node("Where", in);
    default: break;
    }
    // The others have the same name in both.
    std::string name(to_string(map.op));
    name[0] = static_cast<char>(std::toupper(name[0]));
    return w.node(name, in);
}

}  // namespace ferrule::onnx
