"""Trains the model behind the `markdown` extra, and writes sitemapper/heuristics/relevance.json.

    pip install lightgbm scipy
    python -m benchmarks.train FOLDER [--cross-validate]

The data is dev/ of WCXB (see benchmarks/wcxb.py; by Murrough Foley, CC BY 4.0), and 60 pages of
each of the manuals of benchmarks/markdown.py. With --cross-validate nothing is written. The sites
are split five ways, and each fifth is scored by a model that was trained on the other four.
"""

import argparse
import json
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path

import lightgbm
import numpy as np
from scipy import optimize, sparse, special
from turbohtml import Element

from benchmarks import markdown as manuals
from benchmarks.wcxb import HEADERS, Sample, Scores, samples, words_of
from sitemapper.heuristics import features, relevance
from sitemapper.heuristics.passages import Layout, Passage
from sitemapper.readers.document import Parser
from sitemapper.readers.markdown import layout_of, markdown_of
from sitemapper.readers.page import Page, Stage
from sitemapper.web.urls import Canonicalizer, Resolver
from sitemapper.web.visible import as_one_line

MODEL = Path(relevance.__file__).with_suffix(".json")
FOLDS = 5
PAGES_OF_A_MANUAL = 60
GRAM = 4
# By a term's first character: on how many sites it must occur, and how hard it is held to 0.
LEAST_SITES = defaultdict(lambda: 60, {".": 12, "<": 12, "=": 12})
PENALTIES = defaultdict(lambda: 60, {".": 250, "<": 250, "=": 5})
TREES = 200
BOOSTING = {
    "objective": "cross_entropy",
    "num_leaves": 28,
    "learning_rate": 0.09,
    "extra_trees": True,
    "min_data_in_leaf": 100,
    "min_sum_hessian_in_leaf": 60,
    "lambda_l2": 100,
    "feature_fraction": 0.35,
    "bagging_fraction": 0.5,
    "bagging_freq": 1,
    "max_bin": 31,
    "num_threads": 1,
    "seed": 1,
    "verbose": -1,
}


@dataclass
class Example:
    """A page to learn from. Each passage has terms, a label from 0 to 1, and an importance."""

    site: str
    fold: int
    layout: Layout
    terms: list[list[str]]
    labels: list[float]
    importance: list[float]


def shown_page(sample: Sample) -> Page:
    page = Page(Parser(Resolver(Canonicalizer(), hash)), sample.body, sample.url, HEADERS)
    page.enter(Stage.TEXT)
    page.enter(Stage.SHOWN)
    return page


def fold_of(name: str) -> int:
    return zlib.crc32(name.encode()) % FOLDS


def examples(folder: Path) -> Iterator[Example]:
    for sample in samples(folder):
        layout = layout_of(shown_page(sample))
        texts = list(map(passage_words, layout.passages))
        labels = labels_of(layout, texts, sample.reference)
        yield example(sample.site, fold_of(sample.site), layout, texts, labels)
    for manual, css in manuals.MANUALS.items():
        paths = manuals.pages_of(manual)
        if not paths:
            raise SystemExit(f"Install Debian's package of the {manual} manual.")
        for path in paths[:: len(paths) // PAGES_OF_A_MANUAL]:
            page = shown_page(Sample("http://docs.test/", "", path.read_bytes(), ""))
            layout = layout_of(page)
            roots = page.markup.tree.select(css)
            inside = {each for root in roots for each in root.iter_elements(include_self=True)}
            labels = [float(passage.box.element in inside) for passage in layout.passages]
            texts = list(map(passage_words, layout.passages))
            yield example(manual, fold_of(path.name), layout, texts, labels)


def example(
    site: str, fold: int, layout: Layout, texts: list[tuple[str, ...]], labels: list[float]
) -> Example:
    unnamed = features.wrappers(layout)
    names: dict[object, list[str]] = {None: []}
    for box in layout.boxes:
        own = [] if box in unnamed else sorted(features.name_terms(box.tag, box.names))
        names[box] = names[box.parent] + own
    terms = [names[each.box] + sorted(features.text_terms(each)) for each in layout.passages]
    # Each page counts the same in the score, so a word of a short page counts for more.
    sizes = np.array(list(map(len, texts)))
    importance = np.minimum(0.15, (sizes + 2) / max(100, sizes @ labels, 0.3 * sizes.sum()))
    # The trees of all the pages would take gigabytes.
    for passage in layout.passages:
        passage.nodes = []
    for box in layout.boxes:
        box.element = None
    return Example(site, fold, layout, terms, labels, list(importance))


def passage_words(passage: Passage) -> tuple[str, ...]:
    return tuple(words_of(as_one_line(Element("div", children=map(deepcopy, passage.nodes)))))


def labels_of(layout: Layout, texts: list[tuple[str, ...]], reference: str) -> list[float]:
    """For each passage, the share of its words that lie in runs of words that the reference has."""

    def grams(words: list[str]) -> list[tuple[str, ...]]:
        return list(zip(*(words[start:] for start in range(GRAM)), strict=False))

    on_page = grams([word for text in texts for word in text])
    wanted, present = Counter(grams(words_of(reference))), Counter(on_page)
    shares = np.array([min(1, wanted[gram] / present[gram]) for gram in on_page])
    covered = np.zeros(len(on_page) + GRAM)
    for offset in range(GRAM):
        window = covered[offset : offset + len(shares)]
        np.maximum(window, shares, out=window)

    lines = Counter(tuple(words_of(line)) for line in reference.split("\n"))
    places = defaultdict(list)
    for index, text in enumerate(texts):
        places[text].append(index)
    labels = []
    start = 0
    for text in texts:
        as_a_line = min(1, lines[text] / len(places[text]))
        labels.append(max(covered[start : start + len(text)].mean(), as_a_line) if text else 0)
        start += len(text)

    # Of a sentence that the page has twice and the reference once, the first is the content.
    for text, indexes in places.items():
        if len(indexes) > 1 and len(" ".join(text)) > 40:
            left = sum(labels[index] for index in indexes)
            for index in sorted(indexes, key=lambda index: -layout.passages[index].box.zone):
                labels[index] = min(1, left)
                left -= labels[index]
    return labels


def train(pages: list[Example]) -> dict[str, object]:
    """Returns the model in the form of its file."""
    labels = np.concatenate([page.labels for page in pages])
    importance = np.concatenate([page.importance for page in pages])
    importance /= importance.mean()
    folds = np.concatenate([[page.fold] * len(page.labels) for page in pages])
    terms, counts = count_terms(pages)

    def weights_without(fold: int | None) -> dict[str, float]:
        rows = folds != fold
        return fit_weights(terms, counts[rows], labels[rows], np.sqrt(importance[rows]))

    # The trees must learn how good the first guess is on sites that its weights have not seen.
    weights = {fold: features.Weights(weights_without(fold)) for fold in set(folds)}
    rows = np.concatenate([table_of(page, weights[page.fold]) for page in pages if page.labels])
    booster = lightgbm.train(BOOSTING, lightgbm.Dataset(rows, labels, weight=importance), TREES)
    return stored_trees(booster) | {"weights": weights_without(None)}


def table_of(page: Example, weights: features.Weights) -> np.ndarray:
    rows = features.Features(page.layout, weights).rows(range(len(page.labels)))
    return np.array([sum(row, ()) for row in rows], np.float32)


def count_terms(pages: list[Example]) -> tuple[list[str], sparse.csr_matrix]:
    """The terms that many sites use, and how often each passage has each."""
    sites = defaultdict(set)
    for page in pages:
        for term in set().union(*page.terms):
            sites[term].add(page.site)
    terms = sorted(term for term in sites if len(sites[term]) >= LEAST_SITES[term[0]])
    columns = {term: column for column, term in enumerate(terms)}
    rows = [[columns[t] for t in row if t in columns] for page in pages for row in page.terms]
    cells = np.concatenate(rows).astype(np.int32)
    starts = np.cumsum([0, *map(len, rows)])
    counts = sparse.csr_matrix((np.ones(len(cells)), cells, starts), (len(rows), len(terms)))
    counts.sum_duplicates()
    return terms, counts


def fit_weights(
    terms: list[str], counts: sparse.csr_matrix, labels: np.ndarray, importance: np.ndarray
) -> dict[str, float]:
    """Logistic regression. Each weight is scaled by its curvature, so that few steps do."""
    importance = importance / importance.mean()
    penalties = np.array([PENALTIES[term[0]] for term in terms])
    scales = 1 / np.sqrt(0.15 * (counts.power(2).T @ importance) + penalties)

    def loss(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        weights = scaled * scales
        scores = counts @ weights
        value = importance @ (np.logaddexp(0, scores) - labels * scores)
        slope = counts.T @ (importance * (special.expit(scores) - labels))
        return value + penalties @ weights**2 / 2, (slope + penalties * weights) * scales

    start = np.zeros(len(terms))
    found = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 40})
    weights = zip(terms, map(float, found.x * scales), strict=True)
    return {term: round(weight, 2) for term, weight in weights if abs(weight) >= 0.015}


def stored_trees(booster: lightgbm.Booster) -> dict[str, object]:
    """The trees, with each leaf as a whole number from 0 to 255 above its tree's lowest."""
    trees = [tree["tree_structure"] for tree in booster.dump_model()["tree_info"]]

    def leaves(node: dict) -> list[float]:
        if "leaf_value" in node:
            return [node["leaf_value"]]
        return leaves(node["left_child"]) + leaves(node["right_child"])

    def stored(node: dict, lowest: float) -> object:
        if "leaf_value" in node:
            return round((node["leaf_value"] - lowest) / scale)
        children = [stored(node[side], lowest) for side in ("left_child", "right_child")]
        return [node["split_feature"], float(f"{node['threshold']:.6g}"), *children]

    lowests = [min(leaves(tree)) for tree in trees]
    scale = max(np.ptp(leaves(tree)) for tree in trees) / 255
    return {
        "features": booster.num_feature(),
        "scale": scale,
        "bias": sum(lowests),
        "trees": list(map(stored, trees, lowests)),
    }


def cross_validate(folder: Path, pages: list[Example]) -> bool:
    others = ([page for page in pages if page.fold != fold] for fold in range(FOLDS))
    models = [relevance.Model(train(seen)) for seen in others]
    scores = Scores()
    for sample in samples(folder):
        scores.add(sample, markdown_of(shown_page(sample), models[fold_of(sample.site)]))
    return scores.show()


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.train")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cross-validate", action="store_true")
    arguments = parser.parse_args()
    pages = list(examples(arguments.folder))
    if arguments.cross_validate:
        return 0 if cross_validate(arguments.folder, pages) else 1
    model = json.dumps(train(pages), ensure_ascii=False, separators=(",", ":"))
    MODEL.write_text(model + "\n", encoding="utf-8")
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
