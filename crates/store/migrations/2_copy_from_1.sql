-- Fills the tables of format 2 from those of format 1, which have been renamed `old_*`.
-- Decisions, versions, findings and hosts need more than SQL: see src/migrate/from_format_1.

DELETE FROM platform;
INSERT INTO platform (id, generation, objects, url)
SELECT id, generation + 1, objects, url FROM old_platform;

DELETE FROM scheduler;
INSERT INTO scheduler (id, paused, claims) SELECT id, paused, claims FROM old_platform;

DELETE FROM last_sweep;
INSERT INTO last_sweep (id, staging_bytes) SELECT id, staging_bytes FROM old_platform;

INSERT INTO closed_backlogs (namespace)
SELECT name FROM old_namespaces WHERE throttled
UNION ALL
SELECT '' FROM old_platform WHERE throttled;

DELETE FROM namespaces;
INSERT INTO namespaces (name, public) SELECT name, public FROM old_namespaces;

INSERT INTO settings (key, value) SELECT key, value FROM old_settings;

INSERT INTO actors (id, kind, name) SELECT id, 'person', name FROM old_users;

-- A name with no account stays in the record as it was written.
INSERT INTO actors (id, kind, name)
SELECT (SELECT MAX(id) FROM actors) + ROW_NUMBER() OVER (ORDER BY name), 'person', name
FROM (
    SELECT actor AS name FROM old_audit
    UNION
    SELECT decided_by FROM old_review_items WHERE decided_by IS NOT NULL
    EXCEPT
    SELECT name FROM actors
) strangers;

INSERT INTO users (id, password, admin, disabled, created_at)
SELECT id, password, admin, disabled, created_at FROM old_users;

INSERT INTO members (user_id, namespace, role) SELECT user_id, namespace, role FROM old_members;

-- Only the operator could make a token that had no user.
INSERT INTO tokens (id, hash, kind, actor_id, name, scope, namespace, path, expires_at)
SELECT id, hash, kind, COALESCE(user_id, 0), name, scope, namespace, path, expires_at
FROM old_tokens;

INSERT INTO invitations (hash, admin, namespace, role, reset_user_id, inviter_id, expires_at)
SELECT hash, admin, namespace, role,
       (SELECT id FROM actors WHERE name = reset),
       (SELECT id FROM actors WHERE name = inviter),
       expires_at
FROM old_invitations
ORDER BY expires_at;

INSERT INTO sign_in_tries (name, tries, last_at) SELECT name, tries, last_at FROM old_sign_in_tries;

INSERT INTO audit (id, at, actor_id, action, namespace, subject, reason)
SELECT id, at, (SELECT id FROM actors WHERE name = actor), action, namespace, subject, reason
FROM old_audit;

INSERT INTO sources (
    id, namespace, kind, identity, name, state, auto_approve, ignored,
    listed_commit, listed_under, unread
)
SELECT id, namespace,
       CASE WHEN kind IN ('repo', 'owner', 'search') THEN 'rule'
            WHEN identity = 'upload:' THEN 'uploads'
            WHEN kind = 'upload' THEN 'folder'
            ELSE kind END,
       identity, name, state, auto_approve, ignored, listed_commit, listed_under, unread
FROM old_sources;

UPDATE sources SET named_order = id
WHERE kind <> 'rule' AND state <> 'removed'
  AND id IN (SELECT id FROM old_sources WHERE found_by IS NULL);

INSERT INTO repositories (
    source_id, locator, url, node_id, namespace_chosen, added_by_operator, has_credentials,
    on_trial, found_by, lead, branch, root_commit, note
)
SELECT id, locator, url, node_id, namespace_chosen, may_be_private OR kind = 'local',
       credentials IS NOT NULL, FALSE, found_by, lead, branch, root_commit, note
FROM old_sources
WHERE kind IN ('github', 'git', 'local');

-- Format 1 marked the operator's sources only on GitHub. For the others the audit log says.
UPDATE repositories SET added_by_operator = TRUE
WHERE source_id IN (
    SELECT s.id
    FROM old_audit a
    CROSS JOIN sources s
    WHERE a.action = 'source.add' AND a.actor = 'operator'
      AND s.name = a.subject AND s.namespace || '' = a.namespace AND s.kind = 'git'
);

INSERT INTO credentials (source_id, secret)
SELECT id, credentials FROM old_sources WHERE credentials IS NOT NULL;

INSERT INTO rules (
    source_id, kind, namespace_chosen, page, round_started_at, is_full_round,
    taken, deferred, succeeded_at, fully_succeeded_at
)
SELECT s.id, s.kind, s.namespace_chosen, r.place, r.started_at, r.is_full,
       r.taken, r.deferred, r.succeeded_at, r.fully_succeeded_at
FROM old_rounds r
JOIN old_sources s ON s.id = r.source_id;

INSERT INTO quotas (pool, bucket, remaining, allowance, resets_at, held_until, reason)
SELECT pool, bucket, remaining, allowance, resets_at, held_until, reason FROM old_quotas;

INSERT INTO workers (id, seen_at, reads_local_paths, pool, room, has_left)
SELECT id, seen_at, reads_local_paths, pool, room, has_left FROM old_workers;

INSERT INTO tasks (
    source_id, work, is_platform, due_at, check_at, requested, answered, requested_by_name,
    run_id, attempts, waiting_in, needs_room, blocked_on, fault, failed_packages,
    unreadable_since, unreachable, announced, reason
)
SELECT source_id, work, is_platform, due_at, check_at, requested, answered, requested_by_name,
       run_id, attempts, waiting_in, needs_room, blocked_on, fault,
       (SELECT COUNT(*) FROM old_packages p
        WHERE p.source_id = s.id AND p.state IN ('failed', 'retry') AND s.locator <> 'upload:'),
       s.unreadable_since, s.unreachable, announced, reason
FROM old_tasks t
JOIN old_sources s ON s.id = t.source_id;

INSERT INTO syncs (id, source_id, ticket, by_name, paths, started_at)
SELECT id, source_id, ticket, by_name, paths, started_at FROM old_syncs;

INSERT INTO runs (
    id, source_id, worker, claim_key, claim_number, pool, room, refused_for, taken, uploaded,
    unconfirmed, terms, answers, pins, pinned, status, reason, started_at, finished_at
)
SELECT id, source_id, worker, claim_key, claim_number, pool, room, held_back, taken, uploaded,
       unconfirmed, rules, answers, pins, pinned, status, reason, started_at, finished_at
FROM old_runs;

INSERT INTO packages (
    source_id, path, state, fingerprint, judged_under, ever_verified, stands_alone,
    upload_id, upload_size, upload_digest, upload_commit, upload_licence, upload_run,
    attempts, retry_at, outcome, ticket, reason
)
SELECT source_id, path, state, fingerprint, judged_under, ever_verified, stands_alone,
       upload_id, upload_size, upload_digest, upload_commit, upload_licence, upload_run,
       attempts, retry_at, outcome, ticket, reason
FROM old_packages;

INSERT INTO licences (digest, text) SELECT digest, text FROM old_licences;

-- A content takes the id of the newest item that held it.
INSERT INTO contents (id, hash, description, findings, files)
SELECT id, content_hash, description, findings, files
FROM old_review_items
WHERE id IN (SELECT MAX(id) FROM old_review_items GROUP BY content_hash);

-- Format 1 had no limit on a name, but an index on PostgreSQL has.
INSERT INTO items (
    id, content_id, source_id, path, namespace, state, flagged, announced, run_id, candidates,
    commit_id, fingerprint, archive_digest, name, licence, licence_from, licence_text,
    created_at, closed_at, terms
)
SELECT id, (SELECT id FROM contents WHERE hash = content_hash),
       source_id, path, namespace, state, flagged, announced, run_id, candidates,
       commit_id, fingerprint, archive_digest, substr(name, 1, 256),
       licence, licence_from, licence_text, created_at, decided_at,
       CASE WHEN licence IS NOT NULL THEN 'known'
            WHEN licence_from IS NULL THEN 'none'
            WHEN licence_text IN (
                SELECT digest FROM licences
                WHERE lower(text) LIKE '%proprietary%' OR lower(text) LIKE '%all rights reserved%'
            ) THEN 'proprietary'
            ELSE 'unrecognised' END
FROM old_review_items;

-- What a content can do, and what it is like, is in its archive. Reviewers need it first.
INSERT INTO jobs (kind, item_id, queued_at, due_at)
SELECT 'analyse', id, 0, 0 FROM contents
ORDER BY id NOT IN (SELECT content_id FROM items WHERE state IN ('pending', 'conflict')), id;

INSERT INTO skills (id, namespace, slug, source_id, path, live_version, live_item)
SELECT id, namespace, slug, source_id, path,
       (SELECT version FROM old_versions WHERE item_id = live_item), live_item
FROM old_skills;

INSERT INTO collections (id, namespace, name, description)
SELECT id, namespace, name, description FROM old_collections;

INSERT INTO collected (collection_id, skill_id, slug)
SELECT collection_id, skill_id, (SELECT slug FROM skills WHERE id = skill_id) FROM old_collected;

-- Whatever was not yet announced still will be.
INSERT INTO jobs (kind, queued_at, due_at) VALUES ('announce', 0, 0);
