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

-- A day of maintenance was known by the many pages that it unlinked.
INSERT INTO doubts (run, host, why, is_misleading)
SELECT p.run, p.host,
       'Nearly nothing was checked on ' || p.host || ': it may have shown a maintenance page.', 1
FROM pages p JOIN (SELECT run, COUNT(*) AS lost FROM verdicts
                   WHERE verdict = 'unlinked' GROUP BY run) v ON v.run = p.run
WHERE p.state = 'fetched' AND p.status < 300
GROUP BY p.run, p.host, v.lost HAVING v.lost >= 5 AND v.lost >= 3 * COUNT(*);
