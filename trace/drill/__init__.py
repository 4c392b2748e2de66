"""latency-drill: times named functions along one flow, with a probe compiled on the spot."""


class DrillError(Exception):
    """Its text says what failed and what to do."""
