"""The ways that conformers.py times. Run as a script, this times one and prints its figures.

It imports what it needs late, so that start-up counts it, and so that an earlier release can run it.
"""

import json
import resource
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np

LOOP_BATCH = 8
LOOP_TOKENS = 2000
"""Canary's checkpoint sets no limit, and transformers would then stop after 20 tokens."""


def opened(name: str, precision: str):
    from earwitness.backends import open_model
    from earwitness.core.running import RunOptions

    return open_model(f"hf:{name}", RunOptions(device="cpu", precision=precision))


def transcriber(model):
    """Give the model batches of the size that it asks for, longest first, as the runner does."""
    size = model.info.batch_size

    def transcribe(clips):
        batches = [clips[at : at + size] for at in range(0, len(clips), size)]
        return [text for batch in batches for text in model.transcribe(batch, ["en"] * len(batch))]

    return transcribe


def ours(precision: str, name: str, folder: Path):
    return transcriber(opened(name, precision))


def original(name: str):
    import torch
    import transformers

    from earwitness.backends.checkpoints import find_checkpoint
    from earwitness.backends.devices import cores

    torch.set_num_threads(cores())
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    checkpoint = find_checkpoint(name)
    architecture = getattr(transformers, checkpoint.config()["architectures"][0])
    model = architecture.from_pretrained(checkpoint.fetch(), dtype=torch.float32)
    return model, transformers.AutoProcessor.from_pretrained(checkpoint.folder)


def loop(name: str, folder: Path):
    model, processor = original(name)

    def transcribe(clips):
        texts = []
        for at in range(0, len(clips), LOOP_BATCH):
            batch = clips[at : at + LOOP_BATCH]
            if hasattr(processor, "apply_transcription_request"):
                inputs = processor.apply_transcription_request(batch, "en")
            else:
                inputs = processor(batch, sampling_rate=16_000, return_tensors="pt")
            written = model.generate(**inputs, max_new_tokens=LOOP_TOKENS)
            texts += processor.batch_decode(getattr(written, "sequences", written), skip_special_tokens=True)
        return [text.strip() for text in texts]

    return transcribe


def export(name: str, folder: Path) -> None:
    """Write the encoder for ONNX Runtime and OpenVINO, and ONNX Runtime's dynamic int8 of its products."""
    if (folder / "int8.onnx").is_file():
        return
    import torch
    from onnxruntime.quantization import quantize_dynamic

    class States(torch.nn.Module):
        def __init__(self, encoder):
            super().__init__()
            self.encoder = encoder

        def forward(self, mel):
            return self.encoder(mel).last_hidden_state

    encoder, path = original(name)[0].get_encoder(), str(folder / "float32.onnx")
    example = torch.zeros(1, 100, encoder.config.num_mel_bins)
    with torch.no_grad():
        varying = {"input_names": ["mel"], "dynamic_axes": {"mel": {1: "frames"}}}
        torch.onnx.export(States(encoder).eval(), (example,), path, dynamo=False, **varying)
    quantize_dynamic(path, folder / "int8.onnx", op_types_to_quantize=["MatMul"], per_channel=True)


def with_encoder(name: str, encode):
    import torch

    model = opened(name, "float32")
    network = model._loaded()

    def encode_all(windows):
        mels = [network._extract(one).input_features[:, : len(one) // 160].numpy() for one in windows]
        return [network.finish(torch.from_numpy(encode(mel))) for mel in mels]

    network._encode_all = encode_all
    # The other runtime hears each clip alone, so close calls need no second pass.
    network.precision = "borrowed"
    return transcriber(model)


def onnx_runtime(precision: str, name: str, folder: Path):
    import onnxruntime

    from earwitness.backends.devices import cores

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = cores()
    # Threads that spin between calls would take the cores from the decoder.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(folder / f"{precision}.onnx", options, ["CPUExecutionProvider"])
    return with_encoder(name, lambda mel: session.run(None, {"mel": mel})[0])


def open_vino(name: str, folder: Path):
    import openvino

    from earwitness.backends.devices import cores

    settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": cores()}
    compiled = openvino.Core().compile_model(folder / "float32.onnx", "CPU", settings)
    return with_encoder(name, lambda mel: compiled(mel)[0])


WAYS = {
    "56e0eef": partial(ours, "float32"),
    "float32": partial(ours, "float32"),
    "int8": partial(ours, "int8"),
    "bfloat16": partial(ours, "bfloat16"),
    "loop": loop,
    "onnxruntime": partial(onnx_runtime, "float32"),
    "onnxruntime-int8": partial(onnx_runtime, "int8"),
    "openvino": open_vino,
}


def main(way: str, name: str, folder: str) -> None:
    clips = sorted(enumerate(np.load(Path(folder, "clips.npz")).values()), key=lambda pair: -len(pair[1]))
    began = time.perf_counter()
    transcribe = WAYS[way](name, Path(folder))
    transcribe([clips[0][1][:16_000]])
    ready, ready_cpu = time.perf_counter(), time.process_time()
    texts = transcribe([clip for _, clip in clips])
    figures = {"wall_s": time.perf_counter() - ready, "cpu_s": time.process_time() - ready_cpu}
    figures["start_up_s"] = ready - began
    figures["peak_gb"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    figures["texts"] = [text for _, text in sorted(zip((place for place, _ in clips), texts, strict=True))]
    print(json.dumps(figures))


if __name__ == "__main__":
    main(*sys.argv[1:])
