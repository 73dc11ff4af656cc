"""Reading arguments and settings, and giving them back in the command that continues a run."""

import json
import shlex

import pytest
from scrapy.settings import default_settings
from support.given import arguments_with, settings_with

from sitemapper import settings as defaults
from sitemapper.config.arguments import Arguments, own_arguments, site_of
from sitemapper.config.options import SETTINGS, Options
from sitemapper.config.secrets import masked
from sitemapper.config.stock import NO_EFFECT, check_components, unused_settings
from sitemapper.errors import UsageError
from sitemapper.output.rerun import CommandLine, rerun_command
from sitemapper.store.runs import differing_settings


def options_with(**given):
    return Options.read(settings_with(**given))


def test_each_setting_of_ours_is_declared():
    declared = {setting.name for setting in SETTINGS.values()}
    read_elsewhere = {
        "SITEMAPPER_LOGIN_FORM",
        "SITEMAPPER_TARGETS",
        "SITEMAPPER_CONTACT",
        "SITEMAPPER_STORE",
    }
    ours = {name for name in dir(defaults) if name.startswith("SITEMAPPER_")}
    assert ours - declared == read_elsewhere


@pytest.mark.parametrize("priority", ["project", "spider", "cmdline"])
def test_the_audit_turns_on_only_what_the_user_has_not_set(priority):
    settings = settings_with(priority, SITEMAPPER_SITEMAPS=False)
    settings.set("SITEMAPPER_AUDIT", "True", "cmdline")
    options = Options.read(settings)
    assert (options.sitemaps, options.check_assets, options.check_external) == (False, True, False)


def test_a_setting_that_an_earlier_run_did_not_have_does_not_differ():
    earlier = options_with().stored()
    del earlier["SITEMAPPER_OBEY_NOFOLLOW"], earlier["SITEMAPPER_TRAP_LIMITS"]["params"]
    assert differing_settings(earlier, options_with().stored()) == []
    changed = options_with(SITEMAPPER_FOLLOW_LINKS=False, SITEMAPPER_CONTENT="body", DEPTH_LIMIT=0)
    expected = ["SITEMAPPER_FOLLOW_LINKS", "SITEMAPPER_CONTENT"]
    assert changed.differences(earlier, may_rise=True) == expected


def test_no_secret_and_no_ignore_rule_is_stored():
    options = options_with(
        SITEMAPPER_COOKIES="/home/secret/cookies.txt",
        SITEMAPPER_PROXY="http://me:secret@proxy.test:1",
        SITEMAPPER_LOGIN_PROOF="secret",
        SITEMAPPER_IGNORE='{"url": "secret"}',
    )
    assert options.ignore == ({"url": "secret"},)
    assert "secret" not in json.dumps(options.stored()) + repr(options)


def test_scrapys_switches_are_read():
    assert options_with().retry_statuses == {408, *range(500, 600)}
    for spelling in ("500,403", "[500, 403]", [500, 403]):
        assert options_with(RETRY_HTTP_CODES=spelling).retry_statuses == {403, 500}
    assert options_with(RETRY_ENABLED="False").retries == 0
    assert not options_with(CRAWLSPIDER_FOLLOW_LINKS="0").follow_links


def test_a_setting_with_no_effect_gets_a_warning_only_when_it_is_changed():
    assert not list(unused_settings(settings_with(HTTPCACHE_ENABLED="False", DEPTH_PRIORITY="0")))
    for name in " ".join(NO_EFFECT.values()).split():
        assert name in vars(default_settings) or name == "CONCURRENT_REQUESTS_PER_IP"
        value = {"a": 1} if isinstance(vars(default_settings).get(name), dict) else "7"
        (warning,) = unused_settings(settings_with(**{name: value}))
        assert warning.startswith(f"{name} has no effect")
    off = {"scrapy.downloadermiddlewares.retry.RetryMiddleware": None}
    (warning,) = unused_settings(settings_with(DOWNLOADER_MIDDLEWARES=off))
    assert "RETRY_ENABLED" in warning


@pytest.mark.parametrize(
    "given",
    [
        {"SCHEDULER": "scrapy.core.scheduler.Scheduler"},
        {"TWISTED_REACTOR": "twisted.internet.epollreactor.EPollReactor"},
    ],
)
def test_what_would_crawl_nothing_is_refused(given):
    with pytest.raises(UsageError, match=next(iter(given))):
        check_components(settings_with(**given))


@pytest.mark.parametrize("start", ["./site/", "site", "site/", "/srv/www", "file:///x", "a.html"])
def test_a_folder_as_start_names_the_setting_for_it(start, tmp_path, monkeypatch):
    (tmp_path / "site").mkdir()
    (tmp_path / "a.html").touch()
    (tmp_path / "a.test").mkdir()
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UsageError, match="SITEMAPPER_DOCUMENT_ROOT"):
        arguments_with(start=start)
    assert arguments_with(start="a.test").starts == ("https://a.test/",)


def test_only_a_subclass_takes_arguments_of_its_own():
    settings = settings_with(SITEMAPPER_TARGETS={"tea": {"start": "a.test", "kind": "green"}})
    given = {"target": "tea", "size": "9", "_job": "1"}
    assert own_arguments(given, settings, takes_any=True) == {"kind": "green", "size": "9"}
    with pytest.raises(UsageError, match="unknown key 'kind'"):
        own_arguments(given, settings, takes_any=False)


@pytest.mark.parametrize(
    ("name", "text", "shown"),
    [
        ("DEFAULT_REQUEST_HEADERS", '{"X-Team": "s3", "Accept": "a"}', '"***", "Accept": "a"'),
        ("SITEMAPPER_TARGETS", '{"a": {"DEFAULT_REQUEST_HEADERS": {"Cookie": "s3"}}}', "Cookie"),
        ("SITEMAPPER_TARGETS", '{"a": {"start": ["https://me:s3@a.test/"]}}', "a.test"),
        ("SITEMAPPER_PROXY", "me:my s3@proxy.test:1", "***@proxy.test:1"),
        ("SITEMAPPER_STORE", "postgresql://me@db.test/x?password=s3", "db.test"),
        ("FEEDS", '{"ftp://me:s3@a.test/a.csv": {}}', "a.csv"),
        ("HTTPAUTH_PASS", "s3", "***"),
        ("AWS_SECRET_ACCESS_KEY", "s3", "***"),
        ("api_token", "s3", "***"),
        ("SITEMAPPER_COOKIES", "cookies.txt", "cookies.txt"),
        ("HTTPAUTH_USER", "me", "me"),
        ("SITEMAPPER_FIELDS", '{"key": "b::text", "token": {"css": "i"}}', '"key": "b::text"'),
    ],
)
def test_secrets_are_masked(name, text, shown):
    assert shown in masked(name, text) and "s3" not in masked(name, text)


def test_a_mask_that_is_pasted_back_is_refused():
    with pytest.raises(UsageError, match="Cookie has"):
        headers = settings_with(DEFAULT_REQUEST_HEADERS={"Cookie": "***"})
        Arguments.read({"start": "a.test"}, headers)
    with pytest.raises(UsageError, match="start has"):
        arguments_with(start="https://***@a.test/")


def test_the_line_to_continue_is_short_with_many_start_urls():
    many = [f"a{n}.test" for n in range(50)] + ["https://me:pw@b.test/"]
    arguments = arguments_with(start=" ".join(many), resume="no", _command_line=CommandLine())
    words = shlex.split(rerun_command("site", arguments, []))
    assert words[2:] == ["site", "-a", "start=a0.test https://***@b.test/", "-a", "resume=yes"]


def test_the_line_to_continue_a_script():
    line = rerun_command("menu", arguments_with(start=["a.test"]), ["DEPTH_LIMIT=0"])
    assert line.startswith("process.crawl('menu', start='a.test', resume='yes')")
    assert line.endswith("DEPTH_LIMIT=0")


def test_a_tilde_that_names_no_user_is_a_plain_name():
    options = options_with(SITEMAPPER_DIR="~nobody-here/crawls", SITEMAPPER_COOKIES="~$jar.txt")
    assert options.location.directory.parts == ("~nobody-here", "crawls")
    assert options.cookies_file.name == "~$jar.txt"
    with pytest.raises(UsageError, match="Cannot read start_file"):
        Arguments.read({"start_file": "~$list.csv"}, settings_with())


@pytest.mark.parametrize(
    ("target", "site"),
    [({"site": 2026}, "2026"), ({"site": "a b"}, "a_b"), ({}, "shop"), (7, "shop")],
)
def test_a_target_names_its_site(target, site):
    assert site_of("shop", settings_with(SITEMAPPER_TARGETS={"shop": target})) == site
