-- The tables and columns that format 3 adds or drops.
ALTER TABLE listings ADD COLUMN alternates TEXT NOT NULL DEFAULT '[]';
ALTER TABLE runs ADD COLUMN terms TEXT NOT NULL DEFAULT '{{}}';

-- One number stood for all that was read from a page. Now its facts name each reader's version.
UPDATE documents
SET facts = '{{"readers":"head:1 fields:1 hash:1 headings:1 links:1 anchors:1 main:1",'
            || substr(facts, 2)
WHERE reading = 2 AND facts <> '{{}}';
ALTER TABLE documents DROP COLUMN reading;

CREATE TABLE callback_items (
    id {serial},
    run INTEGER NOT NULL,
    key BIGINT NOT NULL,
    writer TEXT NOT NULL,
    item TEXT,
    UNIQUE (run, key)
);

CREATE TABLE open_callbacks (
    run INTEGER NOT NULL,
    key BIGINT NOT NULL,
    url TEXT NOT NULL,
    rule INTEGER NOT NULL,
    depth INTEGER NOT NULL,
    writer TEXT NOT NULL,
    PRIMARY KEY (run, key)
);

ALTER TABLE shared_links ADD COLUMN action TEXT NOT NULL DEFAULT '';
CREATE TABLE bounces (
    form TEXT PRIMARY KEY
);

CREATE TABLE doubts (
    run INTEGER NOT NULL,
    host TEXT NOT NULL,
    why TEXT NOT NULL,
    is_misleading INTEGER NOT NULL,
    PRIMARY KEY (run, host)
);

CREATE TABLE diffs (
    run INTEGER NOT NULL,
    key BIGINT NOT NULL,
    url TEXT NOT NULL,
    kind TEXT NOT NULL,
    entry TEXT NOT NULL,
    read_in INTEGER,
    carried INTEGER NOT NULL,
    PRIMARY KEY (run, key)
);
INSERT INTO diffs SELECT * FROM verdicts;
DROP TABLE verdicts;

-- A day of maintenance was known by the many pages that it unlinked.
INSERT INTO doubts (run, host, why, is_misleading)
SELECT p.run, p.host,
       'Nearly nothing was checked on ' || p.host || ': it may have shown a maintenance page.', 1
FROM pages p JOIN (SELECT run, COUNT(*) AS lost FROM diffs
                   WHERE kind = 'unlinked' GROUP BY run) v ON v.run = p.run
WHERE p.state = 'fetched' AND p.status < 300
GROUP BY p.run, p.host, v.lost HAVING v.lost >= 5 AND v.lost >= 3 * COUNT(*);

CREATE TABLE checked_runs (
    run INTEGER PRIMARY KEY,
    active_at DOUBLE PRECISION NOT NULL,
    checks TEXT NOT NULL,
    not_checked TEXT NOT NULL
);

CREATE TABLE findings (
    run INTEGER NOT NULL,
    id BIGINT NOT NULL,
    position BIGINT NOT NULL,
    standing TEXT NOT NULL,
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
    pages BIGINT NOT NULL DEFAULT 1,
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

CREATE TABLE clean_urls (
    run INTEGER NOT NULL,
    key BIGINT NOT NULL,
    PRIMARY KEY (run, key)
);

ALTER TABLE urls ADD COLUMN revisit_after DOUBLE PRECISION;
CREATE TABLE redirect_map (
    run INTEGER NOT NULL,
    position INTEGER NOT NULL,
    key BIGINT NOT NULL,
    url TEXT NOT NULL,
    expected TEXT,
    PRIMARY KEY (run, position)
);
ALTER TABLE urls ADD COLUMN bytes BIGINT;

ALTER TABLE documents ADD COLUMN blocks {bytes};
ALTER TABLE pages ADD COLUMN digest TEXT;
ALTER TABLE redirects ADD COLUMN by_script INTEGER NOT NULL DEFAULT 0;
ALTER TABLE workers RENAME COLUMN feed TO writer;
ALTER TABLE pages RENAME COLUMN feed TO writer;
ALTER TABLE archives RENAME COLUMN feed TO writer;
