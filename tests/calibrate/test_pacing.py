from types import SimpleNamespace

from earwitness.console import progress as console
from earwitness.features.calibrate.pacing import WHOLE, Phase, WholeProgress


def test_a_log_says_how_long_is_left_of_a_task_and_of_the_whole(capsys, monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(console, "time", SimpleNamespace(monotonic=lambda: clock.now))
    with console.show_progress() as progress:
        whole = WholeProgress(progress, [Phase("Training", 70, 0.5), Phase("More", 80, 1)])
        update = whole.update
        for now, done in [(0, 30), (5, 32), (20, 40), (80, 70)]:
            clock.now = now
            update("Training", done, 70)
        update("More than was expected", 0, 500)
        update("More than was expected", 500, 500)
        whole.finish()
    assert capsys.readouterr().err.splitlines() == [
        f"{WHOLE}: 0/100",
        "Training: 30/70",
        "Training: 40/70, about 60 seconds left",
        f"{WHOLE}: 5/100, about 6.3 minutes left",
        "Training: 70/70",
        f"{WHOLE}: 20/100, about 5.3 minutes left",
        "More than was expected: 0/500",
        "More than was expected: 500/500",
        f"{WHOLE}: 100/100",
    ]
