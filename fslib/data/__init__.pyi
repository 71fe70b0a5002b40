"""``load(name)`` gives a Dataset (X, y, notes); see datasets.py. Names are in files.FILES_OF."""

from .datasets import Dataset as Dataset
from .datasets import load as load
from .datasets import load_corn as load_corn
from .files import DataUnavailable as DataUnavailable
from .files import missing as missing
