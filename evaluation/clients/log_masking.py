"""Keeps keys out of whatever the HTTP libraries and SDKs log, at any level, to any handler."""

import logging
import traceback
from collections.abc import Iterable
from typing import Any

from evaluation.clients.http import Secrets


class _MaskingFactory:
    """A filter would have to be on every logger or handler, and those are not ours to list."""

    def __init__(self) -> None:
        self.make_record = logging.getLogRecordFactory()
        self.keys: set[str] = set()
        self.secrets = Secrets()

    def __call__(self, *args: Any, **kwargs: Any) -> logging.LogRecord:
        record = self.make_record(*args, **kwargs)
        try:
            text = record.getMessage()
        except (TypeError, ValueError, KeyError):  # A faulty call must not fail in its caller.
            text = f"{record.msg} {record.args}"
        if record.exc_info and record.exc_info[1]:
            text += "\n" + "".join(traceback.format_exception(record.exc_info[1])).rstrip()
        if (masked := self.secrets.mask(text)) != text:
            record.msg, record.args, record.exc_info = masked, (), None
        return record


def keep_out_of_logs(keys: Iterable[str]) -> None:
    if new := set(filter(None, keys)):
        factory = logging.getLogRecordFactory()
        if not isinstance(factory, _MaskingFactory):
            logging.setLogRecordFactory(factory := _MaskingFactory())
        factory.keys |= new
        factory.secrets = Secrets(factory.keys)
