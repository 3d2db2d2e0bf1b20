"""Draws every trial of the late master in benchmarks/start.py."""

from statistics import mean

import matplotlib as mpl
from matplotlib.figure import Figure

KINDS = {"startgate": ("startgate", "#0b6bcb"), "loop": ("Kubeflow's loop", "#c2570c")}


def draw(delays, path):
    mpl.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "startgate", "font.size": 10})
    figure = Figure(figsize=(8, 2.2), layout="constrained")
    axes, labels = figure.subplots(), []
    for row, (kind, (label, colour)) in enumerate(KINDS.items()):
        seconds = delays[kind]
        axes.barh(row, mean(seconds), height=0.6, color=colour, alpha=0.25)
        axes.scatter(seconds, [row] * len(seconds), s=16, color=colour, alpha=0.7, linewidths=0)
        labels.append(f"{label}: {mean(seconds):.1f} s")
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.set_title("How long after its master a worker starts", loc="left", fontweight="bold")
    axes.set_xlabel("Seconds between the starts of their containers. Dots are pods, bars are means.")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None})
