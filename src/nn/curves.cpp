#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.hpp"
#include "base/file.hpp"
#include "ferrule/nn/trainer.hpp"

namespace ferrule::nn {
namespace {

struct Curve {
    const char* name;
    const char* colour;
    /// Epochs from 1, and their values.
    std::vector<std::pair<double, double>> points{};
};

using Curves = std::array<Curve, 2>;

constexpr double panel_width = 440;
constexpr double panel_height = 320;
constexpr double margin = 56;

template <class Pick>
Curves curves_of(const std::vector<Epoch>& history, Pick pick) {
    Curves curves{{{"training", "#0072b2"}, {"validation", "#d55e00"}}};
    for (std::size_t i = 0; i < history.size(); ++i) {
        const std::array metrics{std::optional(history[i].training), history[i].validation};
        for (std::size_t kind = 0; kind < curves.size(); ++kind) {
            const std::optional<Metrics>& entry = metrics.at(kind);
            const std::optional<double> value = entry ? pick(*entry) : std::nullopt;
            if (value && std::isfinite(*value)) curves.at(kind).points.emplace_back(i + 1, *value);
        }
    }
    return curves;
}

std::string label(double x, double y, std::string_view anchor, std::string_view text,
                  std::string_view colour = "black") {
    return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}" fill="{}">{}</text>)", x, y, anchor, colour,
                       text);
}

std::string draw_panel(std::string_view title, const Curves& curves, std::size_t epochs) {
    double low = curves[0].points.at(0).second;
    double high = low;
    for (const Curve& curve : curves) {
        for (const auto& point : curve.points) std::tie(low, high) = std::minmax({low, high, point.second});
    }
    if (high == low) high += 1;
    const auto x = [&](double epoch) {
        return margin + ((epoch - 1) / std::max(static_cast<double>(epochs) - 1, 1.0) * (panel_width - (2 * margin)));
    };
    const auto y = [&](double value) {
        return margin + ((high - value) / (high - low) * (panel_height - (2 * margin)));
    };

    std::string svg =
        label(margin, margin / 2, "start", title) + label(panel_width / 2, panel_height - 12, "middle", "epoch");
    for (int tick = 0; tick <= 4; ++tick) {
        const double value = low + ((high - low) * tick / 4);
        const double epoch = std::round(1 + (static_cast<double>(epochs - 1) * tick / 4));
        svg += fmt::format(R"(<path d="M{} {:.1f}H{}" stroke="#ddd"/>)", margin, y(value), panel_width - margin);
        svg += label(margin - 6, y(value) + 4, "end", fmt::format("{:.3g}", value));
        svg += label(x(epoch), panel_height - margin + 18, "middle", fmt::format("{}", epoch));
    }
    double legend = panel_width - margin - 80;
    for (const Curve& curve : curves) {
        if (curve.points.empty()) continue;
        std::string points;
        for (const auto& [epoch, value] : curve.points) {
            points += fmt::format("{:.1f},{:.1f} ", x(epoch), y(value));
            svg +=
                fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="2.5" fill="{}"/>)", x(epoch), y(value), curve.colour);
        }
        svg += fmt::format(R"(<polyline points="{}" fill="none" stroke="{}" stroke-width="2"/>)", points, curve.colour);
        svg += label(std::exchange(legend, legend + 80), margin / 2, "end", curve.name, curve.colour);
    }
    return svg;
}

}  // namespace

void save_curves(const std::filesystem::path& path, const std::vector<Epoch>& history) {
    const Curves losses = curves_of(history, [](const Metrics& metrics) { return std::optional(metrics.loss); });
    require(!losses[0].points.empty(), "there is no epoch with a finite loss to draw");
    const Curves accuracies = curves_of(history, [](const Metrics& metrics) { return metrics.accuracy; });
    std::string panels = draw_panel("loss", losses, history.size());
    const bool has_accuracy = !accuracies[0].points.empty();
    if (has_accuracy) {
        panels += fmt::format(R"svg(<g transform="translate({})">{}</g>)svg", panel_width,
                              draw_panel("accuracy", accuracies, history.size()));
    }
    const std::string svg =
        fmt::format(R"(<svg xmlns="http://www.w3.org/2000/svg" width="{}" height="{}" font-family="sans-serif" )"
                    R"(font-size="12"><rect width="100%" height="100%" fill="white"/>{}</svg>)",
                    panel_width * (has_accuracy ? 2 : 1), panel_height, panels) +
        '\n';
    replace_file(path, std::as_bytes(std::span(svg)));
}

}  // namespace ferrule::nn
