-- The tables and columns that format 3 adds or drops.
ALTER TABLE listings ADD COLUMN alternates TEXT NOT NULL DEFAULT '[]';
ALTER TABLE runs ADD COLUMN terms TEXT NOT NULL DEFAULT '{{}}';
