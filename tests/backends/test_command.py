import json
import os
import shlex
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from backends.conformance import Conformance
from synthetic import write_rows
from tones import install, tones

from earwitness import audit, transcribe, word_errors
from earwitness.backends import open_model, programs
from earwitness.core.errors import CapabilityError, InputError
from earwitness.core.running import RunOptions
from earwitness.formats.result_json import summary_json
from earwitness.run import Runner, dispatch

EXAMPLE = Path(__file__).parents[2] / "examples/command/recogniser.py"
PROGRAM = """
import base64, hashlib, json, os, sys, time

declared, fault, log = json.loads(sys.argv[1]), sys.argv[2], open(sys.argv[3], "a+", buffering=1)
for line in sys.stdin:
    question = json.loads(line)
    answer = {"id": question["id"], **(declared if question["ask"] == "describe" else {})}
    clips = [base64.b64decode(clip["wav"])[44:] for clip in question.get("clips", [])]
    answer["texts"] = [f"{len(pcm) // 200} {hashlib.sha256(pcm).hexdigest()[:8]}" for pcm in clips]
    log.seek(0)
    first = "transcribe" not in log.read()
    print(os.getpid(), question["ask"], file=log)
    exec(fault)
    print(json.dumps(answer), flush=True)
"""


def command(folder, fault="", pins="name=fake", **declared):
    (folder / "fake.py").write_text(PROGRAM)
    declared = json.dumps({"protocol": 1, "revision": "r1", **declared})
    return f"command:{pins} " + shlex.join(
        [sys.executable, "-S", f"{folder}/fake.py", declared, fault, f"{folder}/log"]
    )


def run(spec, folder, clips=3, **options):
    options = RunOptions(**options)
    with Runner(folder / "cache", options=options) as runner:
        return runner.run(open_model(spec, options), tones(folder, clips), "command")


def asked(folder):
    return [line.split() for line in (folder / "log").read_text().splitlines()]


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(dispatch, "FIRST_WAIT_S", 0.01)


class TestConformance(Conformance):
    @pytest.fixture(scope="class")
    @classmethod
    def model(cls, tmp_path_factory):
        return open_model(command(tmp_path_factory.mktemp("command"), window_s=10, batch_size=2))

    @pytest.fixture
    def broken(self, tmp_path):
        return open_model(command(tmp_path, "assert question['ask'] != 'load'"))


def test_the_worked_example_transcribes_real_speech(shared, tmp_path):
    speech = shared / "data/librispeech/test-clean/1089/134686/1089-134686-0004.flac"
    row = {"audio_filepath": str(speech), "text": "Good night, husband.", "offset": 3.6, "duration": 1.6}
    spec = f"command:name=pocketsphinx {shlex.join([sys.executable, str(EXAMPLE)])}"
    (file,) = transcribe(write_rows(tmp_path / "one.jsonl", [row]), [spec], tmp_path).files
    written = json.loads(file.path.read_text())
    assert word_errors(written["text"], written["pred_text"]).errors <= 1
    assert (written["model"], written["engine"], written["revision"][:13]) == (
        "pocketsphinx",
        "command",
        "pocketsphinx ",
    )


def test_one_child_hears_every_clip_and_is_gone_afterwards(tmp_path):
    assert [response.text.split()[0] for response in run(command(tmp_path), tmp_path)] == ["1", "2", "3"]
    pids, asks = zip(*asked(tmp_path), strict=True)
    assert asks == ("describe", "describe", "load", "transcribe", "transcribe", "transcribe")
    assert len(set(pids[1:])) == 1
    with pytest.raises(ProcessLookupError):
        os.kill(int(pids[-1]), 0)


@pytest.mark.parametrize(
    ("fault", "kind"),
    [
        ("time.sleep(60)", "timeout"),
        ("sys.exit(3)", "crashed"),
        ("print('Loading the model')", "malformed_reply"),
        ("answer['id'] -= 1", "malformed_reply"),
        ("answer['texts'] *= 2", "malformed_reply"),
        ("answer['texts'] = [None]", "malformed_reply"),
    ],
)
@pytest.mark.slow
def test_a_child_that_hangs_crashes_or_babbles_is_replaced(tmp_path, fault, kind):
    responses = run(command(tmp_path, f"if clips and first: {fault}"), tmp_path, timeout_s=2)
    assert [response.text.split()[0] for response in responses] == ["1", "2", "3"]
    assert [[attempt.failure for attempt in one.attempts] for one in responses] == [[kind, None], [None], [None]]
    with pytest.raises(ProcessLookupError):
        os.kill(int(asked(tmp_path)[1][0]), 0)


def test_an_error_that_the_child_reports_fails_one_clip_and_keeps_the_child(tmp_path):
    spec = command(tmp_path, "if 400 in map(len, clips): answer['error'] = 'too quiet'", batch_size=3)
    responses = run(spec, tmp_path)
    assert [one.failure and one.failure.message for one in responses] == [None, "fake failed (too quiet).", None]
    assert [ask for _, ask in asked(tmp_path)].count("load") == 1


@pytest.mark.parametrize("workers", [None, 2])
@pytest.mark.slow
def test_a_child_gets_no_shell_and_only_the_variables_that_are_named(tmp_path, monkeypatch, workers):
    monkeypatch.setenv("EARWITNESS_PASS_ENV", "ITS_*, DEEPGRAM_API_KEY EARWITNESS_IDENTITY")
    named = ["DEEPGRAM_API_KEY", "ITS_OWN"]
    for name in ("EARWITNESS_IDENTITY", "EARWITNESS_KEY_A", "OPENAI_API_KEY", "AWS_SECRET_ACCESS_KEY", *named):
        monkeypatch.setenv(name, "secret")
    seen = "sys.argv[4:] + sorted(name for name in os.environ if os.environ[name] == 'secret')"
    spec = command(tmp_path, f"answer['texts'] = [str({seen})]")
    assert run(f"{spec} $HOME ; *", tmp_path, clips=1, workers=workers)[0].text == str(["$HOME", ";", "*", *named])


def test_a_key_among_the_arguments_reaches_no_name_or_file_of_an_unsealed_run(tmp_path):
    secrets = "--api-key hunter2 --token='hunter 3' MY_SECRET=hunter4 'Auth: Bearer hunter5' x://me:hunter6@host"
    spec, corpus = f"{command(tmp_path, pins='')} {secrets} --max-tokens 99", tmp_path / "tones.jsonl"
    tones(tmp_path, 2)
    (file,) = transcribe(corpus, [spec], tmp_path / "out").files
    result = audit(corpora=[corpus], models=[spec], probes=["disagreement"])
    assert "hunter" not in f"{file.path.name} {file.path.read_text()} {summary_json(result)}"
    assert file.model.endswith("--max-tokens 99")


def test_the_cache_follows_the_declared_revision_the_pin_and_the_arguments(tmp_path):
    def is_cached(revision, pins="", fault=""):
        (tmp_path / "revision").write_text(revision)
        fault += f"answer['revision'] = open({str(tmp_path / 'revision')!r}).read()"
        return run(command(tmp_path, fault, pins), tmp_path, clips=1)[0].cached

    assert [is_cached("a"), is_cached("a", "name=renamed"), is_cached("b")] == [False, True, False]
    assert [is_cached("", "revision=c"), is_cached("", "revision=c"), is_cached("a", fault="0;")] == [
        False,
        True,
        False,
    ]


@pytest.mark.parametrize("edited", ["fake.py", "helper.py", "words/__init__.py", "words/rare.py", "settings.txt"])
def test_an_edit_to_a_programs_files_is_not_answered_from_the_cache(tmp_path, edited):
    spec = f"{command(tmp_path)} --settings={tmp_path}/settings.txt"
    (tmp_path / "words").mkdir()
    texts = {"fake.py": f"import helper\n{PROGRAM}", "helper.py": "import words", "settings.txt": ""}
    texts |= {"words/__init__.py": "from . import rare", "words/rare.py": "", "unused.py": ""}
    for name, text in texts.items():
        (tmp_path / name).write_text(text)

    def is_cached_after(name):
        (tmp_path / name).write_text(texts[name] + "\n# Edited.")
        return run(spec, tmp_path, clips=1)[0].cached

    run(spec, tmp_path, clips=1)
    assert [is_cached_after("unused.py"), is_cached_after(edited), is_cached_after(edited)] == [True, False, True]


def test_an_edit_to_a_module_that_python_runs_by_name_is_noticed_too(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    spec = command(tmp_path).replace(f"{tmp_path}/fake.py", "-m fake")
    assert [run(spec, tmp_path, clips=1)[0].cached for _ in range(2)] == [False, True]
    (tmp_path / "fake.py").write_text(PROGRAM.replace("// 200", "// 20"))
    assert run(spec, tmp_path, clips=1)[0].text.startswith("10 ")


def test_a_script_that_is_edited_during_a_run_does_not_answer_for_its_earlier_self(tmp_path):
    model = open_model(command(tmp_path))
    (tmp_path / "fake.py").write_text(PROGRAM.replace("// 200", "// 20"))
    with Runner(tmp_path / "cache") as runner, pytest.raises(InputError, match="edited since"):
        runner.run(model, tones(tmp_path, 1), "command")


@pytest.mark.parametrize(
    ("declared", "told"), [({}, "zh"), ({"languages": ["zh-TW", "en"]}, "zh-TW"), ({"regions": ["*"]}, "zh-TW")]
)
def test_a_program_gets_a_region_if_it_asks_and_can_name_the_model_that_answered(tmp_path, declared, told):
    fault = "if clips: answer.update(texts=[question['clips'][0]['language']], model='acme-7')"
    (request,) = tones(tmp_path, 1)
    with Runner(tmp_path / "cache") as runner:
        model = open_model(command(tmp_path, fault, **declared))
        (response,) = runner.run(model, [replace(request, language="zh_tw")], "command")
    assert (response.text, response.answered_by) == (told, "acme-7")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"revision": ""}, "declares no revision"),
        ({"protocol": 2}, "speaks protocol 2"),
        ({"batch_size": "many"}, "wrongly. batch_size"),
        ({"fault": "import nemo"}, "exit code 1: ModuleNotFoundError"),
        ({"fault": "print('hello')"}, "logs to stderr"),
        ({"fault": "answer['revision'] = str(os.getpid())"}, "differently now"),
    ],
)
def test_a_child_that_cannot_start_is_one_clear_error(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        run(command(tmp_path, **changes), tmp_path)


@pytest.mark.parametrize(
    ("line", "message"), [("./absent", "can't be run"), ("a 'b", "quotes"), ("name=a", "no program")]
)
def test_a_bad_command_line_is_refused(line, message):
    with pytest.raises(InputError, match=message):
        open_model(f"command:{line}")


def test_another_package_adds_a_scheme_but_cannot_replace_one(tmp_path, monkeypatch):
    schemes = {"sizer": "tones:Sizer", "command": "tones:Sizer", "lost": "absent:open", "odd": "builtins:slice"}
    monkeypatch.syspath_prepend(install(tmp_path / "plugin", **schemes))
    assert [response.text for response in run(f"sizer:{tmp_path}", tmp_path)] == ["1", "2", "wrong"]
    for spec, error, message in [
        ("command:./absent", InputError, "can't be run"),
        ("lost:x", CapabilityError, "absent:open can't be loaded"),
        ("odd:x", CapabilityError, "gave no model"),
        ("unknown:x", InputError, "The schemes are: hf, .*sizer"),
    ]:
        with pytest.raises(error, match=message):
            open_model(spec)
    monkeypatch.syspath_prepend(install(tmp_path / "rival", sizer="other:Sizer"))
    with pytest.raises(InputError, match="both offer"):
        open_model("sizer:x")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (r"C:\asr\python.exe .\new\run.py", [r"C:\asr\python.exe", r".\new\run.py"]),
        (
            r'"C:\Program Files\asr.exe" --dir="D:\my models\" ""',
            [r"C:\Program Files\asr.exe", "--dir=D:\\my models\\", ""],
        ),
        (r"\\server\share\asr.exe C:\O'Brien\it's.bin", [r"\\server\share\asr.exe", r"C:\O'Brien\it's.bin"]),
        (r"""'C:\my asr\a.exe' '{"beams": 1}' #1""", [r"C:\my asr\a.exe", '{"beams": 1}', "#1"]),
    ],
)
def test_on_windows_a_backslash_is_part_of_the_path(line, words, monkeypatch):
    monkeypatch.setattr(programs, "ON_WINDOWS", True)
    assert programs.split_line(line) == words
    for quote in "\"'":
        with pytest.raises(InputError, match="Check its quotes"):
            open_model(f"command:{line} {quote}open")


def test_elsewhere_a_backslash_escapes_unless_the_line_names_a_drive(tmp_path):
    assert programs.split_line(r"my\ asr 'C:\a b'") == ["my asr", r"C:\a b"]
    (tmp_path / "echo.py").write_text(
        "import json, sys\n"
        "print(json.dumps({'id': json.loads(input())['id'], 'protocol': 1, 'revision': sys.argv[1]}), flush=True)"
    )
    model = open_model(rf'command:"{sys.executable}" "{tmp_path}/echo.py" --model=C:\models\tiny.bin')
    assert model.info.revision == r"--model=C:\models\tiny.bin"
