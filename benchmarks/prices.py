"""How many prices the `product` extra gets right, and how many wrong.

    python -m benchmarks.prices FOLDER

FOLDER is a checkout of scrapinghub/product-extraction-benchmark at cba97d7, whose pages and labels
are Zyte's (MIT licence). A price on a page that is labelled with none counts as wrong.
"""

import argparse
import gzip
import json
import sys
from decimal import Decimal
from pathlib import Path

from sitemapper.readers.document import Parser
from sitemapper.web.urls import Canonicalizer, Resolver

LEAST_RIGHT = 96
MOST_WRONG = 4


def main() -> int:
    arguments = argparse.ArgumentParser(prog="python -m benchmarks.prices")
    arguments.add_argument("folder", type=Path)
    dataset = arguments.parse_args().folder / "dataset"
    if not (dataset / "ground-truth.json").is_file():
        arguments.error(f"{dataset} has no ground-truth.json")
    labels = json.loads((dataset / "ground-truth.json").read_bytes())
    parser = Parser(Resolver(Canonicalizer(), hash), extras=("product",))
    right = wrong = 0
    for name, label in labels.items():
        body = gzip.decompress((dataset / "html" / f"{name}.html.gz").read_bytes())
        document = parser.parse(body, label["url"], {"content-type": "text/html; charset=utf-8"})
        price = (document.extras["product"] or {}).get("price")
        if price is None:
            continue
        if Decimal(price) in map(Decimal, label.get("price", [])):
            right += 1
        else:
            wrong += 1
            print(f"{price} where the label is {label.get('price')}: {label['url']}")
    labelled = sum("price" in label for label in labels.values())
    print(f"{right} of {labelled} prices right, {wrong} wrong, on {len(labels)} pages")
    return 0 if right >= LEAST_RIGHT and wrong <= MOST_WRONG else 1


if __name__ == "__main__":
    sys.exit(main())
