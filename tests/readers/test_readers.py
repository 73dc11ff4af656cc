"""A crawl runs only the readers that it needs, and fetches again only for one that is new."""

from support.reading import parse

from sitemapper.readers.document import READERS
from sitemapper.readers.facts import Facts
from sitemapper.readers.page import When

OF_AN_AUDIT = [reader.name for reader in READERS if reader.when is When.AUDIT]


def test_a_document_names_its_readers():
    plain = Facts.unpack(parse("Tea").facts.pack())
    full = parse("Tea", extras=("product",), audit=True).facts
    assert plain.has("head", "links", "main")
    assert not any(map(plain.has, ["product", "markdown", *OF_AN_AUDIT]))
    assert full.has("product", *OF_AN_AUDIT)
    assert full.is_read_like(plain, "main")
    assert not Facts(readers="main:1").is_read_like(plain, "main")


def test_only_an_audit_fetches_again_for_its_readers_and_that_is_no_change(project, site):
    site.etags = True
    site.page("/")

    def crawl(audit):
        project.crawl(site, SITEMAPPER_AUDIT=audit)
        record = project.pages["/"]
        return record["not_modified"], record["changed"]

    crawl(audit=False)
    assert crawl(audit=True) == (False, False)
    assert crawl(audit=False) == (True, False)
