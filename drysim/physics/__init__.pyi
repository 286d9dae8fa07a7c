from . import air as air
from . import moisture as moisture
from . import rate_law as rate_law
from . import transfer as transfer
