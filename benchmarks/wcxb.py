"""The word F1 of the `markdown` extra on the development pages of WCXB.

    python -m benchmarks.wcxb FOLDER

FOLDER is a checkout of Murrough-Foley/web-content-extraction-benchmark at c039d5e (CC BY 4.0). Only
its dev/ is read. Each page is scored on its own, by the words of its Markdown without images and
link targets, and the scores are averaged. The model has learned from these pages: for a figure from
pages that it has not seen, see benchmarks/train.py.
"""

import argparse
import gzip
import json
import re
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from typing import NamedTuple
from urllib.parse import urlsplit

from benchmarks.markdown import SYNTAX
from sitemapper.readers.document import Parser
from sitemapper.web.urls import Canonicalizer, Resolver, resolve

HEADERS = {"content-type": "text/html; charset=utf-8"}
LEAST_F1 = 0.85
LEAST_RECALL = 0.92


class Sample(NamedTuple):
    """A page, and the text that its main content is labelled with."""

    url: str
    kind: str
    body: bytes
    reference: str

    @property
    def site(self) -> str:
        """The host's last two names, or three under a suffix such as co.uk."""
        names = (urlsplit(self.url).hostname or "").split(".")
        return ".".join(names[-3:] if names[-2:-1] in (["co"], ["com"], ["org"]) else names[-2:])


def samples(folder: Path) -> Iterator[Sample]:
    labels = sorted((folder / "dev" / "ground-truth").glob("*.json"))
    if not labels:
        sys.exit(f"{folder} has no dev/ground-truth/.")
    for path in labels:
        label = json.loads(path.read_bytes())
        yield Sample(
            url=resolve(label.get("url") or "") or f"http://{path.stem}.test/",
            kind=label["_internal"]["page_type"]["primary"],
            body=gzip.decompress((folder / "dev" / "html" / f"{path.stem}.html.gz").read_bytes()),
            reference=label["ground_truth"].get("main_content") or "",
        )


def words_of(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


class Scores:
    """The precision, recall and F1 of each page, by its kind."""

    def __init__(self) -> None:
        self._by_kind: dict[str, list[tuple[float, float, float]]] = defaultdict(list)

    def add(self, sample: Sample, markdown: str) -> None:
        ours = Counter(words_of(SYNTAX.sub(" ", markdown)))
        reference = Counter(words_of(sample.reference))
        shared = (ours & reference).total()
        if shared:
            precision, recall = shared / ours.total(), shared / reference.total()
            score = (precision, recall, 2 * precision * recall / (precision + recall))
        else:
            score = (float(ours == reference),) * 3
        self._by_kind[sample.kind].append(score)
        self._by_kind["all"].append(score)

    def show(self) -> bool:
        """Prints the table, and returns whether the targets are reached."""
        print("| Kind | Pages | Precision | Recall | F1 |\n|---|---|---|---|---|")
        for kind, scores in sorted(self._by_kind.items()):
            means = " | ".join(f"{mean(column):.3f}" for column in zip(*scores, strict=True))
            print(f"| {kind} | {len(scores):,} | {means} |")
        _, recalls, f1s = zip(*self._by_kind["all"], strict=True)
        print(f"\n{sum(recall < 0.5 for recall in recalls)} pages lose over half of their words.")
        return mean(f1s) >= LEAST_F1 and mean(recalls) >= LEAST_RECALL


def main() -> int:
    arguments = argparse.ArgumentParser(prog="python -m benchmarks.wcxb")
    arguments.add_argument("folder", type=Path)
    parser = Parser(Resolver(Canonicalizer(), hash), extras=("markdown",))
    scores = Scores()
    seconds = 0.0
    for sample in samples(arguments.parse_args().folder):
        start = time.process_time()
        document = parser.parse(sample.body, sample.url, HEADERS)
        seconds += time.process_time() - start
        scores.add(sample, document.extras["markdown"])
    print(f"Reading the pages took {seconds:.1f} s of CPU.\n")
    return 0 if scores.show() else 1


if __name__ == "__main__":
    sys.exit(main())
