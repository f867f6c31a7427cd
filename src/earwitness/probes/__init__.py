"""Is the model copying? One module or folder for each probe, and the one list that names them."""

from earwitness.probes import disagreement, marks, masking, memorisation, orthography
from earwitness.probes.interface import Probe

PROBES: list[Probe] = [disagreement.PROBE, masking.PROBE, orthography.PROBE, memorisation.PROBE, marks.PROBE]


def probe_of(measure: str) -> Probe | None:
    """The probe whose verdicts are on this measure."""
    return next((probe for probe in PROBES if probe.measure == measure), None)
