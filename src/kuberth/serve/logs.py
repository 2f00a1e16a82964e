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


def start_logging(options: LogOptions) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(formatter(options, os.environ.get("POD_NAME")))
    logging.basicConfig(handlers=[handler], level=logging.INFO, force=True)
    logging.captureWarnings(True)
    if options.verbosity >= _DEBUG_FROM:
        logging.getLogger("kuberth").setLevel(logging.DEBUG)


def formatter(options: LogOptions, pod_name: str | None) -> logging.Formatter:
    def head_first(_: WrappedLogger, level: str, fields: EventDict) -> EventDict:
        record = fields.pop("_record")
        del fields["_from_structlog"]
        head = {"ts": fields.pop("ts"), "level": level, "msg": fields.pop("event")}
        head["logger"] = record.name
        if pod_name:
            head["pod_name"] = pod_name
        return {**head, **fields, **head}

    render: Processor = processors.JSONRenderer(default=str) if options.format == "json" else _text
    return stdlib.ProcessorFormatter(
        foreign_pre_chain=[
            stdlib.ExtraAdder(),
            processors.TimeStamper(fmt="iso", key="ts"),
            processors.format_exc_info,
        ],
        processors=[head_first, render],
    )


_logfmt = processors.LogfmtRenderer(bool_as_flag=False)


def _text(logger: WrappedLogger, level: str, fields: EventDict) -> str:
    """logfmt quotes spaces, so no value can forge a field, but leaves control characters."""
    safe = {
        _NOT_IN_KEY.sub("_", key): value if isinstance(value, bool) else printable(str(value))
        for key, value in fields.items()
    }
    return _logfmt(logger, level, safe)
