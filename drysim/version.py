"""The version of drysim."""

__version__ = "0.1.0"
FLOW_VERSION = "0.1.0"
"""The release since which a chamber's flow is solved as it is now. Stored flows are found by it, so
they outlive an upgrade that leaves the physics alone."""
