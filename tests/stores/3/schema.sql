-- Format 3. One site's store, for SQLite and PostgreSQL alike. docs/store.md explains the tables.
-- A "key" is a URL's identity: 63 bits of its request fingerprint. Times are Unix seconds.

CREATE TABLE meta (
    format INTEGER NOT NULL,
    site TEXT NOT NULL
);

CREATE TABLE runs (
    id INTEGER PRIMARY KEY,
    starts TEXT NOT NULL,                     -- JSON
    settings TEXT NOT NULL,                   -- JSON
    started_at DOUBLE PRECISION NOT NULL,
    active_at DOUBLE PRECISION NOT NULL,
    finished_at DOUBLE PRECISION,
    outcome TEXT,                             -- null while running, and after a kill
    cut_short INTEGER NOT NULL DEFAULT 1,
    counted BIGINT NOT NULL DEFAULT 0,        -- places taken under the ceiling
    rechecked INTEGER NOT NULL DEFAULT 0,
    review INTEGER NOT NULL DEFAULT 0,        -- see Review in rows.py
    compared_with INTEGER,                    -- the earlier run, once `diffs` has this one's
    terms TEXT NOT NULL DEFAULT '{{}}'        -- JSON: see Terms in runs.py
);

CREATE TABLE workers (
    id TEXT PRIMARY KEY,
    writer TEXT NOT NULL,                     -- stands for one worker and its feeds
    alive_until DOUBLE PRECISION NOT NULL
);

-- What politeness must remember, also from one run to the next.
CREATE TABLE hosts (
    name TEXT PRIMARY KEY,
    owner TEXT,                               -- the worker that holds the lease
    wanted_by TEXT,
    answered_at DOUBLE PRECISION NOT NULL DEFAULT 0,
    held_until DOUBLE PRECISION NOT NULL DEFAULT 0,
    held_by INTEGER NOT NULL DEFAULT 0,       -- the status that asked for it
    crawl_delay DOUBLE PRECISION NOT NULL DEFAULT 0
);

CREATE TABLE run_hosts (
    run INTEGER NOT NULL,
    name TEXT NOT NULL,
    adopted INTEGER NOT NULL DEFAULT 0,       -- a start URL redirected here, to its www. twin
    stopped TEXT,                             -- why
    PRIMARY KEY (run, name)
);

CREATE TABLE robots (
    run INTEGER NOT NULL,
    origin TEXT NOT NULL,
    fetched_at DOUBLE PRECISION NOT NULL,
    body {bytes} NOT NULL,
    PRIMARY KEY (run, origin)
);

CREATE TABLE urls (
    id {serial},
    run INTEGER NOT NULL,
    key BIGINT NOT NULL,
    url TEXT NOT NULL,
    request TEXT,                             -- the spelling to send, if it is another
    host TEXT NOT NULL,                       -- of the next request
    source TEXT,
    via TEXT NOT NULL,
    stage INTEGER NOT NULL DEFAULT 0,         -- see Stage in rows.py
    distance INTEGER NOT NULL DEFAULT 0,      -- clicks, or sitemaps within sitemaps
    rule INTEGER NOT NULL DEFAULT 0,
    listed INTEGER NOT NULL DEFAULT 0,
    embedded INTEGER NOT NULL DEFAULT 0,
    kind TEXT NOT NULL,
    state TEXT NOT NULL,                      -- queued, skipped or done
    reason TEXT,
    detail TEXT,
    due_at DOUBLE PRECISION NOT NULL DEFAULT 0,
    tries INTEGER NOT NULL DEFAULT 0,
    step INTEGER NOT NULL DEFAULT 0,          -- outcomes stored, so that none is stored twice
    counted INTEGER NOT NULL DEFAULT 0,
    chain TEXT,                               -- JSON: the redirects so far
    status INTEGER,
    error TEXT,
    target BIGINT,                            -- the key that it redirects to
    document BIGINT,
    cause TEXT,                               -- of the failure: see Cause in web/failures.py
    content_type TEXT,
    bytes BIGINT,                             -- of an embedded file as it is sent, if known
    revisit_after DOUBLE PRECISION,           -- of a link to another site, which has a due_at too
    UNIQUE (run, key)
);
-- Reading a whole run through this index follows the table's own order.
CREATE INDEX urls_of_run ON urls {by_run};
CREATE INDEX queue ON urls (run, host, stage, distance, due_at, id) WHERE state = 'queued';

CREATE TABLE quotas (
    run INTEGER NOT NULL,
    key BIGINT NOT NULL,
    used BIGINT NOT NULL,
    PRIMARY KEY (run, key)
);

CREATE TABLE attempts (
    run INTEGER NOT NULL,
    host TEXT NOT NULL,
    url TEXT NOT NULL,
    at DOUBLE PRECISION NOT NULL,
    retry INTEGER NOT NULL,
    status INTEGER,
    error TEXT,
    elapsed_ms INTEGER NOT NULL,
    bytes BIGINT NOT NULL
);
CREATE INDEX attempts_of_run ON attempts (run);

CREATE TABLE redirects (
    run INTEGER NOT NULL,
    key BIGINT NOT NULL,
    url TEXT NOT NULL,
    status INTEGER NOT NULL,
    target BIGINT NOT NULL,
    location TEXT NOT NULL,
    fragment TEXT,                            -- that of the Location, if it has one
    by_script INTEGER NOT NULL DEFAULT 0      -- 1 if the server answered 200, and a script led on
);
CREATE INDEX redirects_of_url ON redirects (run, key);

-- The rows of -a redirect_map, in the sheet's order.
CREATE TABLE redirect_map (
    run INTEGER NOT NULL,
    position INTEGER NOT NULL,
    key BIGINT NOT NULL,
    url TEXT NOT NULL,
    expected TEXT,                            -- see RedirectMap in config/redirectmap.py
    PRIMARY KEY (run, position)
);

CREATE TABLE pages (
    id {serial},
    run INTEGER NOT NULL,
    key BIGINT NOT NULL,
    final_key BIGINT NOT NULL,
    host TEXT NOT NULL,
    url TEXT NOT NULL,
    final_url TEXT NOT NULL,
    depth INTEGER,
    status INTEGER,
    state TEXT NOT NULL,
    error TEXT,
    source TEXT,
    redirects TEXT NOT NULL,                  -- JSON
    content_type TEXT,
    bytes BIGINT NOT NULL,
    elapsed_ms INTEGER NOT NULL,
    fetched_at DOUBLE PRECISION NOT NULL,
    not_modified INTEGER NOT NULL,
    changed INTEGER NOT NULL,
    noindex INTEGER NOT NULL,
    document BIGINT,
    headers TEXT,                             -- JSON, for SITEMAPPER_EXTRAS
    etag TEXT,
    last_modified TEXT,
    shape TEXT,                               -- a hash of the settings that shaped the record
    revisit_after DOUBLE PRECISION NOT NULL,
    archive TEXT,                             -- FILE:OFFSET of the body's copy
    file TEXT,
    writer TEXT NOT NULL,                     -- stands for one worker and its feeds
    delivery INTEGER NOT NULL DEFAULT 0,
    output TEXT,                              -- JSON: the item as the user's pipelines left it
    canonical TEXT,                           -- from the Link header of a body that is not parsed
    length BIGINT,                            -- the Content-Length of such a body
    digest TEXT,                              -- a hash of such a body, if it is text
    UNIQUE (key, run)
);
CREATE INDEX pages_of_run ON pages {by_run};
CREATE INDEX pages_by_final_url ON pages (final_key, run);

-- What was read from a page's HTML. Runs share a document for as long as the page is unchanged.
CREATE TABLE documents (
    id {serial},
    title TEXT NOT NULL,
    canonical TEXT,
    canonical_key BIGINT,
    content_hash TEXT NOT NULL,
    links_found INTEGER NOT NULL,
    raw_links INTEGER NOT NULL,
    not_http INTEGER NOT NULL,
    needs_rendering INTEGER NOT NULL,
    fields TEXT NOT NULL,                     -- JSON, as are the headings, anchors and extras
    description TEXT NOT NULL,
    h1 TEXT NOT NULL,
    h2 TEXT NOT NULL,
    h3 TEXT NOT NULL,
    anchors TEXT NOT NULL,
    blocks {bytes},                           -- see readers/blocks.py
    extras TEXT NOT NULL,
    facts TEXT NOT NULL DEFAULT '{{}}'        -- JSON: all that SQL does not join on
);

-- A link or an embedded file. The pages of a site repeat most of theirs, and share the rows.
CREATE TABLE shared_links (
    id {key},
    target BIGINT NOT NULL,                   -- the URL's key
    url TEXT NOT NULL,
    fragment TEXT NOT NULL,
    text TEXT NOT NULL,
    element TEXT NOT NULL,
    nofollow INTEGER NOT NULL,
    request TEXT NOT NULL,                    -- the spelling to send if it is another, else ''
    rule INTEGER NOT NULL,                    -- the spider's rule that follows it, or -1
    in_content INTEGER,                       -- whether it lies in the main content, if known
    times INTEGER NOT NULL,                   -- how often the page has it
    action TEXT NOT NULL DEFAULT ''           -- with a login: the evidence that it acts
);

CREATE TABLE link_lists (
    document {key},
    links TEXT NOT NULL                       -- JSON: ids of shared_links, in the order found
);

CREATE VIEW links AS
SELECT list.document, {position} AS position, s.target, s.url, s.fragment, s.text, s.element,
       s.nofollow, s.request, s.rule, s.in_content, s.times
FROM link_lists list CROSS JOIN {each_link} JOIN shared_links s ON s.id = CAST(j.value AS BIGINT);

-- The links that led a logged-in crawl straight back, as one that acts does. No run requests them.
CREATE TABLE bounces (
    form TEXT PRIMARY KEY                     -- a URL, or its form with the ids left out
);

-- The URLs that a built folder has answered only because /about stands for about.html.
CREATE TABLE clean_urls (
    run INTEGER NOT NULL,
    key BIGINT NOT NULL,
    PRIMARY KEY (run, key)
);

-- The entries of the sitemaps.
CREATE TABLE listings (
    run INTEGER NOT NULL,
    key BIGINT NOT NULL,
    url TEXT NOT NULL,
    sitemap TEXT NOT NULL,
    lastmod TEXT,
    alternates TEXT NOT NULL DEFAULT '[]',    -- JSON, in an audit: hreflang code, URL and key
    PRIMARY KEY (run, key)
);

CREATE TABLE files (
    run INTEGER NOT NULL,
    key BIGINT NOT NULL,
    url TEXT NOT NULL,
    path TEXT NOT NULL,
    content_type TEXT NOT NULL,
    bytes BIGINT NOT NULL,
    PRIMARY KEY (run, key)
);

CREATE TABLE archives (
    name TEXT PRIMARY KEY,
    run INTEGER NOT NULL,
    writer TEXT NOT NULL,                     -- stands for one worker and its feeds
    size BIGINT NOT NULL                      -- bytes beyond it belong to no stored page
);

-- What became of each page that is not as it was when it was last read.
CREATE TABLE diffs (
    run INTEGER NOT NULL,
    key BIGINT NOT NULL,
    url TEXT NOT NULL,
    kind TEXT NOT NULL,                       -- see DiffKind in diffs.py
    entry TEXT NOT NULL,                      -- JSON: what the diff says of it
    read_in INTEGER,                          -- the run that has the earlier copy, if one has
    carried INTEGER NOT NULL,                 -- whether the next run is compared with that copy too
    PRIMARY KEY (run, key)
);

-- The hosts that a run has not seen as they are, as on a day of maintenance.
CREATE TABLE doubts (
    run INTEGER NOT NULL,
    host TEXT NOT NULL,
    why TEXT NOT NULL,
    is_misleading INTEGER NOT NULL,           -- even the pages that were read are not believed
    PRIMARY KEY (run, host)
);

-- What the checks found in a run. store/findings.py explains the next three tables.
CREATE TABLE checked_runs (
    run INTEGER PRIMARY KEY,
    active_at DOUBLE PRECISION NOT NULL,      -- that of the run when it was checked
    checks TEXT NOT NULL,                     -- the version, the kinds and their limits
    not_checked TEXT NOT NULL                 -- JSON: kinds, each with the reason
);

CREATE TABLE findings (
    run INTEGER NOT NULL,
    id BIGINT NOT NULL,                       -- a hash of its kind and URL
    position BIGINT NOT NULL,
    standing TEXT NOT NULL,                   -- found, unchecked or fixed
    kind TEXT NOT NULL,
    url TEXT NOT NULL,
    status INTEGER,
    detail TEXT NOT NULL,
    severity TEXT NOT NULL,
    key BIGINT,
    cause TEXT NOT NULL DEFAULT '',
    criteria TEXT NOT NULL DEFAULT '',
    by_audit INTEGER NOT NULL,
    first_seen_run INTEGER NOT NULL,
    runs_in_a_row INTEGER NOT NULL,
    all_sources BIGINT NOT NULL,
    PRIMARY KEY (run, id)
);
CREATE INDEX findings_in_order ON findings (run, position);
CREATE INDEX findings_of_url ON findings (run, key);

CREATE TABLE mentions (
    run INTEGER NOT NULL,
    finding BIGINT NOT NULL,
    position BIGINT NOT NULL,
    page_set BIGINT NOT NULL,
    pages BIGINT NOT NULL DEFAULT 1,          -- the size of that set
    text TEXT NOT NULL,
    element TEXT NOT NULL,
    in_content INTEGER,
    times INTEGER NOT NULL DEFAULT 1,
    PRIMARY KEY (run, finding, position)
);
CREATE INDEX mentions_of_set ON mentions (run, page_set);

CREATE TABLE page_sets (
    run INTEGER NOT NULL,
    id BIGINT NOT NULL,
    position BIGINT NOT NULL,
    url TEXT NOT NULL,
    key BIGINT,
    PRIMARY KEY (run, id, position)
);
CREATE INDEX page_sets_of_url ON page_sets (run, key);

-- The items that a user's callbacks have yielded, as the pipelines left them.
CREATE TABLE callback_items (
    id {serial},
    run INTEGER NOT NULL,
    key BIGINT NOT NULL,                      -- the same when the callback is called again
    writer TEXT NOT NULL,
    item TEXT,                                -- JSON; null if a pipeline dropped it
    UNIQUE (run, key)
);

-- The pages whose callback has items or requests that are still under way.
CREATE TABLE open_callbacks (
    run INTEGER NOT NULL,
    key BIGINT NOT NULL,
    url TEXT NOT NULL,
    rule INTEGER NOT NULL,
    depth INTEGER NOT NULL,
    writer TEXT NOT NULL,
    PRIMARY KEY (run, key)
);
