import numpy as np
import pytest

from earwitness.backends import encodings
from earwitness.backends.encodings import remembered, sharing_encodings

ONE, OTHER = np.ones(4, np.float32), np.zeros(4, np.float32)


@pytest.fixture
def is_encoded():
    """Tell whether the encoder had to run."""

    def ask(encoder, samples):
        calls = []
        states = remembered(encoder, samples, lambda heard: calls.append(heard) or heard + 1)
        assert states.tolist() == (samples + 1).tolist()
        return bool(calls)

    return ask


def test_only_the_same_encoder_on_the_same_audio_is_spared_and_only_inside_the_block(is_encoded):
    with sharing_encodings():
        asked = [("a", ONE), ("a", ONE.copy()), ("b", ONE), ("a", OTHER)]
        assert [is_encoded(*pair) for pair in asked] == [True, False, True, True]
    assert [is_encoded("a", ONE), is_encoded("a", ONE)] == [True, True]


def test_a_full_store_keeps_its_first_windows(is_encoded, monkeypatch):
    monkeypatch.setattr(encodings, "MAX_BYTES", ONE.nbytes)
    with sharing_encodings():
        assert [is_encoded("a", samples) for samples in (ONE, OTHER, ONE, OTHER)] == [True, True, False, True]
