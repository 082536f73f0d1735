"""Draws the ratios in docs/performance.md as docs/performance.svg, with a panel for each device."""

from pathlib import Path

from matplotlib import pyplot

DOCS = Path(__file__).parents[1] / "docs"


def read_ratios(text: str) -> dict[str, dict[str, float]]:
    """For each section, the column "Ratio" of its tables by workload."""
    sections: dict[str, dict[str, float]] = {}
    section, heading = "", [""]
    for line in text.splitlines():
        cells = [cell.strip() for cell in line.strip("|").split("|")]
        if line.startswith("## "):
            section = line[3:]
        elif not line.startswith("|"):
            heading = []
        elif not heading:
            heading = cells
        elif "Ratio" in heading and (ratio := cells[heading.index("Ratio")])[:1].isdigit():
            sections.setdefault(section, {})[cells[0]] = float(ratio)
    return sections


def main() -> None:
    sections = read_ratios((DOCS / "performance.md").read_text(encoding="utf-8"))
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "ferrule", "font.size": 9})
    figure, panels = pyplot.subplots(1, len(sections), figsize=(10, 4), layout="constrained", squeeze=False)
    for panel, (section, ratios) in zip(panels[0], sections.items(), strict=True):
        colors = ["#2a7ab0" if ratio >= 1 else "#c8553d" for ratio in ratios.values()]
        panel.bar_label(panel.barh(list(ratios), list(ratios.values()), color=colors), fmt="%.2f", padding=2)
        panel.axvline(1, color="black", linewidth=0.8, zorder=0)
        panel.set(title=section, xlim=(0, 1.2 * max(ratios.values())))
        panel.invert_yaxis()
        panel.spines[["top", "right"]].set_visible(False)
    figure.supxlabel("The fastest peer's time over Ferrule's. Right of the line, Ferrule is faster.", fontsize=9)
    figure.savefig(DOCS / "performance.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
