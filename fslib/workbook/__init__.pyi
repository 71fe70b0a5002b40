from .live import check_parameters as check_parameters
from .saving import save_report as save_report
