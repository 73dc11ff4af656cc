DROP TABLE links;

CREATE VIEW links AS
SELECT list.document, {position} AS position, s.target, s.url, s.fragment, s.text, s.element,
       s.nofollow, s.request, s.rule, s.in_content, s.times
FROM link_lists list CROSS JOIN {each_link} JOIN shared_links s ON s.id = CAST(j.value AS BIGINT);
