"""Every plot works on given axes, with no edges or many, and draws names as they are written."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import robsm

NAMES = ["=1+1", r"$\x$", "<b>", "_d"]
PLOTS = [robsm.plot_network, robsm.plot_interactions, robsm.plot_outliers, robsm.plot_path]


@pytest.fixture
def ax():
    figure, axes = plt.subplots()
    yield axes
    plt.close(figure)


def fitted(n_edges):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 4)), [r"$\y$"] * 60, NAMES)
    return robsm.RobustScoreMatching(n_edges=n_edges).fit(X), X


@pytest.mark.parametrize("n_edges", [0, 6])
@pytest.mark.parametrize("plot", PLOTS)
def test_names_are_drawn_as_text(ax, plot, n_edges):
    assert plot(fitted(n_edges)[0], ax) is ax
    ax.figure.canvas.draw()  # "\x" is not valid mathematics, so parsing it would raise
    drawn = {text.get_text() for text in ax.findobj(plt.Text)}
    assert plot is robsm.plot_path or set(NAMES) <= drawn


@pytest.mark.parametrize("n_edges", [0, 6])
def test_stability_plot(ax, n_edges):
    robsm.plot_stability(
        robsm.edge_stability(*fitted(n_edges), n_resamples=4), ax
    ).figure.canvas.draw()
    assert len(ax.get_yticklabels()) == n_edges


def test_positions_and_groups_by_label(ax):
    positions = {name: (i, i**2) for i, name in enumerate(reversed(NAMES))}
    fitted(3)[0].plot(ax, positions=positions, groups=pd.Series(["_x", "_x", r"$\y$", "z"], NAMES))
    ax.figure.canvas.draw()
    assert ax.collections[1].get_offsets().tolist() == [[3, 9], [2, 4]]
    assert [text.get_text().strip() for text in ax.get_legend().get_texts()][-3:] == [
        "_x",
        r"$\y$",
        "z",
    ]
    with pytest.raises(ValueError, match="no entry for '_d'"):
        fitted(3)[0].plot(ax, groups=dict.fromkeys(NAMES[:3], 1))
