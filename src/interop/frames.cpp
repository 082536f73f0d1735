#include "ferrule/frames.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/shape.hpp"
#include "ferrule/ops.hpp"
#include "ferrule/tensor.hpp"
#include "interop/channels.hpp"
#include "interop/levels.hpp"
#include "ops/graph_access.hpp"

// Conversions are ordinary operators on height x width x channels, which the compiler fuses with their neighbours.
// They add nothing that would change no value, because only a short conversion goes into a convolution's load hook.

namespace ferrule {
namespace {

using detail::GraphAccess;
using interop::alpha_map;
using interop::colour_maps;
using interop::LevelMap;

struct PixelTraits {
    DType dtype;
    /// Those that are stored, and those of them that are not alpha or padding.
    int components;
    int colours;
    bool has_alpha;
    bool is_reversed;

    double full() const { return dtype == u8 ? 255 : 1; }
};

PixelTraits traits_of(PixelFormat pixels) {
    switch (pixels) {
    case PixelFormat::grey8: return {u8, 1, 1, false, false};
    case PixelFormat::rgb8: return {u8, 3, 3, false, false};
    case PixelFormat::bgr8: return {u8, 3, 3, false, true};
    case PixelFormat::rgba8: return {u8, 4, 3, true, false};
    case PixelFormat::bgra8: return {u8, 4, 3, true, true};
    case PixelFormat::r: return {f32, 4, 1, false, false};
    case PixelFormat::rg: return {f32, 4, 2, false, false};
    case PixelFormat::rgba: return {f32, 4, 3, true, false};
    }
    fail("{} is no pixel format", static_cast<int>(pixels));
}

Value channels(const Value& x, std::int64_t first, std::int64_t end) {
    return first == 0 && x.extent(2) == end ? x : slice(x, 2, {first, end});
}

Value for_each_channel(const Value& x, const std::vector<float>& numbers) {
    return x.graph().constant(Tensor::from(numbers));
}

/// `x * scale + offset`, with the maps of the channels.
Value affine(Value x, std::span<const LevelMap> maps) {
    std::vector<float> scales;
    std::vector<float> offsets;
    for (const LevelMap& map : maps) {
        scales.push_back(static_cast<float>(map.scale));
        offsets.push_back(static_cast<float>(map.offset));
    }
    const auto operand = [&](const std::vector<float>& numbers) -> Operand {
        if (std::ranges::count(numbers, numbers[0]) == std::ssize(numbers)) return numbers[0];
        return for_each_channel(x, numbers);
    };
    if (std::ranges::count(scales, 1.0f) < std::ssize(scales)) x = x * operand(scales);
    return std::ranges::count(offsets, 0.0f) < std::ssize(offsets) ? x + operand(offsets) : x;
}

Value scaled(const Value& x, double factor) {
    return factor == 1 ? x : x * factor;
}

Value onto_curve(const Value& x, TransferCurve from, TransferCurve to) {
    if (from == to) return x;
    if (to == TransferCurve::linear) return where(x <= 0.04045, x / 12.92, pow((x + 0.055) / 1.055, 2.4));
    return where(x <= 0.0031308, x * 12.92, (pow(x, 1 / 2.4) * 1.055) - 0.055);
}

/// Turns three colours into one or one into three, or reverses three.
Value recolour(const Value& x, int count, bool from_bgr, bool to_bgr) {
    if (x.extent(2) == 3 && count == 1) {
        const auto colour = [&](int i) { return channels(x, from_bgr ? 2 - i : i, (from_bgr ? 2 - i : i) + 1); };
        return (colour(0) * 0.299) + (colour(1) * 0.587) + (colour(2) * 0.114);
    }
    if (x.extent(2) != count) return broadcast_to(x, {x.extent(0), x.extent(1), count});
    return count == 3 && from_bgr != to_bgr ? flip(x, 2) : x;
}

Value plane_of(const Value& like, double value) {
    return full(like.graph(), f32, {like.extent(0), like.extent(1), 1}, value);
}

int colours_in(const Frame& frame) {
    if (frame.pixels == PixelFormat::rg) return 2;
    return frame.format.channels == ChannelOrder::grey ? 1 : 3;
}

/// The height, width and channels of a batch of one picture.
Extents extents_of(const Extents& shape, ImageLayout layout) {
    const bool planar = layout == ImageLayout::nchw;
    require(shape.size() == 4 && shape[0].number().value_or(1) == 1, "a picture has the shape {}, not {}",
            planar ? "[1, channels, height, width]" : "[1, height, width, channels]", to_string(shape));
    return planar ? Extents{shape[2], shape[3], shape[1]} : Extents{shape[1], shape[2], shape[3]};
}

/// What each component of a pixel is made from.
struct Recipe {
    std::vector<int> picks;
    std::vector<LevelMap> maps;
    /// The components from here on are no channel's: they are 0, and last of all opaque.
    int first_filled = 0;
};

Recipe recipe_for(const Frame& frame, DType dtype, int colours, bool has_alpha) {
    const PixelTraits traits = traits_of(frame.pixels);
    const std::vector<LevelMap> maps = colour_maps(frame.format, dtype, colours);
    const bool reverses = colours == 3 && traits.is_reversed != (frame.format.channels == ChannelOrder::bgr);
    Recipe recipe{.picks = {}, .maps = {}, .first_filled = traits.colours + (has_alpha && traits.has_alpha ? 1 : 0)};
    for (int i = 0; i < traits.components; ++i) {
        const bool is_alpha = i >= traits.colours && i < recipe.first_filled;
        const int colour = std::min(i, colours - 1);
        recipe.picks.push_back(is_alpha ? colours : (reverses ? 2 - colour : colour));
        recipe.maps.push_back((is_alpha ? alpha_map(frame.format, dtype) : maps[recipe.picks.back()]).inverse());
    }
    return recipe;
}

/// The components of pixels, from 0 to 1. With `others`, the graph's other results, it may rebuild the last
/// convolution.
Value to_levels(const Value& x, const Recipe& recipe, const Frame& frame,
                std::optional<std::span<const Value>> others) {
    const PixelTraits traits = traits_of(frame.pixels);
    std::optional<Value> picked;
    if (x.extent(2) == traits.components && recipe.picks == all_axes(traits.components)) picked = x;
    if (!picked && others) picked = interop::pick_channels_at_source(x, recipe.picks, *others);
    const Value straight = affine(picked ? *picked : interop::pick_channels(x, recipe.picks), recipe.maps);
    Value levels = onto_curve(straight, frame.format.transfer, frame.transfer);
    const Value component = arange(x.graph(), traits.components, f32);
    if (recipe.first_filled > traits.colours && frame.transfer != frame.format.transfer) {
        levels = where(component < traits.colours, levels, straight);
    }
    if (recipe.first_filled == traits.components) return levels;
    return where(component < recipe.first_filled, levels, cast(component == 3, f32));
}

Value encode(const Value& picture, const Frame& frame, std::optional<std::span<const Value>> others) {
    const PixelTraits traits = traits_of(frame.pixels);
    const Extents extents = extents_of(picture.shape(), frame.format.layout);
    const std::int64_t given = extents[2].number().value_or(0);
    const bool is_pair = frame.pixels == PixelFormat::rg;
    require(is_pair ? given == 2 : given >= 1 && given <= 4, "a picture of {} channels does not fit the frame",
            to_string(extents[2]));
    const int colours = is_pair ? 2 : (given < 3 ? 1 : 3);
    Value x = cast(
        reshape(frame.format.layout == ImageLayout::nchw ? permute(picture, {0, 2, 3, 1}) : picture, extents), f32);
    if (colours > traits.colours) {
        const Frame colour{PixelFormat::rgb8, frame.transfer, frame.format};
        x = recolour(to_levels(x, recipe_for(colour, picture.dtype(), 3, false), colour, std::nullopt), 1, false,
                     false);
        const Frame grey{frame.pixels};
        x = to_levels(x, recipe_for(grey, f32, 1, false), grey, std::nullopt);
    } else {
        x = to_levels(x, recipe_for(frame, picture.dtype(), colours, given > colours), frame, others);
    }
    // The cast drops the fraction, saturates, and makes NaN 0.
    return traits.dtype == u8 ? cast((x * 255) + 0.5, u8) : x;
}

Value add_frames(Graph& graph, const Port& port, const std::vector<Frame>& frames) {
    require(!frames.empty(), "it has no frame");
    const ImageLayout layout = frames[0].format.layout;
    const Extents extents = extents_of(port.shape, layout);
    std::vector<Value> parts;
    for (Frame frame : frames) {
        require(frame.format.layout == layout, "its frames differ in layout");
        require(frames.size() == 1 || !frame.name.empty(), "each of several frames needs a name");
        frame.format.dtype = port.dtype;
        const PixelTraits traits = traits_of(frame.pixels);
        const std::string name = frame.name.empty() ? port.name : frame.name;
        parts.push_back(
            decode_frame(graph.input(name, traits.dtype, {extents[0], extents[1], traits.components}), frame));
    }
    const int axis = layout == ImageLayout::nchw ? 1 : 3;
    const Value picture = parts.size() == 1 ? parts[0] : concat(parts, axis);
    require(!extents[2].number() || picture.extent(axis) == extents[2], "it has {} channels, but its frames give {}",
            to_string(extents[2]), to_string(picture.extent(axis)));
    return picture;
}

}  // namespace

Value decode_frame(const Value& pixels, const Frame& frame) {
    const PixelTraits traits = traits_of(frame.pixels);
    const ImageFormat& format = frame.format;
    require(pixels.dtype() == traits.dtype && pixels.rank() == 3 && pixels.extent(2) == traits.components,
            "the frame must be {} [height, width, {}], not {} {}", to_string(traits.dtype), traits.components,
            to_string(pixels.dtype()), to_string(pixels.shape()));
    const int count = colours_in(frame);
    std::vector<LevelMap> maps = colour_maps(format, format.dtype, count);
    Value x = recolour(cast(channels(pixels, 0, traits.colours), f32), count, traits.is_reversed,
                       format.channels == ChannelOrder::bgr);
    if (frame.transfer == format.transfer) {
        for (LevelMap& map : maps) map.scale /= traits.full();
    } else {
        x = onto_curve(scaled(x, 1 / traits.full()), frame.transfer, format.transfer);
    }
    x = affine(x, maps);
    if (format.alpha) {
        const LevelMap map = alpha_map(format, format.dtype);
        const Value alpha = traits.has_alpha ? cast(channels(pixels, 3, 4), f32) : plane_of(x, traits.full());
        x = concat({x, affine(alpha, {{{map.scale / traits.full(), map.offset}}})}, 2);
    }
    x = expand_dims(cast(is_float(format.dtype) ? x : floor(x + 0.5), format.dtype), {0});
    return format.layout == ImageLayout::nchw ? permute(x, {0, 3, 1, 2}) : x;
}

Value encode_frame(const Value& picture, const Frame& frame) {
    return encode(picture, frame, std::nullopt);
}

Graph with_frames(const Graph& model, const std::map<std::string, std::vector<Frame>>& frames) {
    for (const auto& entry : frames) {
        const auto has = [&](const std::vector<Port>& ports) {
            return std::ranges::count(ports, entry.first, &Port::name) > 0;
        };
        require(has(model.inputs()) || has(model.outputs()), "the model has no input or output '{}'", entry.first);
    }
    const detail::GraphState& source = *GraphAccess::state(model);
    const Graph callee = GraphAccess::graph(std::make_shared<detail::GraphState>(detail::GraphState{source.graph, {}}));
    Graph graph;
    std::vector<detail::StateDeclaration> states = source.states;
    std::vector<Value> arguments;
    for (const Port& port : callee.inputs()) {
        for (std::size_t i = 0; i < states.size(); ++i) {
            if (source.states[i].input == arguments.size()) states[i].input = graph.inputs().size();
        }
        try {
            arguments.push_back(frames.contains(port.name) ? add_frames(graph, port, frames.at(port.name))
                                                           : graph.input(port.name, port.dtype, port.shape));
        } catch (const Error&) {
            rethrow_with_context(fmt::format("input '{}'", port.name));
        }
    }
    const std::vector<Value> results = call(callee, arguments);
    const std::vector<Port> outputs = callee.outputs();
    for (std::size_t i = 0; i < outputs.size(); ++i) {
        const auto entry = frames.find(outputs[i].name);
        if (entry == frames.end()) {
            graph.output(outputs[i].name, results[i]);
            continue;
        }
        try {
            require(entry->second.size() == 1, "it takes one frame, not {}", entry->second.size());
            const Frame& frame = entry->second[0];
            std::vector<Value> others = results;
            others.erase(others.begin() + static_cast<std::ptrdiff_t>(i));
            graph.output(frame.name.empty() ? entry->first : frame.name, encode(results[i], frame, others));
        } catch (const Error&) {
            rethrow_with_context(fmt::format("output '{}'", entry->first));
        }
    }
    GraphAccess::state(graph)->states = std::move(states);
    return graph;
}

}  // namespace ferrule
