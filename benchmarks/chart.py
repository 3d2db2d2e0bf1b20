"""Draws every trial of the release benchmark."""

from statistics import mean

import matplotlib as mpl
from matplotlib.figure import Figure

LABELS, COLOURS = ("startgate", "a lookup every 2 s"), ("#0b6bcb", "#c2570c")


def draw(delays, path):
    mpl.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "startgate", "font.size": 10})
    figure = Figure(figsize=(8, 3.2), layout="constrained")
    for axes, (condition, samples) in zip(figure.subplots(len(delays)), delays.items(), strict=True):
        for row, (seconds, colour) in enumerate(zip(samples, COLOURS, strict=True)):
            axes.barh(row, mean(seconds), height=0.6, color=colour, alpha=0.25)
            axes.scatter(seconds, [row] * len(seconds), s=12, color=colour, alpha=0.7, linewidths=0)
        axes.set_yticks([0, 1], [f"{label}: {mean(each):.2f} s" for label, each in zip(LABELS, samples, strict=True)])
        axes.set_ylim(1.5, -0.5)
        axes.set_title(condition.replace("`", ""), loc="left", fontweight="bold", fontsize=10)
        axes.spines[["top", "right"]].set_visible(False)
    figure.supxlabel("Seconds from the name's creation to release. Dots are pods, bars are means.", fontsize=10)
    figure.savefig(path, metadata={"Date": None})
