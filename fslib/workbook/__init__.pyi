from .live import check_parameters as check_parameters
from .live import record_run as record_run
from .live import save_report as save_report
