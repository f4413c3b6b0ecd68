"""Pages from the templates beside this file. In a page, everything is escaped unless it is `Markup`."""

from base64 import b64encode
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape
from markupsafe import Markup

from simevals.core.printable import printable
from simevals.report.tables import TABLE_WRITERS, numeric_columns, readable


def data_address(content: bytes | str, media_type: str = "text/plain;charset=utf-8") -> str:
    return f"data:{media_type};base64,{b64encode(content.encode() if isinstance(content, str) else content).decode()}"


def _without_control_characters(value: Any) -> Any:
    return value if isinstance(value, Markup) else printable(str(value))


@cache
def environment() -> Environment:
    made = Environment(
        loader=PackageLoader("simevals.report"),
        autoescape=select_autoescape(disabled_extensions=["txt"], default=True),
        undefined=StrictUndefined,
        finalize=_without_control_characters,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    made.globals |= {"readable": readable, "numeric_columns": numeric_columns, "table_writers": TABLE_WRITERS}
    made.filters["data_address"] = data_address
    return made


def render(template: str, **values: Any) -> str:
    """A page extends `page.html`, and draws a frame with `table` from `table.html`."""
    return environment().get_template(template).render(**values)
