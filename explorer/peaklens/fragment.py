"""Parts of the page that are plain HTML.

Updating a Panel pane makes Bokeh lay the page out again. A fragment does not, so text and tables
keep up with the keyboard.
"""

from base64 import b64encode
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import param
from bokeh.document import Document
from panel.custom import Children, JSComponent

STATIC = Path(__file__).parent / "static"
SCRIPTS = ("fragment.js", "gestures.js", "repaint.js", "saving.js", "shell.js")


def number(value: float | None, spec: str = ".2f") -> str:
    """A number with a true minus sign, or a dash if it is missing."""
    if value is None or np.isnan(value):
        return "–"
    return format(value, spec).replace("-", "−")


_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("peaklens"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters["number"] = number


def render(template: str, **values: Any) -> str:
    """A file of `templates/`, filled in. Values are escaped, so users' text stays text."""
    return _templates.get_template(f"{template}.html").render(**values)


def dress(document: Document, variables: str) -> None:
    """Give the page its icon, font and these CSS variables."""
    document.template = "{% block preamble %}{{ head }}{% endblock %}"
    head = render("head", variables=variables, encoded=_encoded)
    document.template_variables.update(head=head, apple_icon="")


def _encoded(name: str) -> str:
    return b64encode((STATIC / name).read_bytes()).decode()


class Fragment(JSComponent):
    """HTML that is patched in place. `parts[i]` goes into the element with `data-slot="i"`.

    An element with `data-act="name"` sends that action, with its `data-value` or its own value.
    """

    html = param.String("")
    mark = param.String("", doc="The `data-key` of the element to highlight and scroll to.")
    parts = Children()

    _esm = "export function render(context) { window.peaklens.mount(context) }"

    def __init__(self, html: str = "", *parts: Any, **params: Any) -> None:
        super().__init__(html=html, parts=list(parts), margin=0, **params)

    @property
    def _linked_properties(self) -> tuple[str, ...]:
        return ()  # the browser changes none of them

    def _patch_datamodel_ref(self, data: Any, ref: str) -> None:
        """Panel's tag for cleaning up, without its search of all parts: each tags itself."""
        data.tags = [f"__ref:{ref}"]

    def _update_model(self, events: Any, msg: Any, root: Any, model: Any, *others: Any) -> None:
        if "parts" in events or not msg.keys() <= model.data.properties():
            super()._update_model(events, msg, root, model, *others)
        else:  # Panel's own way walks through every model of the page
            model.data.update(**msg)


class Shell(Fragment):
    """The outermost fragment. It carries all keys and actions to the server, in their order."""

    answered = param.Integer(0, doc="The number of the latest batch that has been carried out.")
    halted = param.Integer(0, doc="The latest batch after which waiting `commands` are dropped.")
    commands = param.List([])
    css = param.String("", doc="The style sheet of every fragment.")
    keymap = param.Dict({}, doc="The keys that the server wants, and whether they may repeat.")
    address = param.String("")
    dark = param.Boolean(False)

    _esm = "".join((STATIC / name).read_text("utf-8") for name in SCRIPTS)

    def __init__(self, receive: Callable[[Any], None], *parts: Any, **params: Any) -> None:
        super().__init__("", *parts, **params)
        self._receive = receive

    def tell(self, command: str, **details: Any) -> None:
        """Have the browser run one of the commands in `static/saving.js`."""
        self._send_msg({"command": command, **details})

    def _handle_msg(self, data: Any) -> None:
        self._receive(data)
