//! The tables that a backup holds, in each format. Each comes after those that it refers to.
//!
//! An index is made again, so what it follows is not kept. Nor is what
//! is running just now.

/// The tables of a backup in the newest format.
pub const TABLES: [&str; 49] = [
    "platform",
    "actors",
    "namespaces",
    "former_namespaces",
    "users",
    "identities",
    "members",
    "tokens",
    "invitations",
    "audit",
    "settings",
    "sources",
    "repositories",
    "credentials",
    "rules",
    "scheduler",
    "closed_backlogs",
    "quotas",
    "tasks",
    "runs",
    "packages",
    "marketplace_files",
    "tags",
    "licences",
    "contents",
    "parts",
    "likeness",
    "items",
    "decisions",
    "blocks",
    "blocked",
    "alerts",
    "policies",
    "requests",
    "requested",
    "skills",
    "former_slugs",
    "versions",
    "signing_keys",
    "fetches",
    "marketplace_fetches",
    "fetch_totals",
    "vectors",
    "collections",
    "collected",
    "formerly_collected",
    "jobs",
    "news",
    "last_sweep",
];

pub(crate) const FORMAT_1: [&str; 20] = [
    "settings",
    "users",
    "tokens",
    "invitations",
    "audit",
    "platform",
    "quotas",
    "namespaces",
    "members",
    "sources",
    "rounds",
    "tasks",
    "runs",
    "packages",
    "licences",
    "review_items",
    "skills",
    "collections",
    "collected",
    "versions",
];

pub(crate) const NOT_BACKED_UP_IN_FORMAT_1: [&str; 3] = ["sign_in_tries", "workers", "syncs"];

pub(crate) fn in_format(format: u32) -> &'static [&'static str] {
    match format {
        1 => &FORMAT_1,
        _ => &TABLES,
    }
}
