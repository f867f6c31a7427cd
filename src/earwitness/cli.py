"""The list of commands, and the exit codes. Only the command that runs is imported."""

import atexit
import gc
import sys
from collections.abc import Mapping, Sequence

from cyclopts import App, CycloptsError, Group, Parameter

from earwitness.console.streams import discard, guarded_streams
from earwitness.core.disk import is_full, stop_if_full
from earwitness.core.errors import EarwitnessError, InputError

EXIT_BAD_INPUT = 2
EXIT_STOPPED = 3

# Each command's place in `features`, and its line in the list of commands.
COMMANDS = {
    "Is a model copying the benchmark?": {
        "audit.command:audit": "Test models for signs of fitting a benchmark.",
        "review.command:review": "Listen to an audit's disputed places, and decide them.",
        "explain.command:explain": "Find what triggers a model's copying, and how to turn it off.",
        "calibrate.commands:calibrate": "Measure how often an audit is wrong.",
        "calibrate.commands:plant": "Make a flawed benchmark, and a model that copies it.",
        "calibrate.commands:demo": "Plant such a model, and catch it.",
        "examples:examples": "Write the example files that the guides use.",
    },
    "Which model is best?": {
        "transcribe.command:transcribe": "Run models over a corpus, and save what they write.",
        "score.command:score": "Give each model's error rates, with intervals and ranks.",
        "benchmark.commands:benchmark": "Choose a model on your own audio, by a plan.",
        "leaderboard.command:leaderboard": "Build a leaderboard site from results.",
        "leaderboard.submissions:submission": "Make, check and sign a leaderboard's entries.",
    },
}
CORPUS_COMMANDS = {
    "Preparing a test set": {
        "corpus.commands:build": "Cut long recordings into clips.",
        "corpus.commands:check": "Check the make-up, consent, audio and references.",
        "corpus.commands:leaks": "Find clips that are also in tuning data or a benchmark.",
        "corpus.commands:size": "Estimate how many clips it takes to show a difference.",
        "corpus.commands:split": "Split into parts that share no speaker or recording.",
        "benchmark.commands:lock": "Freeze a plan before it is run.",
    },
    "Publishing it": {
        "marks.commands:mark": "Mark the references, so that training on them can be proved.",
        "marks.commands:prove": "Check a finding against a key and its commitment.",
    },
    "Protecting it": {
        "sealing.commands:keygen": "Make a key.",
        "sealing.commands:seal": "Encrypt a corpus into a vault.",
        "sealing.commands:add": "Seal more clips into a vault.",
        "sealing.commands:keys": "List or change who can open a vault.",
        "sealing.commands:policy": "Show or store a vault's privacy policy.",
        "sealing.commands:inventory": "List what a vault holds.",
        "sealing.commands:verify": "Check every file of a vault, and its log.",
        "sealing.commands:release": "Release the aggregates of a stored result.",
        "sealing.commands:export": "Write a stored result, or the clips, out in the clear.",
        "sealing.commands:purge": "Delete clips, with all that came from them.",
        "sealing.commands:scan": "Look for traces of a vault elsewhere.",
    },
}


def command_line(arguments: Sequence[str]) -> App:
    app = App(
        name="earwitness",
        help="Tell whether a speech recogniser writes what it hears or what the benchmark expects.",
        default_parameter=Parameter(negative=()),
        suppress_keyboard_interrupt=False,
        result_action="return_value",
    )
    corpus = App(name="corpus", help="Prepare and protect a test set of your own.", group="Your own test set")
    app.command(corpus)
    _add_commands(app, COMMANDS, arguments[:1])
    _add_commands(corpus, CORPUS_COMMANDS, arguments[1:2])
    return app


def _add_commands(app: App, groups: Mapping[str, Mapping[str, str]], chosen: Sequence[str]) -> None:
    for title, commands in groups.items():
        group = Group.create_ordered(title)
        for order, (place, summary) in enumerate(commands.items()):
            # A summary would take the place of the chosen command's own help.
            line = None if place.partition(":")[2] in chosen else summary
            app.command(f"earwitness.features.{place}", help=line, group=group, sort_key=order)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit code."""
    # Searching millions of small tuples for cycles, on the way and at exit, would take a third of the time.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    try:
        return _run(sys.argv[1:] if arguments is None else arguments)
    except (CycloptsError, InputError) as error:
        return _fail(str(error), EXIT_BAD_INPUT)
    except EarwitnessError as error:
        return _fail(str(error), EXIT_STOPPED)
    except KeyboardInterrupt:
        return _fail("Interrupted. Finished work is cached: run the same command to resume.", EXIT_STOPPED)
    except BrokenPipeError:
        discard(sys.stdout)  # The reader went away, as `head` does.
    return 0


def _run(arguments: Sequence[str]) -> int:
    try:
        with guarded_streams():
            return command_line(arguments)(arguments, exit_on_error=False, print_error=False) or 0
    except OSError as error:  # From a library's own files, such as temporary ones.
        stop_if_full(error, error.filename or "A working file")
        raise


def _fail(message: str, code: int) -> int:
    from earwitness.render.wording import printable  # Starting up needs none of `render`.

    try:
        print("earwitness: " + printable(" ".join(message.splitlines())), file=sys.stderr, flush=True)
    except OSError as error:
        if not is_full(error):
            raise
        discard(sys.stderr)
    return code
