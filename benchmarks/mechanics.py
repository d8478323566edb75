"""The solver beside the known answers of `references.py`: a table, and plots of it.

python benchmarks/mechanics.py [PICTURE]
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from matplotlib.figure import Figure

from benchmarks.references import EXPERIMENTS


def main() -> None:
    comparisons = [experiment() for experiment in EXPERIMENTS]
    figure = Figure((12, 5.6), layout="constrained")
    *panels, spare = figure.subplots(2, 4).flat
    for panel, found in zip(panels, comparisons, strict=True):
        print(f"{found.title}: worst error {found.error:.1%}, allowed {found.tolerance:.0%}")
        print(f"  simulated {found.simulated.round(3).tolist()}, expected {found.expected.round(3).tolist()}")
        known = panel.plot(found.x, found.expected, "o--", color="0.55", markerfacecolor="none", markersize=10)
        ours = panel.plot(found.x, found.simulated, "o", color="C1")
        panel.set(title=found.title, xlabel=found.axes[0], ylabel=found.axes[1])
        panel.set_ylim(bottom=-0.05 * found.expected.max())
    spare.axis("off")
    spare.legend([known[0], ours[0]], ["Theory or experiment", "Jostle"], loc="center", frameon=False)
    if len(sys.argv) > 1:
        figure.savefig(sys.argv[1], dpi=90)


if __name__ == "__main__":
    main()
