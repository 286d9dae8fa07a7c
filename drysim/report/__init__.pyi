from . import batch_report as batch_report
from . import kinetics as kinetics
from . import vision as vision
