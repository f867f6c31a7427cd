from random import Random

import pytest

from earwitness.core.corpus import AudioSource
from earwitness.core.models import Lesson
from earwitness.run.files import flac_bytes

pytestmark = pytest.mark.models

TEXTS = ("Not what was said.", "Nor this.")


def test_the_cheaper_loss_is_that_of_the_whole_decoder_on_every_frame(whisper, read_speech, tmp_path, monkeypatch):
    import torch

    from earwitness.backends import tuning

    network, examples = whisper._loaded(), []
    for number, ((samples, _), text) in enumerate(zip(read_speech, TEXTS, strict=False)):
        (tmp_path / f"{number}.flac").write_bytes(flac_bytes(samples))
        examples.append(tuning.encoded(network, Lesson(AudioSource(str(tmp_path / f"{number}.flac")), text, "en")))
    with torch.no_grad():
        nats = [
            network.force(example.states[None], text, "en").nats for example, text in zip(examples, TEXTS, strict=True)
        ]
        expected = float(torch.cat(nats).mean())
        assert float(tuning._DecoderLoss(network, Random(0))(examples)) == pytest.approx(expected, rel=0.1)
        monkeypatch.setattr(tuning, "PADDING_FRAMES", 1500)
        monkeypatch.setattr(tuning, "RIVALS", network.model.config.vocab_size)
        assert float(tuning._DecoderLoss(network, Random(0))(examples)) == pytest.approx(expected, rel=1e-4)
