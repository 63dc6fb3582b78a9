"""The Jinja environment that lays pages out."""

from functools import cache
from pathlib import PurePath

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from reflect_build.accounts.calls import label, relative_to
from reflect_build.accounts.waste.rows import biggest_saving, subtotals, total_usd
from reflect_build.records.figures import dollars, duration, local_time
from reflect_build.records.text import count_of, shorten
from reflect_build.settings.bundled import bundled
from reflect_build.site.markup import render_fragment
from reflect_build.sources.redact import redact


@cache
def environment() -> Environment:
    jinja = Environment(
        loader=FileSystemLoader(bundled("site_templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    jinja.filters |= {
        "biggest_saving": biggest_saving,
        "count_of": count_of,
        "dollars": dollars,
        "duration": duration,
        "event_type": lambda event: type(event).__name__.lower(),
        "file_name": lambda path: PurePath(path).name,
        "label": label,
        "local_time": local_time,
        "markdown": render_fragment,
        "number": "{:,}".format,
        "redact": redact,
        "relative_to": relative_to,
        "shorten": shorten,
        "subtotals": subtotals,
        "total_usd": total_usd,
    }
    return jinja
