"""The sites, and what is true of each. The lists are model-labelled."""

import os
from pathlib import Path

from benchmarks.measure import HERE
from benchmarks.truth.score import Change, Fault, Site

SHARED = Path(os.environ.get("BENCHMARK_SCRIPTS", HERE.parents[1] / "shared/sites"))
OWN = HERE / "truth/scripts"

# No application here writes descriptions or long texts for all its pages.
# On a busy machine, any page can be slow.
ADVICE = Fault("missing_description duplicate_description thin_content bad_h1 long_title slow_page")

_PRICES_AND_A_STOCK = """
StockRecord.objects.filter(product_id__in=[27, 40, 77]).update(price=9)
StockRecord.objects.filter(product_id=55).update(num_in_stock=0)
"""
_A_POST_AND_AN_EDIT = """
wp_insert_post(['post_title' => 'A new harvest', 'post_content' => '<p>The first flush.</p>',
                'post_status' => 'publish', 'post_author' => 1]);
$post = get_page_by_path('tea-note-38', OBJECT, 'post');
wp_update_post(['ID' => $post->ID, 'post_content' => '<p>Corrected.</p>' . $post->post_content]);
"""

# An application that names no canonical shows one page at many URLs.
NO_CANONICALS = Fault("duplicate duplicate_title near_duplicate")

OSCAR = Site(
    name="oscar",
    script=SHARED / "oscar",
    start="http://127.0.0.23:8083/",
    # Two requests at once for a new thumbnail give it two names, which is a true change.
    settings={"CONCURRENT_REQUESTS_PER_DOMAIN": "1"},
    real_pages={
        r"/catalogue/[^/]+_(?:\d\d?|1[01]\d|120)/$": 238,
        r"/category/[^?]+/$": 32,
        r"/reviews/\d+/$": 84,
        r"/en/(?:about|delivery|size-guide|black-friday)/$": 4,
    },
    faults=[
        Fault("broken", "/en/privacy/"),
        Fault("redirect", "/sale/"),
        Fault("broken", "_9999/"),
        Fault("broken", "care-label.png"),
        Fault("broken_fragment", "#europe"),
        Fault("broken", "www.fellfjord.test"),
        Fault("broken", "/returns-form/"),
        Fault("bad_sitemap_entry", "_7/$"),
        Fault("bad_sitemap_entry", "_9/$"),
        Fault("bad_sitemap_entry", "/stoves"),
        Fault("orphan", "/black-friday/"),
        Fault("bad_canonical", "_9998/$"),
        Fault("bad_canonical bad_sitemap_entry", "_16/$"),
        Fault("bad_hreflang", "_10/$"),
        Fault("duplicate_title", "_1[34]/$"),
        Fault("heavy_file", "hero.jpg"),
        Fault("missing_alt", "hero.jpg"),
        Fault("thin_content", "_5/$"),
        Fault("missing_description", "_5/$"),
        Fault("bad_h1", "_6/$"),
        Fault("long_title", "_15/$"),
        Fault("bad_structured_data", "_11/$"),
        Fault("bad_structured_data", "_12/$"),
        Fault("near_duplicate", "_[689]1/$"),
        Fault("duplicate_description", "_[689]1/$"),
        Fault("slow_page", "/size-guide/"),
        Fault("trap", "selected_facets"),
    ],
    also_true=[
        ADVICE,
        Fault("broken bad_hreflang", "_7/$"),
        Fault("bad_sitemap_entry bad_hreflang", "_(?:8|9|16)/$"),
        Fault("bad_hreflang duplicate_title near_duplicate", "_10/"),
        Fault("near_duplicate", "_1[34]/"),
        Fault("bad_structured_data", "_1[12]/reviews/"),
        Fault("bad_canonical", "/en/about/"),
        Fault("orphan", "stove"),
        Fault("duplicate near_duplicate", "/about/|/delivery/"),
        Fault("redirect", r":8083/(?:en/|de/)?$|/accounts/|/offers/$|/reviews/"),
        Fault(
            "not_in_sitemap duplicate duplicate_title near_duplicate",
            r"/reviews/|/accounts/|/basket/|/password-reset/|/offers/|/search/|[?&]page=|/de/"
            r"|/en/(?:catalogue/)?$",
        ),
    ],
    changes=[
        Change(
            "three prices and a stock",
            ("py", _PRICES_AND_A_STOCK),
            news=[f"/en/catalogue/[^/]+_{number}/$" for number in (27, 40, 55, 77)],
        )
    ],
)

WORDPRESS = Site(
    name="wordpress",
    script=SHARED / "wordpress",
    start="http://127.0.0.21:8081/",
    real_pages={
        r"/\d{4}/\d\d/(?!\d+/|page/)[^/?]+/$": 61,
        r":8081/(?:about|landing|pricing|sample-page)/$": 4,
    },
    faults=[
        *(Fault("broken", url) for url in ("/jobs-gone/", "css-gone.png", "/no-such-page/")),
        *(Fault("broken", url) for url in ("/gone.jpg", "inline-gone.jpg", "pot-768x576.jpg")),
        *(Fault("broken", url) for url in ("www.example.invalid", "/members/$")),
        Fault("broken_fragment", "#nope"),
        Fault("redirect", "/about$"),
        Fault("soft_404", "/old-offer/"),
        *(Fault("malformed_link", url) for url in ("^http://$", "^htp:", "exa mple")),
        *(Fault("bad_canonical", url) for url in ("/canon-gone/", "//127.0.0.98")),
        *(Fault("duplicate_title", url) for url in ("same-title/", "same-title-2/")),
        Fault("bad_hreflang", "/ueber-gone/"),
        *(Fault("orphan", url) for url in ("/landing/", "/pricing/", "/sample-page/")),
    ],
    also_true=[
        ADVICE,
        Fault("near_duplicate", "note-3[06]/|:8081/$|/author/|/tag/"),
        Fault("missing_alt", "/pot"),
        Fault("bad_sitemap_entry", "note-3[34]/|/old-offer/"),
        Fault("not_in_sitemap duplicate near_duplicate", r"/\d{4}/(?:\d\d/){0,2}$|/page/\d+/"),
    ],
    changes=[
        Change(
            "a new post and an edit",
            ("php", _A_POST_AND_AN_EDIT),
            news=["/a-new-harvest/$", "/tea-note-38/$"],
        )
    ],
)

_MEDIAWIKI = {
    "script": OWN / "mediawiki",
    "start": "http://127.0.0.26:8086/",
    "real_pages": {
        r"[/=](?:Tea_\d+|Main_Page)$": 41,
        r"[/=]Category:\w+$": 4,
        r"[/=]Talk:Tea_\d+$": 3,
    },
    "faults": [Fault("broken", "prices.pdf"), Fault("broken_fragment", "#Storage")],
    "also_true": [
        ADVICE,
        Fault("trap"),
        Fault("redirect", r":8086/(?:index\.php|COPYING)?$|Special:"),
        # A special page with an empty list answers 404, and so do the wiki's own examples.
        Fault("broken", r"Special:|/rest\.php|/favicon\.ico|[/=]\$1$"),
        Fault("soft_404", "/COPYING$"),
        # With URLs by query, an article also answers under its path, and names no canonical.
        Fault("duplicate duplicate_title near_duplicate", r"[/=](?:Tea_\d+|Main_Page)$"),
        # The skin links to pages that nobody has written.
        Fault("broken", r"[/=](?:Tea_wiki|Talk|User|User_talk|Category_talk|Help):|Unwritten"),
    ],
    "changes": [Change("an edit", ("edit", "Tea 39", "A new text."), ["Tea_39$"], ["Tea_39"])],
}
MEDIAWIKI = Site(name="mediawiki", **_MEDIAWIKI)
MEDIAWIKI_BY_QUERY = Site(name="mediawiki-query", env={"WIKI_URLS": "query"}, **_MEDIAWIKI)

DOKUWIKI = Site(
    name="dokuwiki",
    script=OWN / "dokuwiki",
    start="http://127.0.0.27:8087/",
    real_pages={r"\?id=[\w:]+tea\d+$": 30},
    faults=[Fault("broken", "prices.pdf"), Fault("broken_fragment", "#storage")],
    also_true=[ADVICE, Fault("trap"), Fault("redirect", ":8087/$")],
    changes=[Change("an edit", ("edit", "green:tea30", "A new text."), ["tea30$"], ["tea30"])],
)

TRAC = Site(
    name="trac",
    script=OWN / "trac",
    start="http://127.0.0.28:8088/",
    real_pages={r"/ticket/\d+$": 60, r"/milestone/\w+$": 4, r"/wiki/[\w/]+$": 50},
    also_true=[
        ADVICE,
        NO_CANONICALS,
        Fault("trap redirect"),
        # A new Trac has no logo and no login, and its own guide has dead links.
        Fault("broken blocked", r"logo\.png|/login|/register|/newticket|/admin/|/prefs/|=sql&"),
        Fault("broken_fragment", r"/wiki/|#comment:1$"),
    ],
)

CLUB = Site(
    name="club",
    script=OWN / "club",
    start="http://127.0.0.29:8089/",
    real_pages={r"/topic/[^/]+/$": 75, r"/topic/[^/]+/\?page=2$": 21, r"/profile/\d+/$": 8},
    faults=[Fault("trap", "/schedule/")],
    also_true=[
        ADVICE,
        NO_CANONICALS,
        Fault("heavy_file", r"vendor\.min|fa-brands"),
    ],
)

FOSSIL = Site(
    name="fossil",
    script=OWN / "fossil",
    start="http://127.0.0.30:8090/",
    real_pages={r"/wiki\?name=Tea\d+(?:&p)?$": 10, r"/tktview/\w+$": 20},
    also_true=[ADVICE, NO_CANONICALS, Fault("trap redirect"), Fault("broken", "cherrypicks")],
)

_DEPLOY = Change("a deploy", ("build",), env={"RELEASE": "2"})
_EDIT = {"RELEASE": "3", "EDIT": "1"}

REACT = Site(
    name="react",
    script=SHARED / "apps",
    start="http://127.0.0.24:8084/",
    settings={"SITEMAPPER_RENDER_CLICK": "#more", "SITEMAPPER_RENDER_POST": "/graphql$"},
    real_pages={
        r":8084/(?:pricing|about|faq|products|blog|status|stores|team)?$": 9,
        r"/products/[1-8]$": 8,
        r"/blog/[1-5]$": 5,
    },
    faults=[
        *(Fault("soft_404", url) for url in ("/careers", "/products/99", "/york", "/keemun")),
        *(Fault("soft_404", url) for url in ("founders.jpg", "brochure.pdf")),
        Fault("broken_fragment", "#refunds"),
        Fault("redirect", "/old-pricing"),
        *(Fault("script_error", url) for url in ("/reports", "/calculator", "/partners")),
    ],
    also_true=[ADVICE, Fault("redirect", "/account$")],
    changes=[_DEPLOY, Change("a price", ("build",), ["/products/2$"], env=_EDIT)],
)

DOCSIFY = Site(
    name="docsify",
    script=SHARED / "apps",
    start="http://127.0.0.25:8085/",
    real_pages={r":8085/$": 1, r"#/(?!upgrade)[\w/]+$": 15},
    faults=[
        Fault("soft_404", "#/upgrade"),
        Fault("broken_fragment", "id=proxies"),
        Fault("broken", "flow.png"),
    ],
    # A page that is not in the sidebar gets the home page's title.
    also_true=[ADVICE, Fault("duplicate_title", ":8085/$|/advanced$")],
    changes=[_DEPLOY, Change("a limit", ("build",), ["#/api/limits$"], env=_EDIT)],
)

_ALL = (OSCAR, WORDPRESS, MEDIAWIKI, MEDIAWIKI_BY_QUERY, DOKUWIKI, TRAC, CLUB, FOSSIL)
SITES = {site.name: site for site in (*_ALL, REACT, DOCSIFY)}
