#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/math.hpp"
#include "io/cells.hpp"
#include "linalg/design.hpp"

namespace ferrule {
namespace {

using Numbers = std::vector<double>;

constexpr std::int64_t most_points = 2000;
constexpr int curve_segments = 200;
constexpr int plot_width = 720;
constexpr int plot_height = 480;
/// The frame around the points.
constexpr int plot_left = 100;
constexpr int plot_right = plot_width - 40;
constexpr int plot_top = 50;
constexpr int plot_bottom = plot_height - 60;

/// Text that stays text inside an XML element. XML has no way to write most control characters.
std::string xml_text(std::string_view text) {
    std::string escaped;
    for (const char c : io::as_valid_utf8(text)) {
        if (c == '&' || c == '<' || c == '>') {
            escaped += fmt::format("&#{};", int{c});
        } else {
            escaped += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
        }
        // Nor for these two, whose last byte becomes that of U+FFFD.
        if (escaped.ends_with("\xef\xbf\xbe") || escaped.ends_with("\xef\xbf\xbf")) escaped.back() = '\xbd';
    }
    return escaped;
}

std::string svg_text(double x, double y, std::string_view text, std::string_view attributes = "") {
    return fmt::format("<text x=\"{:.1f}\" y=\"{:.1f}\"{}>{}</text>\n", x, y, attributes, xml_text(text));
}

/// Maps numbers to pixels. It starts and ends at round numbers, which lie a round step apart.
class PlotAxis {
public:
    PlotAxis(const Numbers& numbers, int first_pixel, int last_pixel) : first_(first_pixel), last_(last_pixel) {
        const auto [least, most] = std::ranges::minmax(numbers);
        const double size = std::max(std::abs(least), std::abs(most));
        const double range = most - least > 1e-12 * size ? most - least : (size > 0 ? size : 1);
        step_ = std::pow(10, std::floor(std::log10(range / 5)));
        step_ *= range > 35 * step_ ? 10 : (range > 14 * step_ ? 5 : (range > 7 * step_ ? 2 : 1));
        start_ = std::floor(least / step_);
        steps_ = std::max(static_cast<int>(std::ceil(most / step_) - start_), 1);
    }

    double pixel(double number) const { return first_ + (((number / step_) - start_) / steps_ * (last_ - first_)); }

    Numbers ticks() const {
        Numbers numbers;
        for (int i = 0; i <= steps_; ++i) numbers.push_back((start_ + i) * step_);
        return numbers;
    }

private:
    int first_;
    int last_;
    double step_;
    /// In steps.
    double start_;
    int steps_;
};

/// Points, and a line among them.
struct Picture {
    std::string title;
    std::string x_label;
    std::string y_label;
    Numbers x;
    Numbers y;
    Numbers line_x{};
    Numbers line_y{};
};

std::string svg_grid(const PlotAxis& across, const PlotAxis& up) {
    std::string lines;
    std::string labels;
    for (const double tick : across.ticks()) {
        lines += fmt::format("M{:.1f} {}V{}", across.pixel(tick), plot_top, plot_bottom);
        labels += svg_text(across.pixel(tick), plot_bottom + 18, fmt::format("{:.14g}", tick));
    }
    for (const double tick : up.ticks()) {
        lines += fmt::format("M{} {:.1f}H{}", plot_left, up.pixel(tick), plot_right);
        labels += svg_text(plot_left - 6, up.pixel(tick) + 4, fmt::format("{:.14g}", tick), R"( text-anchor="end")");
    }
    return fmt::format("<path d=\"{}\" stroke=\"#ddd\"/>\n{}", lines, labels);
}

std::string to_svg(const Picture& picture) {
    Numbers heights = picture.y;
    heights.insert(heights.end(), picture.line_y.begin(), picture.line_y.end());
    const PlotAxis across(picture.x, plot_left, plot_right);
    const PlotAxis up(heights, plot_bottom, plot_top);
    std::string svg = fmt::format(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{}\" height=\"{}\" font-family=\"sans-serif\" "
        "font-size=\"12\" text-anchor=\"middle\">\n<rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n{}",
        plot_width, plot_height, svg_grid(across, up));
    svg += "<g fill=\"#1f77b4\" fill-opacity=\"0.6\">\n";
    for (std::size_t i = 0; i < picture.x.size(); ++i)
        svg += fmt::format("<circle cx=\"{:.1f}\" cy=\"{:.1f}\" r=\"3\"/>\n", across.pixel(picture.x[i]),
                           up.pixel(picture.y[i]));
    svg += "</g>\n<polyline fill=\"none\" stroke=\"#d62728\" stroke-width=\"2\" points=\"";
    for (std::size_t i = 0; i < picture.line_x.size(); ++i)
        svg += fmt::format("{:.1f},{:.1f} ", across.pixel(picture.line_x[i]), up.pixel(picture.line_y[i]));
    const double middle = (plot_left + plot_right) / 2.0;
    const std::string upright =
        fmt::format(" transform=\"translate(20 {}) rotate(-90)\"", (plot_top + plot_bottom) / 2);
    return svg + "\"/>\n" + svg_text(middle, 28, picture.title, R"( font-size="15")") +
           svg_text(middle, plot_height - 16, picture.x_label) + svg_text(0, 0, picture.y_label, upright) + "</svg>\n";
}

Picture picture_of(const Fit& fit, const linalg::Rows& rows) {
    const std::string& outcome = fit.options.y_name;
    const Numbers fitted = fit.predict(rows.x).to_doubles();
    const bool is_simple = rows.predictors() == 1;
    Picture picture{.title = fmt::format("{} rows, R\u00b2 = {:.4g}", fit.rows, fit.r_squared),
                    .x_label = is_simple ? fit.options.x_names.at(0) : "fitted " + outcome,
                    .y_label = outcome,
                    .x = is_simple ? rows.x.to_doubles() : fitted,
                    .y = rows.y.to_doubles()};
    if (rows.count() != fit.rows) picture.title += fmt::format(", {} rows shown", rows.count());
    const auto is_finite = [](double number) { return std::isfinite(number); };
    require(std::ranges::all_of(picture.x, is_finite) && std::ranges::all_of(picture.y, is_finite) &&
                std::ranges::all_of(fitted, is_finite),
            "a plot cannot show NaN or infinity");
    const auto [least, most] = std::ranges::minmax(picture.x);
    for (int i = 0; i <= curve_segments; ++i)
        picture.line_x.push_back(std::lerp(least, most, 1.0 * i / curve_segments));
    picture.line_y = is_simple ? fit.predict(Tensor::from(picture.line_x)).to_doubles() : picture.line_x;
    return picture;
}

}  // namespace

void save_plot(const std::filesystem::path& path, const Fit& fit, const Tensor& x, const Tensor& y) {
    const linalg::Rows rows = linalg::Rows::of(x, y);
    require(rows.count() > 0, "a plot needs at least one row");
    const std::string svg = to_svg(picture_of(fit, rows.part(0, rows.count(), ceil_div(rows.count(), most_points))));
    replace_file(path, std::as_bytes(std::span(svg)));
}

}  // namespace ferrule
