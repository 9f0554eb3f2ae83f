-- Adds {skills} published skills to the hub in 1/full, on either database. Each source has ten.
-- Each has its own content, and a third have a finding. One in ten has an update that is pending,
-- and one in fifty is yanked. They are copies of item 2, with the finding of item 27.

CREATE TEMPORARY TABLE copies AS
WITH RECURSIVE n (i) AS (
    SELECT CAST(0 AS BIGINT) UNION ALL SELECT i + 1 FROM n WHERE i + 1 < {skills}
)
SELECT 1000 + i AS copy, 1000 + i / 10 AS source, 'copy-' || i AS slug, i % 50 = 1 AS yanked
FROM n;

INSERT INTO sources (id, namespace, namespace_chosen, kind, identity, locator, name, url)
SELECT source, 'cafe', TRUE, 'git', 'git:' || address, address, address, address
FROM (SELECT DISTINCT source, 'https://git.example/acme/r' || source AS address FROM copies) new;

INSERT INTO tasks (source_id, work, is_platform, due_at, check_at)
SELECT id, work, is_platform, due_at, check_at
FROM sources, tasks
WHERE id >= 1000 AND source_id = 6;

INSERT INTO review_items (
    id, source_id, path, namespace, state, flagged, announced, commit_id, fingerprint,
    content_hash, archive_digest, name, description, licence, licence_from,
    created_at, decided_at, decided_by, findings, files
)
SELECT copy, source, slug, namespace, CASE WHEN yanked THEN 'yanked' ELSE 'approved' END,
       copy % 3 = 0, TRUE, commit_id, fingerprint,
       (10000000 + copy * 7919 % 9999991) || substr(content_hash, 9),
       archive_digest, slug, description, licence, licence_from,
       created_at, decided_at, decided_by,
       CASE WHEN copy % 3 = 0 THEN (SELECT findings FROM review_items WHERE id = 27) ELSE '[]' END,
       files
FROM copies, review_items
WHERE id = 2;

INSERT INTO review_items (
    id, source_id, path, namespace, state, flagged, announced, commit_id, fingerprint,
    content_hash, archive_digest, name, description, created_at, findings, files
)
SELECT id + {skills}, source_id, path, namespace, 'pending', flagged, TRUE, commit_id, fingerprint,
       'f' || substr(content_hash, 2), archive_digest, name, description, decided_at + 1,
       findings, files
FROM review_items
WHERE id >= 1000 AND id % 10 = 0;

INSERT INTO packages (
    source_id, path, state, fingerprint, ever_verified, stands_alone, attempts, outcome, ticket
)
SELECT source, slug, 'settled', fingerprint, TRUE, TRUE, 0, 'new', 0
FROM copies, review_items
WHERE id = 2;

INSERT INTO skills (id, namespace, slug, source_id, path, live_item, indexed_item)
SELECT copy, 'cafe', slug, source, slug, CASE WHEN NOT yanked THEN copy END, copy FROM copies;

INSERT INTO versions (item_id, skill_id, number, version) SELECT copy, copy, 0, '1.0.0' FROM copies;

INSERT INTO audit (at, actor, action, namespace, subject)
SELECT 0, 'operator', 'source.add', namespace, name FROM sources WHERE id >= 1000;

INSERT INTO audit (at, actor, action, namespace, subject)
SELECT decided_at, decided_by, 'review.approved', namespace, 'item ' || copy || ', ' || slug
FROM copies, review_items
WHERE id = 2;

INSERT INTO audit (at, actor, action, namespace, subject, reason)
SELECT decided_at + 2, 'cy', 'skill.yank', namespace, '@cafe/' || slug || '@1.0.0', 'stale'
FROM copies, review_items
WHERE id = 2 AND yanked;
