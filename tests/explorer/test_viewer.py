"""`explore`, in Python, in a user's own Panel app and in a real notebook."""

import os
import re
import secrets
import subprocess
import sys
from contextlib import contextmanager

import nbformat
import numpy as np
import panel as pn
import pytest
from playwright.sync_api import expect

from browser import PATIENCE, free_port, wait_for_port
from peaklens.viewer import explore
from peaklens_core import Decision, InputError, analyze
from peaklens_core.simulation import simulate_plate

# Jupyter drops a cell that is run too early, and its indicator says "idle" before that is over.
KERNEL_IS_READY = """() => {
  const session = window.jupyterapp?.shell.currentWidget?.sessionContext
  return session?.isReady && session.session?.kernel?.connectionStatus === "connected" &&
    session.kernelDisplayStatus === "idle"
}"""
PLACE_ON_THE_MAP = """([column, row]) => {
  const isMap = (view) => view.model.type == "Figure" && view.model.title.text.startsWith("z-score")
  const view = [...Bokeh.index.all_views()].find(isMap)
  view.el.scrollIntoView({block: "center"})
  const box = view.el.getBoundingClientRect()
  return [box.x + view.frame.x_scale.compute(column), box.y + view.frame.y_scale.compute(row)]
}"""


@pytest.fixture(scope="module")
def result():
    return analyze(simulate_plate(wells=8, colors=8, irregular=False), method="bayes")


def widget(layout, label):
    [found] = [each for each in layout.select(pn.widgets.Widget) if each.label == label]
    return found


def shown(layout):
    """The peak and the plate map."""
    return [pane.object[()] for pane in layout.select(pn.pane.HoloViews)]


def test_it_starts_at_the_most_doubtful_peak(result):
    viewer, worst = explore(result), result.review_queue().peaks().iloc[0]
    assert viewer.well == worst["well"] and viewer.gene in worst["genes"]
    assert viewer.result is result
    with pytest.raises(InputError, match="VDAC1"):
        explore(result, "A01", "VDAC")


def test_in_a_users_own_layout_a_slider_tunes_the_plate(result):
    curated = result.curate([Decision("swap", "A02", 13)])
    viewer = explore(curated, "a5", "vdac1")
    count = pn.bind(lambda tuned: f"**{tuned.parameters.sigma_floor}**", viewer.param.result)
    layout = pn.Column("# My own app", viewer, count)
    layout.get_root()
    slider, before = widget(layout, "Width floor"), shown(layout)[0].get("Curve.Fitted_mixture")

    slider.value = 1.0
    after = shown(layout)[0].get("Curve.Fitted_mixture")
    assert after["y"].max() < 0.7 * before["y"].max()
    expected = analyze(result.plate, method="bayes", sigma_floor=1, decisions=curated.decisions)
    np.testing.assert_array_equal(viewer.result.zscores, expected.zscores)
    np.testing.assert_array_equal(
        shown(layout)[1].get("Wells.I")["value"],
        expected.levels.z[result.plate.assay.gene_row("VDAC1")],
    )
    assert count() == "**1.0**"

    widget(layout, "Reset the sliders").clicks += 1
    assert viewer.result.settings == result.settings and slider.value < 0.5


def test_the_controls_and_the_parameters_follow_each_other(result):
    layout = pn.Column(viewer := explore(result, "A01", "VDAC1"))
    layout.get_root()
    widget(layout, "Method").value = "kmeans"
    assert viewer.result.settings.method == "kmeans" and widget(layout, "Bead ratio").disabled
    viewer.param.update(result=result, gene="PSME1", show="beads")
    values = [widget(layout, label).value for label in ("Method", "Gene", "Plate map")]
    assert values == ["bayes", "PSME1", "beads"]


def test_a_lone_dropped_well_can_be_explored(result):
    plate = simulate_plate(wells=1, colors=4, irregular=False)
    lone = analyze(plate, method="kmeans", decisions=[Decision("exclude_well", "A01")])
    layout = pn.Column(viewer := explore(lone))
    layout.get_root()
    assert viewer.well == "A01" and lone.levels.why_no_z in layout.select(pn.pane.HTML)[0].object
    viewer.result = result  # another plate
    assert len(widget(layout, "Well").options) == len(shown(layout)[1].get("Wells.I")) == 8


@contextmanager
def notebook_page(browser, folder, *cells):
    """A notebook of these cells in Jupyter, without the internet or the user's own settings."""
    code = [nbformat.v4.new_code_cell(cell) for cell in cells]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(nbformat.v4.new_notebook(cells=code, metadata=kernel), folder / "test.ipynb")
    port, token = free_port(), secrets.token_hex()
    folders = "JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"
    env = os.environ | {name: str(folder / name) for name in folders} | {"JUPYTER_TOKEN": token}
    options = "--no-browser", "--allow-root", "--ip=127.0.0.1", f"--port={port}", "--port-retries=0"
    command = [sys.executable, "-m", "notebook", *options, "--expose-app-in-browser"]
    with subprocess.Popen(command, cwd=folder, env=env) as jupyter:
        try:
            assert wait_for_port(jupyter, port)
            with browser.new_context(viewport={"width": 1440, "height": 1200}) as context:
                context.set_default_timeout(PATIENCE * 1000)
                context.route(
                    re.compile(r"^https?://(?!127\.0\.0\.1)"), lambda route: route.abort()
                )
                page = context.new_page()
                page.goto(f"http://127.0.0.1:{port}/notebooks/test.ipynb?token={token}")
                page.wait_for_function(KERNEL_IS_READY)
                yield page
        finally:
            jupyter.terminate()


def run_cell(page, number):
    cell = page.locator(".jp-CodeCell").nth(number)
    cell.locator(".cm-content").click()
    page.keyboard.press("Control+Enter")
    expect(cell.locator(".jp-InputPrompt")).to_have_text(re.compile(r"\[\d+\]"))
    return cell


def test_in_a_notebook_a_slider_and_a_click_reach_python(chromium_browser, tmp_path):
    cells = (
        "import peaklens\n"
        "plate = peaklens.simulate_plate(wells=8, colors=8, irregular=False)\n"
        "viewer = peaklens.explore(peaklens.analyze(plate, method='bayes'), 'A01', 'VDAC1')\n"
        "viewer",
        "viewer.result.settings.sigma_floor",
    )
    with notebook_page(chromium_browser, tmp_path, *cells) as page:
        faults = []
        page.on("pageerror", lambda error: faults.append(str(error)))
        output = run_cell(page, 0)
        output.get_by_role("slider").nth(3).press("End")
        expect(output.get_by_text("Width floor")).to_have_text("Width floor: 1")
        expect(run_cell(page, 1).locator(".jp-OutputArea-output")).to_have_text("1.0")
        x, y = page.evaluate(PLACE_ON_THE_MAP, [3, 1])
        page.mouse.click(x, y)
        expect(output.get_by_label("Well")).to_have_value("A03 DMSO")
        assert not faults
