import holoviews as hv
import numpy as np
import pytest

from peaklens.figures import peak_figure
from peaklens_core import Decision, InputError, analyze
from peaklens_core.simulation import simulate_plate


@pytest.fixture(scope="module")
def result():
    return analyze(simulate_plate(wells=8, colors=8, irregular=False), method="bayes")


def layers(figure):
    return {layer.label or layer.group: layer for layer in figure}


def calls(figure):
    return [line.x for line in figure if isinstance(line, hv.VLine)]


def test_the_figure_shows_the_reads_the_posteriors_and_the_arrows(result):
    figure, plate = peak_figure(result, "a5", 12), result.plate
    rows, reads = plate.assay.rows[12], plate.reads("A05", 12)
    drawn = layers(figure)
    assert drawn["Reads"]["top"].sum() == len(reads)
    x, mixture = drawn["Fitted mixture"].array().T
    assert np.trapezoid(mixture, x) / 0.125 == pytest.approx(len(reads), rel=0.03)

    posteriors = [drawn[name].array() for name in ("CISD1 (major)", "VDAC1 (minor)")]
    modes = [curve[curve[:, 1].argmax(), 0] for curve in posteriors]
    assert modes == pytest.approx(plate.truth["A05"].iloc[rows], abs=0.2)
    assert calls(figure) == pytest.approx(modes, abs=0.03)

    others = [
        result.retune(method=name).expression["A05"].iloc[rows] for name in ("kmeans", "agmm")
    ]
    assert drawn["Arrows"]["x0"] == pytest.approx(np.log2(others).ravel())
    assert drawn["Arrows"]["width"][0] > drawn["Arrows"]["width"][1]
    assert hv.render(figure).xaxis.axis_label == "Reporter intensity (log₂)"


def test_the_calls_follow_curation(result):
    swapped = peak_figure(result.curate([Decision("swap", "A05", 12)]), "A05", 12)
    assert calls(swapped) == pytest.approx(calls(peak_figure(result, "A05", 12))[::-1])


def test_one_gene_and_no_reads(result):
    alone = peak_figure(result.retune(method="kmeans"), "A01", 11)
    assert len(calls(alone)) == 1 and "PSME1" in layers(alone)
    empty = peak_figure(result.curate([Decision("mask", "A01", 12, low=0, high=20)]), "A01", 12)
    assert calls(empty) == [] and layers(empty)["Reads"]["top"].sum() == 0
    assert hv.render(alone).renderers and hv.render(empty).renderers


@pytest.mark.parametrize(("well", "color"), [("P24", 12), ("A01", 3)])
def test_a_peak_that_the_plate_lacks_is_refused(result, well, color):
    with pytest.raises(InputError):
        peak_figure(result, well, color)
