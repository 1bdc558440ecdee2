"""The folders import one way, and every library that they import is declared."""

import ast
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parents[1]
# Each folder or module may import only from itself and from those before it.
CORE = """errors findings support methods settings plate decisions io deconvolution curation levels
    checks analysis review signatures replicates simulation evaluation workspace export series"""
EXPLORER = """importing compiling background theme serving session ui figures model views app
    viewer server commands cli __main__"""
FLOW = [f"peaklens_core.{name}" for name in (*CORE.split(), "__init__")]
FLOW += [f"peaklens.{name}" for name in (*EXPLORER.split(), "__init__")]
SOURCES = [*ROOT.glob("core/peaklens_core/**/*.py"), *ROOT.glob("explorer/peaklens/**/*.py")]
GUI_LIBRARIES = {"bokeh", "holoviews", "panel", "param", "tornado"}


def imports(node, skip=()):
    """The full name of all that is imported under `node`, except inside nodes of a `skip` type."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    elif not isinstance(node, skip):
        for child in ast.iter_child_nodes(node):
            yield from imports(child, skip)


def stage_of(name):
    package, _, rest = name.partition(".")
    stage = f"{package}.{rest.partition('.')[0]}"
    return stage if stage in FLOW else f"{package}.__init__"


def libraries(sources):
    names = {n.partition(".")[0] for path in sources for n in imports(ast.parse(path.read_bytes()))}
    return names - sys.stdlib_module_names - {"peaklens", "peaklens_core"}


def test_a_folder_imports_only_from_those_before_it():
    backwards = []
    for path in SOURCES:
        own = ".".join(path.relative_to(ROOT).with_suffix("").parts[1:3])
        assert own in FLOW, f"Give {own} its place in the flow."
        # The conveniences of `Result`, such as `export()`, reach later stages when they are called.
        skip = (ast.FunctionDef, ast.If) if own == "peaklens_core.analysis" else ()
        for name in imports(ast.parse(path.read_bytes()), skip):
            if name.startswith("peaklens") and FLOW.index(stage_of(name)) > FLOW.index(own):
                backwards.append(f"{path.relative_to(ROOT)} imports {name}")
    assert not backwards, "\n".join(backwards)


def test_the_core_loads_no_gui_library():
    core = [path for path in SOURCES if path.is_relative_to(ROOT / "core")]
    assert not libraries(core) & GUI_LIBRARIES
    # Nor may one of its own libraries bring one in.
    parts = (path.relative_to(ROOT / "core").with_suffix("").parts for path in core)
    modules = ", ".join(".".join(name).removesuffix(".__init__") for name in parts)
    script = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not GUI_LIBRARIES & set(loaded)


def test_exactly_the_imported_libraries_are_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    requirements = project["dependencies"] + project["optional-dependencies"]["cluster"]
    declared = {re.match(r"[\w-]+", requirement)[0] for requirement in requirements}
    distributions = packages_distributions()
    imported = {distributions[name][0].lower().replace("_", "-") for name in libraries(SOURCES)}
    assert imported == declared
