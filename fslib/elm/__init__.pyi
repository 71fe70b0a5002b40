from .hidden import HiddenLayer as HiddenLayer
from .hidden import draw_weights as draw_weights
from .hidden import with_gains as with_gains
from .least_squares import ELM as ELM
from .least_squares import RegularizedELM as RegularizedELM
from .least_squares import ReweightedELM as ReweightedELM
from .least_squares import WeightedELM as WeightedELM
from .orelm import ORELM as ORELM
