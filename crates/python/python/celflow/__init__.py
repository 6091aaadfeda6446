"""Affymetrix GeneChip arrays, from CEL files to expression values and gene lists.

import celflow
result = celflow.run("chips/", layout="HG-Focus.CDF")
matrix = result.to_pandas()
"""

from celflow import _native
from celflow._jobs import Evaluation, evaluate, freeze, run, stats
from celflow._read import Cel, Layout, read_cel, read_layout
from celflow._result import Result
from celflow.errors import (
    CelflowError,
    CelflowWarning,
    ChipError,
    DataError,
    Failure,
    InputError,
    StorageError,
    UsageError,
)

__version__ = _native.VERSION

__all__ = [
    "Cel",
    "CelflowError",
    "CelflowWarning",
    "ChipError",
    "DataError",
    "Evaluation",
    "Failure",
    "InputError",
    "Layout",
    "Result",
    "StorageError",
    "UsageError",
    "evaluate",
    "freeze",
    "read_cel",
    "read_layout",
    "run",
    "stats",
]
