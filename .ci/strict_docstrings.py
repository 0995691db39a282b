"""Makes a faulty docstring fail the site's build. Zensical's strict mode ignores Griffe's warnings."""

import logging

import griffe


class _Raising(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        raise ValueError(record.getMessage())


class StrictDocstrings(griffe.Extension):
    def __init__(self) -> None:
        logging.getLogger("mkdocs.plugins.griffe").handlers = [_Raising(logging.WARNING)]
