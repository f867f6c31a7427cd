import pytest
from marks.markable import REFERENCES, seeded_key, write

import earwitness
from earwitness.cli import main


@pytest.fixture
def corpus(tmp_path):
    rows = ({"id": name, "text": text, "speaker": f"s{at % 12}"} for at, (name, text) in enumerate(REFERENCES.items()))
    return write(tmp_path / "corpus.jsonl", rows)


@pytest.fixture
def key(tmp_path):
    return seeded_key(tmp_path / "marks.key")


@pytest.fixture
def marked(corpus, key, tmp_path):
    earwitness.mark_corpus(corpus, key, tmp_path / "release")
    return tmp_path / "release/marked.jsonl"


@pytest.fixture
def run(capsys):
    """Give a command's stdout and stderr as one line."""

    def command(*arguments, status=0):
        assert main(list(map(str, arguments))) == status
        return " ".join(" ".join(capsys.readouterr()).split())

    return command
