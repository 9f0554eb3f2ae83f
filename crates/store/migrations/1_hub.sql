-- Times are milliseconds since 1970. Lists and structs are JSON text.
-- Columns are explained on the structs that read them.

CREATE TABLE settings (
    key TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

CREATE TABLE users (
    id {id},
    name TEXT NOT NULL UNIQUE,
    password TEXT NOT NULL,
    admin BOOLEAN NOT NULL,
    disabled BOOLEAN NOT NULL DEFAULT FALSE,
    created_at BIGINT NOT NULL
);

-- Sessions too. One with no user is the operator's.
CREATE TABLE tokens (
    id {id},
    hash TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    user_id BIGINT REFERENCES users,
    name TEXT NOT NULL,
    scope TEXT NOT NULL,
    namespace TEXT,
    path TEXT,
    expires_at BIGINT NOT NULL
);

CREATE TABLE invitations (
    hash TEXT PRIMARY KEY,
    admin BOOLEAN NOT NULL,
    namespace TEXT,
    role TEXT,
    reset TEXT,
    inviter TEXT,
    expires_at BIGINT NOT NULL
);

CREATE TABLE sign_in_tries (
    name TEXT PRIMARY KEY,
    tries BIGINT NOT NULL,
    last_at BIGINT NOT NULL
);

CREATE TABLE audit (
    id {id},
    at BIGINT NOT NULL,
    actor TEXT NOT NULL,
    action TEXT NOT NULL,
    namespace TEXT,
    subject TEXT NOT NULL,
    reason TEXT
);
CREATE INDEX audit_by_namespace ON audit (namespace, id);

-- One row. Whoever changes a namespace, or more than one source, locks it first.
CREATE TABLE platform (
    id BIGINT PRIMARY KEY,
    paused BOOLEAN NOT NULL DEFAULT FALSE,
    throttled BOOLEAN NOT NULL DEFAULT FALSE,
    claims BIGINT NOT NULL DEFAULT 0,
    generation BIGINT NOT NULL DEFAULT 0,
    objects TEXT NOT NULL DEFAULT '',
    staging_bytes BIGINT NOT NULL DEFAULT 0,
    announcing_until BIGINT NOT NULL DEFAULT 0,
    url TEXT NOT NULL DEFAULT 'http://127.0.0.1:7878'
);
INSERT INTO platform (id) VALUES (1);

CREATE TABLE quotas (
    pool TEXT NOT NULL,
    bucket TEXT NOT NULL,
    remaining BIGINT,
    allowance BIGINT,
    resets_at BIGINT,
    held_until BIGINT,
    reason TEXT,
    PRIMARY KEY (pool, bucket)
);

CREATE TABLE namespaces (
    name TEXT PRIMARY KEY,
    public BOOLEAN NOT NULL,
    throttled BOOLEAN NOT NULL DEFAULT FALSE
);
INSERT INTO namespaces (name, public) VALUES ('github', TRUE), ('local', FALSE);

CREATE TABLE members (
    user_id BIGINT NOT NULL REFERENCES users,
    namespace TEXT NOT NULL REFERENCES namespaces,
    role TEXT NOT NULL,
    PRIMARY KEY (user_id, namespace)
);

CREATE TABLE workers (
    id TEXT PRIMARY KEY,
    seen_at BIGINT NOT NULL,
    reads_local_paths BOOLEAN NOT NULL,
    pool TEXT NOT NULL,
    room BIGINT NOT NULL,
    has_left BOOLEAN NOT NULL DEFAULT FALSE
);

CREATE TABLE sources (
    id {id},
    namespace TEXT NOT NULL REFERENCES namespaces,
    namespace_chosen BOOLEAN NOT NULL,
    kind TEXT NOT NULL,
    identity TEXT,
    node_id TEXT,
    found_by TEXT,
    lead TEXT,
    locator TEXT NOT NULL,
    name TEXT NOT NULL,
    url TEXT NOT NULL,
    credentials TEXT,
    may_be_private BOOLEAN NOT NULL DEFAULT FALSE,
    auto_approve BOOLEAN NOT NULL DEFAULT FALSE,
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
CREATE INDEX sources_by_name ON sources (name);
CREATE INDEX sources_by_namespace ON sources (namespace, id);
CREATE INDEX uploads_by_namespace ON sources (namespace, kind) WHERE kind = 'upload';
CREATE INDEX pending_leads ON sources (namespace) WHERE lead = 'pending';

CREATE TABLE rounds (
    source_id BIGINT PRIMARY KEY REFERENCES sources ON DELETE CASCADE,
    place TEXT,
    started_at BIGINT,
    is_full BOOLEAN NOT NULL DEFAULT TRUE,
    taken BIGINT NOT NULL DEFAULT 0,
    deferred BIGINT NOT NULL DEFAULT 0,
    succeeded_at BIGINT,
    fully_succeeded_at BIGINT
);

CREATE TABLE tasks (
    source_id BIGINT PRIMARY KEY REFERENCES sources ON DELETE CASCADE,
    work TEXT NOT NULL,
    is_platform BOOLEAN NOT NULL,
    due_at BIGINT,
    check_at BIGINT NOT NULL,
    requested BIGINT NOT NULL DEFAULT 0,
    answered BIGINT NOT NULL DEFAULT 0,
    requested_by_name BIGINT NOT NULL DEFAULT 0,
    run_id BIGINT,
    attempts BIGINT NOT NULL DEFAULT 0,
    waiting_in TEXT,
    needs_room BIGINT,
    blocked_on TEXT,
    fault TEXT,
    announced BOOLEAN NOT NULL DEFAULT FALSE,
    reason TEXT
);
CREATE INDEX tasks_by_lane ON tasks (work, is_platform, due_at);
CREATE INDEX tasks_behind_a_backlog ON tasks (waiting_in) WHERE waiting_in IS NOT NULL;
CREATE INDEX tasks_short_of_room ON tasks (needs_room) WHERE needs_room IS NOT NULL;
CREATE INDEX tasks_with_a_reason ON tasks (source_id) WHERE reason IS NOT NULL;

CREATE TABLE runs (
    id {id},
    source_id BIGINT NOT NULL REFERENCES sources ON DELETE CASCADE,
    worker TEXT NOT NULL,
    claim_key TEXT NOT NULL,
    claim_number BIGINT NOT NULL DEFAULT 0,
    pool TEXT NOT NULL,
    room BIGINT NOT NULL,
    held_back TEXT,
    taken BIGINT NOT NULL DEFAULT 0,
    uploaded BIGINT NOT NULL DEFAULT 0,
    unconfirmed BOOLEAN NOT NULL DEFAULT FALSE,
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
CREATE INDEX runs_by_end ON runs (finished_at);
CREATE INDEX running_by_claim ON runs (claim_key) WHERE status = 'running';
CREATE INDEX unconfirmed_by_worker ON runs (worker) WHERE unconfirmed;

CREATE TABLE syncs (
    id TEXT NOT NULL,
    source_id BIGINT NOT NULL REFERENCES sources ON DELETE CASCADE,
    ticket BIGINT NOT NULL,
    by_name BOOLEAN NOT NULL,
    paths TEXT,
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
    stands_alone BOOLEAN NOT NULL,
    upload_id TEXT,
    upload_size BIGINT,
    upload_digest TEXT,
    upload_commit TEXT,
    upload_licence TEXT,
    upload_run BIGINT,
    attempts BIGINT NOT NULL,
    retry_at BIGINT,
    outcome TEXT NOT NULL,
    ticket BIGINT NOT NULL,
    reason TEXT,
    PRIMARY KEY (source_id, path)
);
CREATE INDEX packages_by_state ON packages (state, source_id);
CREATE UNIQUE INDEX packages_by_upload ON packages (upload_id) WHERE upload_id IS NOT NULL;

CREATE TABLE licences (
    digest TEXT PRIMARY KEY,
    text TEXT NOT NULL
);

CREATE TABLE review_items (
    id {id},
    source_id BIGINT NOT NULL REFERENCES sources,
    path TEXT NOT NULL,
    namespace TEXT NOT NULL,
    state TEXT NOT NULL,
    flagged BOOLEAN NOT NULL,
    announced BOOLEAN NOT NULL DEFAULT FALSE,
    run_id BIGINT,
    candidates TEXT NOT NULL DEFAULT '[]',
    commit_id TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    content_hash TEXT NOT NULL,
    archive_digest TEXT NOT NULL,
    name TEXT NOT NULL,
    description TEXT NOT NULL,
    licence TEXT,
    licence_from TEXT,
    licence_text TEXT REFERENCES licences,
    created_at BIGINT NOT NULL,
    decided_at BIGINT,
    decided_by TEXT,
    reason TEXT,
    findings TEXT NOT NULL,
    files TEXT NOT NULL
);
CREATE INDEX review_items_by_package ON review_items (source_id, path);
CREATE INDEX review_items_by_state ON review_items (state, namespace);
CREATE INDEX review_items_by_run ON review_items (run_id, state);
CREATE INDEX open_items ON review_items (id, state, namespace, source_id, path, flagged, name)
    WHERE state IN ('pending', 'conflict');
CREATE UNIQUE INDEX one_open_item_a_package ON review_items (source_id, path) WHERE state IN ('pending', 'conflict');

CREATE TABLE skills (
    id {id},
    namespace TEXT NOT NULL REFERENCES namespaces,
    slug TEXT NOT NULL,
    source_id BIGINT NOT NULL REFERENCES sources,
    path TEXT NOT NULL,
    live_item BIGINT REFERENCES review_items,
    indexed_item BIGINT NOT NULL DEFAULT 0,
    UNIQUE (namespace, slug),
    UNIQUE (source_id, path)
);
CREATE INDEX skills_by_slug ON skills (slug);
CREATE INDEX skills_to_index ON skills (id) WHERE live_item <> indexed_item;

{search};

CREATE TABLE collections (
    id {id},
    namespace TEXT NOT NULL REFERENCES namespaces,
    name TEXT NOT NULL,
    description TEXT NOT NULL,
    UNIQUE (namespace, name)
);

CREATE TABLE collected (
    collection_id BIGINT NOT NULL REFERENCES collections ON DELETE CASCADE,
    skill_id BIGINT NOT NULL REFERENCES skills,
    PRIMARY KEY (collection_id, skill_id)
);

CREATE TABLE versions (
    item_id BIGINT PRIMARY KEY REFERENCES review_items,
    skill_id BIGINT NOT NULL REFERENCES skills,
    number BIGINT NOT NULL,
    version TEXT NOT NULL,
    UNIQUE (skill_id, version)
);
