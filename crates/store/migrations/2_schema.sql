-- The whole of format 2. A new database starts here.
--
-- Each table stands under its owner, the only folder that writes it. Its columns are explained on
-- the struct that reads them. Times are milliseconds since 1970. Lists and structs are JSON text.

-- owner: crates/store

-- One row. Whoever changes a namespace, or more than one source, locks it first.
CREATE TABLE platform (
    id BIGINT PRIMARY KEY,
    generation BIGINT NOT NULL DEFAULT 0,
    objects TEXT NOT NULL DEFAULT '',
    url TEXT NOT NULL DEFAULT 'http://127.0.0.1:7878'
);
INSERT INTO platform (id) VALUES (1);

-- owner: crates/access

-- Whoever can decide something. Those that are built in have ids below 1.
CREATE TABLE actors (
    id {id},
    kind TEXT NOT NULL,
    name TEXT NOT NULL UNIQUE
);
INSERT INTO actors (id, kind, name) VALUES (0, 'operator', 'operator'), (-1, 'rule', 'automatic');

-- A deleted team keeps its row, under a name that cannot be typed, as its history refers to it.
CREATE TABLE namespaces (
    name TEXT PRIMARY KEY,
    public BOOLEAN NOT NULL,
    deleted BOOLEAN NOT NULL DEFAULT FALSE
);
INSERT INTO namespaces (name, public) VALUES ('github', TRUE), ('local', FALSE);

-- The names that teams have left, each with the name that its team has now.
CREATE TABLE former_namespaces (
    id {id},
    name TEXT NOT NULL UNIQUE,
    namespace TEXT NOT NULL REFERENCES namespaces
);

-- The password is empty if there is none. Only a service account has a namespace.
CREATE TABLE users (
    id BIGINT PRIMARY KEY REFERENCES actors,
    password TEXT NOT NULL,
    admin BOOLEAN NOT NULL,
    disabled BOOLEAN NOT NULL DEFAULT FALSE,
    created_at BIGINT NOT NULL,
    namespace TEXT REFERENCES namespaces
);

-- Who a user is to the identity provider.
CREATE TABLE identities (
    user_id BIGINT PRIMARY KEY REFERENCES users,
    issuer TEXT NOT NULL,
    subject TEXT NOT NULL,
    client_id TEXT NOT NULL,
    group_names TEXT NOT NULL,
    refresh_token TEXT,
    asked_at BIGINT NOT NULL,
    vouched_at BIGINT NOT NULL,
    vouched_until BIGINT NOT NULL,
    UNIQUE (issuer, subject)
);

-- Someone may have one role that was given to them and one from their groups. The higher counts.
CREATE TABLE members (
    user_id BIGINT NOT NULL REFERENCES users,
    namespace TEXT NOT NULL REFERENCES namespaces,
    role TEXT NOT NULL,
    by_group BOOLEAN NOT NULL DEFAULT FALSE,
    PRIMARY KEY (user_id, namespace, by_group)
);

-- Sessions too.
CREATE TABLE tokens (
    id {id},
    hash TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    actor_id BIGINT NOT NULL REFERENCES actors,
    name TEXT NOT NULL,
    scope TEXT NOT NULL,
    namespace TEXT,
    path TEXT,
    expires_at BIGINT NOT NULL,
    last_used_at BIGINT
);

-- Browsers that have been sent to the identity provider.
CREATE TABLE sign_in_attempts (
    id {id},
    state TEXT NOT NULL UNIQUE,
    browser TEXT NOT NULL,
    nonce TEXT NOT NULL,
    verifier TEXT NOT NULL,
    next TEXT NOT NULL,
    link_user_id BIGINT,
    expires_at BIGINT NOT NULL
);
CREATE INDEX sign_in_attempts_by_expiry ON sign_in_attempts (expires_at);

-- Command lines that wait for someone to let them in.
CREATE TABLE logins (
    id {id},
    hash TEXT NOT NULL UNIQUE,
    code TEXT NOT NULL UNIQUE,
    machine TEXT NOT NULL,
    scope TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'waiting',
    user_id BIGINT,
    expires_at BIGINT NOT NULL
);
CREATE INDEX logins_by_expiry ON logins (expires_at);

CREATE TABLE invitations (
    id {id},
    hash TEXT NOT NULL UNIQUE,
    admin BOOLEAN NOT NULL,
    namespace TEXT,
    role TEXT,
    reset_user_id BIGINT REFERENCES users,
    inviter_id BIGINT REFERENCES actors,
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
    actor_id BIGINT NOT NULL REFERENCES actors,
    action TEXT NOT NULL,
    namespace TEXT,
    subject TEXT NOT NULL,
    reason TEXT
);
CREATE INDEX audit_by_namespace ON audit (namespace, id);

-- owner: crates/hub/src/operations

CREATE TABLE settings (
    key TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

CREATE TABLE loop_faults (
    name TEXT PRIMARY KEY,
    error TEXT NOT NULL,
    failed_at BIGINT NOT NULL,
    restarts BIGINT NOT NULL,
    recovered_at BIGINT
);

-- owner: crates/hub/src/sources

-- What every origin of skills has. A repository or a rule has a second row, in its own table.
CREATE TABLE sources (
    id {id},
    namespace TEXT NOT NULL REFERENCES namespaces,
    kind TEXT NOT NULL,
    identity TEXT,
    name TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'enabled',
    auto_approve BOOLEAN NOT NULL DEFAULT FALSE,
    ignored TEXT NOT NULL DEFAULT '[]',
    listed_commit TEXT,
    listed_under TEXT,
    unread TEXT NOT NULL DEFAULT '[]',
    named_order BIGINT,
    git_ref TEXT NOT NULL DEFAULT 'HEAD',
    selection TEXT NOT NULL DEFAULT '[]',
    matched TEXT NOT NULL DEFAULT '[]',
    unmatched TEXT NOT NULL DEFAULT '[]',
    plugins BOOLEAN NOT NULL DEFAULT FALSE,
    unfollowed TEXT
);
CREATE INDEX sources_by_identity ON sources (identity, namespace);
CREATE UNIQUE INDEX one_source_a_ref ON sources (identity, namespace, git_ref)
    WHERE state <> 'removed';
CREATE INDEX sources_by_name ON sources (name);
CREATE INDEX sources_by_namespace ON sources (namespace, id);
CREATE INDEX named_sources ON sources (named_order) WHERE named_order IS NOT NULL;
CREATE INDEX unread_sources ON sources (namespace, named_order)
    WHERE named_order IS NOT NULL AND listed_commit IS NULL;
CREATE INDEX sent_sources ON sources (namespace, kind) WHERE kind IN ('folder', 'uploads');

CREATE TABLE repositories (
    source_id BIGINT PRIMARY KEY REFERENCES sources ON DELETE CASCADE,
    locator TEXT NOT NULL,
    former_locator TEXT,
    url TEXT NOT NULL,
    node_id TEXT,
    namespace_chosen BOOLEAN NOT NULL,
    added_by_operator BOOLEAN NOT NULL,
    has_credentials BOOLEAN NOT NULL,
    on_trial BOOLEAN NOT NULL,
    found_by TEXT,
    lead TEXT,
    branch TEXT,
    tag TEXT,
    root_commit TEXT,
    note TEXT
);
CREATE INDEX repositories_by_locator ON repositories (locator);
CREATE INDEX moved_repositories ON repositories (former_locator) WHERE former_locator IS NOT NULL;
CREATE INDEX pending_leads ON repositories (source_id) WHERE lead = 'pending';
CREATE INDEX repositories_on_trial ON repositories (source_id) WHERE on_trial;

CREATE TABLE credentials (
    source_id BIGINT PRIMARY KEY REFERENCES sources,
    secret TEXT NOT NULL
);

CREATE TABLE rules (
    source_id BIGINT PRIMARY KEY REFERENCES sources ON DELETE CASCADE,
    kind TEXT NOT NULL,
    namespace_chosen BOOLEAN NOT NULL,
    page TEXT,
    round_started_at BIGINT,
    is_full_round BOOLEAN NOT NULL,
    taken BIGINT NOT NULL,
    deferred BIGINT NOT NULL,
    succeeded_at BIGINT,
    fully_succeeded_at BIGINT
);

-- owner: crates/hub/src/schedule

-- One row.
CREATE TABLE scheduler (
    id BIGINT PRIMARY KEY,
    paused BOOLEAN NOT NULL DEFAULT FALSE,
    claims BIGINT NOT NULL DEFAULT 0
);
INSERT INTO scheduler (id) VALUES (1);

-- The platform's own backlog has the empty name.
CREATE TABLE closed_backlogs (
    namespace TEXT PRIMARY KEY
);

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

CREATE TABLE workers (
    id TEXT PRIMARY KEY,
    seen_at BIGINT NOT NULL,
    reads_local_paths BOOLEAN NOT NULL,
    pool TEXT NOT NULL,
    room BIGINT NOT NULL,
    has_left BOOLEAN NOT NULL DEFAULT FALSE
);

CREATE TABLE tasks (
    source_id BIGINT PRIMARY KEY REFERENCES sources ON DELETE CASCADE,
    work TEXT NOT NULL,
    is_platform BOOLEAN NOT NULL,
    host TEXT,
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
    failed_packages BIGINT NOT NULL DEFAULT 0,
    unreadable_since BIGINT,
    unreachable BOOLEAN NOT NULL DEFAULT FALSE,
    announced BOOLEAN NOT NULL DEFAULT FALSE,
    confirmed_at BIGINT,
    holds_up_a_rule BOOLEAN NOT NULL DEFAULT FALSE,
    reason TEXT
);
CREATE INDEX tasks_by_lane ON tasks (work, is_platform, due_at);
CREATE INDEX tasks_behind_a_backlog ON tasks (waiting_in) WHERE waiting_in IS NOT NULL;
CREATE INDEX tasks_short_of_room ON tasks (needs_room) WHERE needs_room IS NOT NULL;
CREATE INDEX troubled_tasks ON tasks (source_id) WHERE reason IS NOT NULL OR failed_packages > 0;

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

-- owner: crates/hub/src/collect

CREATE TABLE runs (
    id {id},
    source_id BIGINT NOT NULL REFERENCES sources ON DELETE CASCADE,
    worker TEXT NOT NULL,
    claim_key TEXT NOT NULL,
    claim_number BIGINT NOT NULL DEFAULT 0,
    pool TEXT NOT NULL,
    room BIGINT NOT NULL,
    refused_for TEXT,
    taken BIGINT NOT NULL DEFAULT 0,
    uploaded BIGINT NOT NULL DEFAULT 0,
    failed BIGINT NOT NULL DEFAULT 0,
    unconfirmed BOOLEAN NOT NULL DEFAULT FALSE,
    terms TEXT NOT NULL,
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

CREATE TABLE packages (
    source_id BIGINT NOT NULL REFERENCES sources ON DELETE CASCADE,
    path TEXT NOT NULL,
    state TEXT NOT NULL,
    fingerprint TEXT,
    judged_under TEXT,
    ever_verified BOOLEAN NOT NULL,
    stands_alone BOOLEAN NOT NULL,
    claim TEXT,
    upload_id TEXT,
    upload_size BIGINT,
    upload_digest TEXT,
    upload_commit TEXT,
    upload_licence TEXT,
    upload_run BIGINT,
    upload_by BIGINT,
    upload_surroundings TEXT,
    attempts BIGINT NOT NULL,
    retry_at BIGINT,
    outcome TEXT NOT NULL,
    ticket BIGINT NOT NULL,
    reason TEXT,
    PRIMARY KEY (source_id, path)
);
CREATE INDEX packages_by_state ON packages (state, source_id);
CREATE INDEX claiming_packages ON packages (claim)
    WHERE state IN ('wanted', 'admitted', 'received', 'retry', 'blocked', 'held');
CREATE UNIQUE INDEX packages_by_upload ON packages (upload_id) WHERE upload_id IS NOT NULL;

-- The last good marketplace files of each source that follows plugins.
CREATE TABLE marketplace_files (
    source_id BIGINT NOT NULL REFERENCES sources ON DELETE CASCADE,
    path TEXT NOT NULL,
    blob TEXT NOT NULL,
    text TEXT NOT NULL,
    PRIMARY KEY (source_id, path)
);

-- Each commit that a source has seen a tag at.
CREATE TABLE tags (
    source_id BIGINT NOT NULL REFERENCES sources ON DELETE CASCADE,
    name TEXT NOT NULL,
    commit_id TEXT NOT NULL,
    moved_from TEXT,
    fell_from TEXT,
    sighting BIGINT NOT NULL,
    PRIMARY KEY (source_id, commit_id, name)
);

-- owner: crates/hub/src/contents

CREATE TABLE licences (
    digest TEXT PRIMARY KEY,
    text TEXT NOT NULL
);

-- One row for each set of paths, bytes and execute bits, wherever it was found.
CREATE TABLE contents (
    id {id},
    hash TEXT NOT NULL UNIQUE,
    description TEXT NOT NULL,
    external_scanner TEXT,
    findings TEXT NOT NULL,
    files TEXT NOT NULL,
    analyser BIGINT NOT NULL DEFAULT 0,
    capabilities TEXT,
    passages TEXT,
    sketch TEXT NOT NULL DEFAULT '',
    hash_without_bits TEXT,
    purged BOOLEAN NOT NULL DEFAULT FALSE
);
CREATE INDEX contents_with_bits ON contents (hash_without_bits) WHERE hash_without_bits IS NOT NULL;
CREATE INDEX purged_contents ON contents (id) WHERE purged;

-- The skills inside each content that is a plugin. One with execute bits has a second row, with
-- the hash that it would have without them.
CREATE TABLE parts (
    content_id BIGINT NOT NULL REFERENCES contents,
    folder TEXT NOT NULL,
    hash TEXT NOT NULL,
    is_exact BOOLEAN NOT NULL,
    PRIMARY KEY (content_id, folder, hash)
);
CREATE INDEX parts_by_hash ON parts (hash);

-- The keys of each content's sketch, on every shelf that the content has been put on.
CREATE TABLE likeness (
    shelf BIGINT NOT NULL,
    key BIGINT NOT NULL,
    content_id BIGINT NOT NULL,
    PRIMARY KEY (shelf, key, content_id)
){only_its_key};

-- owner: crates/hub/src/review

-- A content, offered at a source's path.
CREATE TABLE items (
    id {id},
    content_id BIGINT NOT NULL REFERENCES contents,
    source_id BIGINT NOT NULL REFERENCES sources,
    path TEXT NOT NULL,
    namespace TEXT NOT NULL,
    state TEXT NOT NULL,
    flagged BOOLEAN NOT NULL,
    announced BOOLEAN NOT NULL DEFAULT FALSE,
    auto_approve BOOLEAN NOT NULL DEFAULT FALSE,
    submitted_by BIGINT REFERENCES actors,
    run_id BIGINT,
    base TEXT,
    base_changed BOOLEAN NOT NULL DEFAULT FALSE,
    candidates TEXT NOT NULL DEFAULT '[]',
    commit_id TEXT NOT NULL,
    tag TEXT,
    fingerprint TEXT NOT NULL,
    archive_digest TEXT NOT NULL,
    name TEXT NOT NULL,
    claim TEXT,
    licence TEXT,
    terms TEXT NOT NULL,
    licence_from TEXT,
    licence_text TEXT REFERENCES licences,
    own_findings TEXT NOT NULL DEFAULT '[]',
    created_at BIGINT NOT NULL,
    closed_at BIGINT
);
CREATE INDEX items_by_place ON items (source_id, path);
CREATE INDEX items_by_content ON items (content_id);
CREATE INDEX items_by_state ON items (state, namespace);
CREATE INDEX items_with_candidates ON items (state) WHERE candidates <> '[]';
CREATE INDEX items_by_run ON items (run_id, state);
CREATE INDEX open_items ON items (id, state, namespace, source_id, path, flagged, name)
    WHERE state IN ('pending', 'conflict');
CREATE INDEX claiming_items ON items (claim, source_id, path, state)
    WHERE state IN ('pending', 'conflict');
CREATE UNIQUE INDEX one_open_item_a_place ON items (source_id, path)
    WHERE state IN ('pending', 'conflict');

-- Only ever appended to.
CREATE TABLE decisions (
    id {id},
    item_id BIGINT NOT NULL REFERENCES items,
    action TEXT NOT NULL,
    actor_id BIGINT NOT NULL REFERENCES actors,
    at BIGINT NOT NULL,
    reason TEXT,
    base TEXT,
    version TEXT,
    restores TEXT
);
CREATE INDEX decisions_by_item ON decisions (item_id);
CREATE INDEX refusals ON decisions (action)
    WHERE action IN ('reject', 'yank', 'rollback', 'block');

-- One of the whole hub has the empty namespace. It stands for as long as it has rows in `blocked`.
CREATE TABLE blocks (
    id {id},
    namespace TEXT NOT NULL,
    key TEXT NOT NULL,
    subject TEXT NOT NULL,
    is_purge BOOLEAN NOT NULL,
    actor_id BIGINT NOT NULL REFERENCES actors,
    at BIGINT NOT NULL,
    reason TEXT NOT NULL,
    last_decision BIGINT NOT NULL
);

-- A key is a content's hash, which the hub need not have met, or names a skill or a source.
CREATE TABLE blocked (
    key TEXT NOT NULL,
    namespace TEXT NOT NULL,
    block_id BIGINT NOT NULL REFERENCES blocks,
    compared BOOLEAN NOT NULL DEFAULT FALSE,
    PRIMARY KEY (key, namespace, block_id)
);
CREATE INDEX blocked_by_block ON blocked (block_id);

-- One without a block is about a new finding.
CREATE TABLE alerts (
    id {id},
    item_id BIGINT NOT NULL REFERENCES items,
    block_id BIGINT REFERENCES blocks,
    message TEXT NOT NULL,
    at BIGINT NOT NULL,
    cleared BOOLEAN NOT NULL DEFAULT FALSE
);
CREATE INDEX alerts_by_item ON alerts (item_id);

-- The platform's own has the empty name.
CREATE TABLE policies (
    namespace TEXT PRIMARY KEY,
    text TEXT NOT NULL,
    actor_id BIGINT NOT NULL REFERENCES actors,
    at BIGINT NOT NULL
);

-- Someone's wish for a skill, or for all of a repository.
CREATE TABLE requests (
    id {id},
    actor_id BIGINT NOT NULL REFERENCES actors,
    at BIGINT NOT NULL,
    reason TEXT NOT NULL,
    repository TEXT NOT NULL,
    address TEXT NOT NULL,
    locator TEXT NOT NULL,
    claim TEXT,
    path TEXT,
    state TEXT NOT NULL,
    source_id BIGINT REFERENCES sources ON DELETE SET NULL,
    answered_by BIGINT REFERENCES actors,
    answer TEXT,
    announced BOOLEAN NOT NULL DEFAULT FALSE
);
CREATE INDEX requests_by_actor ON requests (actor_id, id);
CREATE INDEX requests_by_state ON requests (state, locator);
CREATE INDEX requests_by_source ON requests (source_id);

-- The items that each request covers.
CREATE TABLE requested (
    request_id BIGINT NOT NULL REFERENCES requests,
    item_id BIGINT NOT NULL REFERENCES items,
    in_time BOOLEAN NOT NULL,
    PRIMARY KEY (request_id, item_id)
);
CREATE INDEX requested_by_item ON requested (item_id);

-- owner: crates/hub/src/catalogue

-- Plugins too. Their paths have `//` in them. `plain_name` is the name of one whose own skill has
-- that as its slug.
CREATE TABLE skills (
    id {id},
    namespace TEXT NOT NULL REFERENCES namespaces,
    slug TEXT NOT NULL,
    source_id BIGINT NOT NULL REFERENCES sources,
    path TEXT NOT NULL,
    live_version TEXT,
    live_item BIGINT REFERENCES items,
    plain_name TEXT,
    UNIQUE (namespace, slug),
    UNIQUE (source_id, path)
);
CREATE INDEX skills_by_slug ON skills (slug);
CREATE INDEX plugins ON skills (namespace, slug) WHERE path LIKE '%//%';
CREATE INDEX plain_names ON skills (plain_name) WHERE plain_name IS NOT NULL;

-- Only ever appended to: a row for each time that a skill left or lost a slug.
CREATE TABLE former_slugs (
    id {id},
    namespace TEXT NOT NULL REFERENCES namespaces,
    slug TEXT NOT NULL,
    skill_id BIGINT NOT NULL REFERENCES skills
);
CREATE INDEX former_slugs_by_slug ON former_slugs (slug, namespace, id);
CREATE INDEX former_slugs_by_skill ON former_slugs (skill_id);

CREATE TABLE versions (
    skill_id BIGINT NOT NULL REFERENCES skills,
    version TEXT NOT NULL,
    number BIGINT NOT NULL,
    item_id BIGINT NOT NULL REFERENCES items,
    publish_decision BIGINT NOT NULL REFERENCES decisions,
    yank_decision BIGINT REFERENCES decisions,
    yank_reason TEXT,
    block_id BIGINT REFERENCES blocks,
    PRIMARY KEY (skill_id, version)
);
CREATE INDEX versions_by_item ON versions (item_id);
CREATE INDEX blocked_versions ON versions (skill_id) WHERE block_id IS NOT NULL;

-- Only the newest has its secret.
CREATE TABLE signing_keys (
    id {id},
    secret TEXT,
    public_key TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    retired_at BIGINT
);

-- A row for each day. Anonymous callers share the empty name.
CREATE TABLE fetches (
    skill_id BIGINT NOT NULL,
    version TEXT NOT NULL,
    caller TEXT NOT NULL,
    client TEXT NOT NULL,
    day BIGINT NOT NULL,
    count BIGINT NOT NULL,
    first_at BIGINT NOT NULL,
    last_at BIGINT NOT NULL,
    PRIMARY KEY (skill_id, version, caller, client, day)
);
CREATE INDEX fetches_by_day ON fetches (day);

CREATE TABLE marketplace_fetches (
    marketplace TEXT NOT NULL,
    caller TEXT NOT NULL,
    client TEXT NOT NULL,
    day BIGINT NOT NULL,
    count BIGINT NOT NULL,
    first_at BIGINT NOT NULL,
    last_at BIGINT NOT NULL,
    PRIMARY KEY (marketplace, caller, client, day)
);
CREATE INDEX marketplace_fetches_by_day ON marketplace_fetches (day);

-- These never expire.
CREATE TABLE fetch_totals (
    skill_id BIGINT PRIMARY KEY,
    count BIGINT NOT NULL
);

-- A row for each skill that an index has to read again. The first is about none.
CREATE TABLE skill_changes (
    id {id},
    skill_id BIGINT NOT NULL,
    mark TEXT NOT NULL DEFAULT (CAST(random() AS TEXT))
);
INSERT INTO skill_changes (skill_id) VALUES (0);

-- What the search model makes of a content's name and description.
CREATE TABLE vectors (
    id {id},
    content_id BIGINT NOT NULL UNIQUE REFERENCES contents,
    model TEXT NOT NULL,
    vector TEXT NOT NULL
);

CREATE TABLE collections (
    id {id},
    namespace TEXT NOT NULL REFERENCES namespaces,
    name TEXT NOT NULL,
    description TEXT NOT NULL,
    UNIQUE (namespace, name)
);

-- `slug` is the name that the skill was added by.
CREATE TABLE collected (
    collection_id BIGINT NOT NULL REFERENCES collections ON DELETE CASCADE,
    skill_id BIGINT NOT NULL REFERENCES skills,
    slug TEXT NOT NULL,
    PRIMARY KEY (collection_id, skill_id)
);

-- The members that collections have lost, by the names that they had there.
CREATE TABLE formerly_collected (
    collection_id BIGINT NOT NULL REFERENCES collections ON DELETE CASCADE,
    skill_id BIGINT NOT NULL REFERENCES skills,
    slug TEXT NOT NULL,
    PRIMARY KEY (collection_id, skill_id, slug)
);

-- owner: crates/hub/src/jobs

CREATE TABLE jobs (
    id {id},
    kind TEXT NOT NULL,
    item_id BIGINT,
    queued_at BIGINT NOT NULL,
    due_at BIGINT NOT NULL,
    leased_until BIGINT,
    attempts BIGINT NOT NULL DEFAULT 0,
    error TEXT
);
CREATE INDEX jobs_by_kind ON jobs (kind, due_at);
INSERT INTO jobs (kind, queued_at, due_at) VALUES ('sweep', 0, 0);

-- Lines that the webhook has not taken yet.
CREATE TABLE news (
    id {id},
    topic TEXT NOT NULL,
    line TEXT NOT NULL
);

-- One row: what the last sweep found.
CREATE TABLE last_sweep (
    id BIGINT PRIMARY KEY,
    staging_bytes BIGINT NOT NULL DEFAULT 0,
    analyser BIGINT NOT NULL DEFAULT 0
);
INSERT INTO last_sweep (id) VALUES (1);
