"""The figures that a reader's own program gets."""

import pickle

from relu_lit.report import Curve, curves


def test_a_logarithmic_figure_survives_pickling_with_its_labels():
    figure = curves([Curve("falling", [1, 1e4], [1, 1e-4])], "x", "y").figure
    (axes,) = pickle.loads(pickle.dumps(figure)).axes
    assert "10⁻²" in [label.get_text() for label in axes.get_yticklabels()]
