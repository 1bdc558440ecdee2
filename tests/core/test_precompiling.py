"""A second process compiles just what the first will need, and only on a first start."""

from peaklens_core import analyze, inspect_peak, simulate_plate
from peaklens_core.deconvolution.classic import kmeans
from peaklens_core.deconvolution.kernel import quantiles, solver
from peaklens_core.deconvolution.precompiling import compile_beside, compile_method

KERNELS = (
    *(solver._solve, solver._fill_priors, kmeans._fill_peaks),
    *(quantiles._hump_medians, quantiles._normal_scores),
)


def test_it_compiles_for_the_types_that_a_plate_brings():
    result = analyze(simulate_plate(wells=6, colors=4))
    result.retune(method="bayes").review_queue()
    inspect_peak(result, result.plate.wells[0], result.plate.assay.colors[-1])
    needed = [list(kernel.signatures) for kernel in KERNELS]
    for method in "plate", "bayes", "kmeans":
        compile_method(method)
    assert [kernel.signatures for kernel in KERNELS] == needed


def test_it_starts_only_with_something_to_compile_and_a_core_to_spare(monkeypatch, tmp_path):
    monkeypatch.setenv("PEAKLENS_THREADS", "2")
    compile_method("plate")
    assert compile_beside("plate") is None

    monkeypatch.setattr(solver, "awaits_compilation", lambda: True)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "numpy.py").write_text("raise SystemExit(1)")  # a user's file is not a library
    assert compile_beside("kmeans").wait() == 0
    assert list(tmp_path.rglob("kmeans.*.nbc"))

    monkeypatch.setenv("PEAKLENS_THREADS", "1")
    assert compile_beside("kmeans") is None
