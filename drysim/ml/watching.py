"""A watch is public here, beside the models that it runs. It is built in `live`."""

from drysim.live import Watch, watch

__all__ = ["Watch", "watch"]
