-- Times are milliseconds since 1970. Lists and structs are JSON text.
-- Columns are explained on the structs that read them.

CREATE TABLE settings (
    key TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

CREATE TABLE tokens (
    hash TEXT PRIMARY KEY,
    role TEXT NOT NULL,
    expires_at BIGINT
);

CREATE TABLE namespaces (
    name TEXT PRIMARY KEY,
    public BOOLEAN NOT NULL
);
INSERT INTO namespaces (name, public) VALUES ('github', TRUE), ('local', FALSE);

CREATE TABLE workers (
    id TEXT PRIMARY KEY,
    seen_at BIGINT NOT NULL,
    reads_local_paths BOOLEAN NOT NULL
);

CREATE TABLE sources (
    id {id},
    namespace TEXT NOT NULL REFERENCES namespaces,
    namespace_chosen BOOLEAN NOT NULL,
    kind TEXT NOT NULL,
    identity TEXT,
    locator TEXT NOT NULL,
    name TEXT NOT NULL,
    url TEXT NOT NULL,
    credentials TEXT,
    ignored TEXT NOT NULL DEFAULT '[]',
    state TEXT NOT NULL DEFAULT 'enabled',
    branch TEXT,
    root_commit TEXT,
    listed_commit TEXT,
    listed_under TEXT,
    unread TEXT NOT NULL DEFAULT '[]',
    note TEXT,
    unreadable_since BIGINT,
    unreachable BOOLEAN NOT NULL DEFAULT FALSE,
    UNIQUE (identity, namespace)
);
CREATE INDEX sources_by_locator ON sources (locator);

CREATE TABLE tasks (
    source_id BIGINT PRIMARY KEY REFERENCES sources ON DELETE CASCADE,
    due_at BIGINT,
    check_at BIGINT NOT NULL,
    requested BIGINT NOT NULL DEFAULT 0,
    answered BIGINT NOT NULL DEFAULT 0,
    requested_by_name BIGINT NOT NULL DEFAULT 0,
    run_id BIGINT,
    attempts BIGINT NOT NULL DEFAULT 0,
    fault TEXT,
    reason TEXT
);
CREATE INDEX tasks_by_due_time ON tasks (due_at);

CREATE TABLE runs (
    id {id},
    source_id BIGINT NOT NULL REFERENCES sources ON DELETE CASCADE,
    worker TEXT NOT NULL,
    claim_key TEXT NOT NULL UNIQUE,
    rules TEXT NOT NULL,
    answers BIGINT,
    pins BIGINT NOT NULL DEFAULT 0,
    pinned TEXT,
    status TEXT NOT NULL DEFAULT 'running',
    reason TEXT,
    started_at BIGINT NOT NULL,
    finished_at BIGINT
);
CREATE INDEX runs_by_source ON runs (source_id, id);
CREATE INDEX running_by_worker ON runs (worker) WHERE status = 'running';

CREATE TABLE syncs (
    id TEXT NOT NULL,
    source_id BIGINT NOT NULL REFERENCES sources ON DELETE CASCADE,
    ticket BIGINT NOT NULL,
    by_name BOOLEAN NOT NULL,
    started_at BIGINT NOT NULL,
    PRIMARY KEY (id, source_id)
);
CREATE INDEX syncs_by_source ON syncs (source_id);

CREATE TABLE packages (
    source_id BIGINT NOT NULL REFERENCES sources ON DELETE CASCADE,
    path TEXT NOT NULL,
    state TEXT NOT NULL,
    fingerprint TEXT,
    judged_under TEXT,
    ever_verified BOOLEAN NOT NULL,
    upload_id TEXT,
    upload_size BIGINT,
    upload_digest TEXT,
    upload_commit TEXT,
    attempts BIGINT NOT NULL,
    retry_at BIGINT,
    outcome TEXT NOT NULL,
    ticket BIGINT NOT NULL,
    reason TEXT,
    PRIMARY KEY (source_id, path)
);
CREATE INDEX packages_by_state ON packages (state, source_id);
CREATE UNIQUE INDEX packages_by_upload ON packages (upload_id) WHERE upload_id IS NOT NULL;

CREATE TABLE review_items (
    id {id},
    source_id BIGINT NOT NULL REFERENCES sources,
    path TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'pending',
    commit_id TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    content_hash TEXT NOT NULL,
    archive_digest TEXT NOT NULL,
    name TEXT NOT NULL,
    description TEXT NOT NULL,
    findings TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    decided_at BIGINT,
    reason TEXT,
    files TEXT NOT NULL
);
CREATE INDEX review_items_by_package ON review_items (source_id, path);
CREATE UNIQUE INDEX one_pending_item_a_package ON review_items (source_id, path) WHERE state = 'pending';

CREATE TABLE skills (
    id {id},
    namespace TEXT NOT NULL REFERENCES namespaces,
    slug TEXT NOT NULL,
    source_id BIGINT NOT NULL REFERENCES sources,
    path TEXT NOT NULL,
    live_item BIGINT NOT NULL REFERENCES review_items,
    UNIQUE (namespace, slug),
    UNIQUE (source_id, path)
);

CREATE TABLE versions (
    item_id BIGINT PRIMARY KEY REFERENCES review_items,
    skill_id BIGINT NOT NULL REFERENCES skills,
    version TEXT NOT NULL,
    UNIQUE (skill_id, version)
);
