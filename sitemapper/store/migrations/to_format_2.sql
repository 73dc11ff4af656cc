-- One number held a URL's stage and its distance.
ALTER TABLE urls ADD COLUMN stage INTEGER NOT NULL DEFAULT 0;
ALTER TABLE urls ADD COLUMN distance INTEGER NOT NULL DEFAULT 0;
UPDATE urls SET stage = CASE WHEN level < 0 THEN 0 ELSE 1 + level / 1000000 END,
                distance = CASE WHEN level < 0 THEN level + 100 ELSE level % 1000000 END;
DROP INDEX queue;
ALTER TABLE urls DROP COLUMN level;
CREATE INDEX queue ON urls (run, host, stage, distance, due_at, id) WHERE state = 'queued';

ALTER TABLE urls ADD COLUMN cause TEXT;
ALTER TABLE urls ADD COLUMN content_type TEXT;

ALTER TABLE documents ADD COLUMN facts TEXT NOT NULL DEFAULT '{{}}';
ALTER TABLE documents ADD COLUMN reading INTEGER NOT NULL DEFAULT 0;

ALTER TABLE redirects ADD COLUMN fragment TEXT;
ALTER TABLE runs ADD COLUMN compared_with INTEGER;

-- A hash of what counted as a change. Pages are now compared fact by fact.
ALTER TABLE pages DROP COLUMN signature;
ALTER TABLE pages ADD COLUMN canonical TEXT;
ALTER TABLE pages ADD COLUMN length BIGINT;

CREATE TABLE verdicts (
    run INTEGER NOT NULL,
    key BIGINT NOT NULL,
    url TEXT NOT NULL,
    verdict TEXT NOT NULL,
    entry TEXT NOT NULL,
    read_in INTEGER,
    carried INTEGER NOT NULL,
    PRIMARY KEY (run, key)
);

CREATE TABLE shared_links (
    id {key},
    target BIGINT NOT NULL,
    url TEXT NOT NULL,
    fragment TEXT NOT NULL,
    text TEXT NOT NULL,
    element TEXT NOT NULL,
    nofollow INTEGER NOT NULL,
    request TEXT NOT NULL,
    rule INTEGER NOT NULL,
    in_content INTEGER,
    times INTEGER NOT NULL
);

CREATE TABLE link_lists (
    document {key},
    links TEXT NOT NULL
);
