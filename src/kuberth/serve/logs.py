"""Renders stdlib logging as one structured line for each record, on standard error."""

import logging
import os
import re

from structlog import processors, stdlib
from structlog.typing import EventDict, Processor, WrappedLogger

from kuberth.reports.text import printable
from kuberth.serve.options import LogOptions

_DEBUG_FROM = 4
_NOT_IN_KEY = re.compile(r"[^\w./-]")
_extra = stdlib.ExtraAdder()
_logfmt = processors.LogfmtRenderer(bool_as_flag=False)


def start_logging(options: LogOptions) -> None:
    """Send all of the process's logging and warnings to standard error, replacing any handlers."""
    handler = logging.StreamHandler()
    handler.setFormatter(formatter(options, os.environ.get("POD_NAME")))
    logging.basicConfig(handlers=[handler], level=logging.INFO, force=True)
    logging.captureWarnings(True)
    if options.verbosity >= _DEBUG_FROM:
        logging.getLogger("kuberth").setLevel(logging.DEBUG)


def formatter(options: LogOptions, pod_name: str | None) -> logging.Formatter:
    """Make the formatter for logfmt or JSON lines. A record's `extra` becomes further fields."""

    def fields_of(logger: WrappedLogger, level: str, event: EventDict) -> EventDict:
        record = event["_record"]
        head = {"ts": event["ts"], "level": level, "msg": event["event"], "logger": record.name}
        if pod_name:
            head["pod_name"] = pod_name
        extra = _extra(logger, level, {"_record": record})
        del extra["_record"]
        trace = {"exception": event["exception"]} if "exception" in event else {}
        return {**head, **extra, **trace, **head}  # The head comes first, and wins.

    render: Processor = processors.JSONRenderer(default=str) if options.format == "json" else _text
    stamp = processors.TimeStamper(fmt="iso", key="ts")
    return stdlib.ProcessorFormatter(
        processors=[stamp, processors.format_exc_info, fields_of, render]
    )


def _text(logger: WrappedLogger, level: str, fields: EventDict) -> str:
    """logfmt quotes spaces, so no value can forge a field, but leaves control characters."""
    safe = {
        _NOT_IN_KEY.sub("_", key): value if isinstance(value, bool) else printable(str(value))
        for key, value in fields.items()
    }
    return _logfmt(logger, level, safe)
