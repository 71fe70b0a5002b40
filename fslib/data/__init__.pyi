from fslib.tables import Table as Table
from fslib.tables import TableError as TableError
from fslib.tables import read_new_samples as read_new_samples
from fslib.tables import read_new_targets as read_new_targets
from fslib.tables import read_table as read_table

from .datasets import CORN_INSTRUMENTS as CORN_INSTRUMENTS
from .datasets import CORN_TARGETS as CORN_TARGETS
from .datasets import Dataset as Dataset
from .datasets import files_of as files_of
from .datasets import load as load
from .datasets import load_corn as load_corn
from .datasets import missing as missing
from .files import DOWNLOADS as DOWNLOADS
from .files import HOW_TO_GET as HOW_TO_GET
from .files import DataUnavailable as DataUnavailable
from .files import checksum as checksum
from .files import locate as locate
