from .comparison import compare as compare
from .goals import Goal as Goal
from .goals import Limit as Limit
from .planner import Plan as Plan
from .planner import optimise as optimise
