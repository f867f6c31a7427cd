"""The program that `piper:` runs as its child: lines of text in, and for each a line with a WAV file in base64 out.

Piper's own command can only keep several renditions apart by writing them to the disk, where sealed text must not go.
"""

import base64
import io
import json
import os
import sys
import wave
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def main(weights: str, noise_scale: str, noise_w_scale: str, pause_s: str, cores: str) -> None:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # ONNX Runtime would otherwise report its use to Microsoft.
    import onnxruntime  # type: ignore[import-untyped, unused-ignore]
    from piper import PhonemeType, PiperConfig, PiperVoice, SynthesisConfig

    config = PiperConfig.from_dict(json.loads(Path(f"{weights}.json").read_bytes()))
    lines = sys.stdin.readlines()
    # A line for each core is less work than all cores on each line.
    # Of Piper's ways to find phonemes, only eSpeak is locked against other threads.
    at_once = max(1, min(int(cores), len(lines))) if config.phoneme_type == PhonemeType.ESPEAK else 1
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(cores) // at_once
    voice = PiperVoice(onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"]), config)
    settings = SynthesisConfig(noise_scale=float(noise_scale), noise_w_scale=float(noise_w_scale))
    pause = b"\0\0" * int(config.sample_rate * float(pause_s))

    def spoken(line: str) -> bytes:
        sentences = [sentence.audio_int16_bytes for sentence in voice.synthesize(line.strip(), settings)]
        file = io.BytesIO()
        with wave.open(file, "wb") as sound:
            sound.setparams((1, 2, config.sample_rate, 0, "NONE", ""))
            sound.writeframes(pause.join(sentences))
        return file.getvalue()

    with ThreadPoolExecutor(at_once) as pool:
        for rendition in pool.map(spoken, lines):
            print(base64.b64encode(rendition).decode())


if __name__ == "__main__":
    main(*sys.argv[1:])
