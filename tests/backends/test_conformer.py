"""Our FastConformer against transformers' own, and its int8."""

import copy
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from earwitness.backends import memory, open_model
from earwitness.core.errors import CapabilityError
from earwitness.core.running import RunOptions

torch = pytest.importorskip("torch")

from earwitness.backends import quantising  # noqa: E402
from earwitness.backends.families import conformer  # noqa: E402

pytestmark = [pytest.mark.models, pytest.mark.filterwarnings("ignore::UserWarning")]

needs_vnni = pytest.mark.skipif(not quantising.has_exact_products(), reason="This processor has no VNNI.")


@pytest.fixture(scope="module")
def miniature(tmp_path_factory):
    """A Parakeet whose norms and position biases are not at their neutral starting values."""
    from backends.miniatures import BUILDERS

    folder = tmp_path_factory.mktemp("ctc")
    network, _, inputs = BUILDERS["ctc"](folder)
    generator = torch.Generator().manual_seed(0)
    for name, values in network.state_dict().items():
        if "bias" in name or "running_mean" in name:
            values.normal_(0, 0.3, generator=generator)
    network.save_pretrained(folder)
    return f"hf:{folder}", network, inputs


@pytest.fixture
def windows(read_speech):
    speech = read_speech[0][0][8_000:]
    return [speech[:2_000], speech[:32_100], speech[:16_050], speech[4_000:30_100]]


def distance(found, exact):
    return float((found - exact).norm() / exact.norm())


@pytest.mark.parametrize(("frames", "replicas"), [(1, 1), (30, 1), (1000, 1), (1000, 2)])
@torch.inference_mode()
def test_windows_that_share_products_get_the_states_that_transformers_gives_each(
    frames, replicas, miniature, windows, monkeypatch
):
    monkeypatch.setattr(conformer, "CPU_FRAMES", frames)
    monkeypatch.setattr(conformer, "POSITIONS_STEP", 4)
    monkeypatch.setattr(conformer, "REPLICA_WINDOWS", 2)
    monkeypatch.setattr(torch, "get_num_threads", lambda: replicas)
    monkeypatch.setattr(torch, "set_num_threads", lambda count: None)
    spec, original, inputs = miniature
    for window, states in zip(windows, open_model(spec)._loaded()._encode_all(windows), strict=True):
        expected = original.encoder(**inputs(window))
        real_frames = int(expected.attention_mask.sum())
        torch.testing.assert_close(states, expected.last_hidden_state[:, :real_frames], atol=1e-4, rtol=1e-4)


@needs_vnni
@torch.inference_mode()
def test_int8_is_near_float32_and_its_states_do_not_depend_on_the_batch(miniature, windows):
    exact = open_model(miniature[0])._loaded().encode(windows[1])
    network = open_model(miniature[0], RunOptions(precision="int8"))._loaded()
    alone = network.encode(windows[1])
    assert 1e-4 < distance(alone, exact) < 0.1
    assert distance(network._encode_all(windows)[1], alone) < 1e-5


@needs_vnni
@torch.no_grad()
def test_a_norms_large_bias_no_longer_blunts_int8_once_it_is_moved():
    torch.manual_seed(0)
    plain, frames = torch.nn.Sequential(torch.nn.LayerNorm(64), torch.nn.Linear(64, 32)), torch.randn(20, 64)
    plain[0].bias[3] = 100
    moved, exact = copy.deepcopy(plain), plain(frames)
    quantising.move_shift(*moved)
    torch.testing.assert_close(moved(frames), exact)
    for network in (plain, moved):
        quantising.quantise(network, lambda name: True)
    assert distance(moved(frames), exact) < distance(plain(frames), exact) / 5


@pytest.mark.slow
def test_int8_is_refused_where_its_products_would_overflow(miniature):
    code = "from earwitness.backends import open_model; from earwitness import RunOptions; "
    code += f"open_model({miniature[0]!r}, RunOptions(precision='int8')).load()"
    without_vnni = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    ran = subprocess.run([sys.executable, "-c", code], env=without_vnni, capture_output=True, text=True)
    assert "int8 needs an x86 processor with VNNI" in ran.stderr


def test_only_a_precision_whose_text_can_depend_on_its_batch_says_so_in_its_identity(miniature):
    for precision, is_said in {"float32": False, "bfloat16": True, "int8": True}.items():
        assert ("batches" in open_model(miniature[0], RunOptions(precision=precision)).info.decoding) == is_said


def test_int8_declares_no_experiments_and_refuses_to_be_steered(miniature, tmp_path):
    info = open_model(miniature[0], RunOptions(precision="int8")).info
    assert (info.tasks, info.interventions) == (("transcribe", "score"), ())
    with pytest.raises(CapabilityError, match="can't be steered"):
        open_model(miniature[0], RunOptions(precision="int8", steer=tmp_path))


def test_weights_that_a_container_has_no_room_for_are_refused_with_a_precision_that_fits(
    miniature, tmp_path, monkeypatch
):
    spec, original, _ = miniature
    (tmp_path / "unlimited").write_text("max\n")
    (tmp_path / "limited").write_text(f"{3 * original.num_parameters()}\n")
    monkeypatch.setattr(memory, "CONTAINER_LIMITS", [tmp_path / name for name in ("absent", "unlimited", "limited")])
    with pytest.raises(CapabilityError, match=r"to load in int8, .* Use --precision bfloat16"):
        open_model(spec, RunOptions(precision="int8")).load()
    open_model(spec, RunOptions(precision="bfloat16")).load()


@pytest.mark.skipif(sys.platform != "linux", reason="It reads Linux's list of mapped files.")
@pytest.mark.parametrize("precision", ["bfloat16", pytest.param("int8", marks=needs_vnni)])
def test_a_converted_model_lets_go_of_its_float32_weights(precision, miniature, tmp_path):
    folder = shutil.copytree(miniature[0].removeprefix("hf:"), tmp_path / "copy")
    exact, converted = (open_model(f"hf:{folder}", RunOptions(precision=name)) for name in ("float32", precision))
    converted.load()
    assert str(folder) not in Path("/proc/self/maps").read_text()
    exact.load()
    assert str(folder) in Path("/proc/self/maps").read_text()


def test_one_long_clip_that_fills_the_memory_is_heard_in_smaller_batches(miniature, read_speech, monkeypatch):
    network, speech, sizes = open_model(miniature[0])._loaded(), read_speech[0][0], []
    expected, encode_all = network.transcribe([speech], ["en"], 0.5, 32), network._encode_all

    def in_little_room(windows):
        sizes.append(len(windows))
        if len(windows) > 2:
            raise RuntimeError("DefaultCPUAllocator: can't allocate memory")
        return encode_all(windows)

    monkeypatch.setattr(network, "_encode_all", in_little_room)
    assert network.transcribe([speech], ["en"], 0.5, 32) == expected
    assert sizes[0] > 2 >= sizes[-1]
