//! What must always be true of the database.

use crate::review::blocks::standing::block_of_version;

/// One rule, as the query that finds the ids of what breaks it.
pub(super) struct Invariant {
    /// What the ids are of.
    pub subject: &'static str,
    pub complaint: &'static str,
    pub sql: &'static str,
}

pub(super) const INVARIANTS: &[Invariant] = &[
    Invariant {
        subject: "source",
        complaint: "has no task",
        sql: "SELECT id FROM sources EXCEPT SELECT source_id FROM tasks",
    },
    Invariant {
        subject: "source",
        complaint: "lacks the row of its repository or its rule",
        sql: "SELECT id FROM sources WHERE kind NOT IN ('folder', 'uploads')
              EXCEPT SELECT source_id FROM repositories
              EXCEPT SELECT source_id FROM rules",
    },
    Invariant {
        subject: "source",
        complaint: "has credentials that it should have forgotten",
        sql: "SELECT source_id FROM credentials
              EXCEPT SELECT source_id FROM repositories WHERE has_credentials",
    },
    Invariant {
        subject: "run",
        complaint: "is running, but its task is another's",
        sql: "SELECT r.id
              FROM runs r
              JOIN tasks t ON t.source_id = r.source_id
              WHERE r.status = 'running' AND COALESCE(t.run_id, 0) <> r.id",
    },
    Invariant {
        subject: "source",
        complaint: "is enabled, but will never be due",
        sql: "SELECT s.id
              FROM sources s
              JOIN tasks t ON t.source_id = s.id
              WHERE s.state = 'enabled' AND s.kind NOT IN ('folder', 'uploads')
                AND t.due_at IS NULL AND t.waiting_in IS NULL",
    },
    Invariant {
        subject: "source",
        complaint: "has an admission that outlived its run",
        sql: "SELECT source_id FROM packages WHERE state = 'admitted'
              EXCEPT SELECT source_id FROM runs WHERE status = 'running'",
    },
    Invariant {
        subject: "review item",
        complaint: "is open, but its path is gone or failing",
        // An upload that fails says nothing about the one before it.
        sql: "SELECT i.id
              FROM items i
              JOIN sources s ON s.id = i.source_id
              LEFT JOIN packages p ON p.source_id = i.source_id AND p.path = i.path
              WHERE i.state IN ('pending', 'conflict') AND s.kind <> 'uploads'
                AND COALESCE(p.state, 'missing') IN ('missing', 'skipped', 'failed')",
    },
    Invariant {
        subject: "review item",
        complaint: "is in another namespace than its source",
        sql: "SELECT i.id FROM items i JOIN sources s ON s.id = i.source_id
              WHERE i.namespace <> s.namespace",
    },
    Invariant {
        subject: "review item",
        complaint: "is open, but claims no slug",
        sql: "SELECT id FROM items WHERE state IN ('pending', 'conflict') AND claim IS NULL",
    },
    Invariant {
        subject: "review item",
        complaint: "is approved, but is no version that is offered",
        sql: "SELECT id FROM items WHERE state = 'approved'
              EXCEPT SELECT item_id FROM versions WHERE yank_decision IS NULL",
    },
    Invariant {
        subject: "review item",
        complaint: "is a version that is offered, but is not approved",
        sql: "SELECT item_id FROM versions WHERE yank_decision IS NULL
              EXCEPT SELECT id FROM items WHERE state = 'approved'",
    },
    Invariant {
        subject: "review item",
        complaint: "is yanked or rejected, but no decision says so",
        sql: "SELECT id FROM items WHERE state IN ('yanked', 'rejected')
              EXCEPT SELECT item_id FROM decisions WHERE action IN ('yank', 'reject')",
    },
    Invariant {
        subject: "skill",
        complaint: "has a version that its decision did not publish",
        sql: "SELECT v.skill_id
              FROM versions v
              JOIN decisions d ON d.id = v.publish_decision
              WHERE d.action NOT IN ('approve', 'rollback')
                 OR d.item_id <> v.item_id
                 OR COALESCE(d.version, '') <> v.version",
    },
    Invariant {
        subject: "skill",
        complaint: "has no slug that has been only its own",
        sql: "WITH had AS (
                  SELECT namespace, slug, skill_id FROM former_slugs
                  UNION ALL
                  SELECT namespace, slug, id FROM skills
              )
              SELECT id FROM skills
              EXCEPT
              SELECT MIN(skill_id) FROM had
              GROUP BY namespace, slug
              HAVING MIN(skill_id) = MAX(skill_id)",
    },
    Invariant {
        subject: "skill",
        complaint: "has a gap in its version numbers",
        sql: "SELECT skill_id FROM versions GROUP BY skill_id HAVING MAX(number) + 1 <> COUNT(*)",
    },
    Invariant {
        subject: "skill",
        complaint: "has a version that is not marked as the blocks of its bytes say",
        sql: concat!(
            "SELECT k.id
              FROM versions v
              JOIN skills k ON k.id = v.skill_id
              JOIN items i ON i.id = v.item_id
              JOIN contents c ON c.id = i.content_id
              WHERE COALESCE(v.block_id, 0) <> COALESCE(",
            block_of_version!(),
            ", 0)"
        ),
    },
    Invariant {
        subject: "content",
        complaint: "was purged, but is not blocked or not empty",
        sql: "SELECT id FROM contents c
              WHERE purged AND (files <> '[]' OR findings <> '[]' OR NOT EXISTS (
                  SELECT 1 FROM blocked WHERE key = c.hash AND namespace = ''
              ))",
    },
    Invariant {
        subject: "skill",
        complaint: "does not offer its newest version that is neither yanked nor blocked",
        sql: "SELECT id FROM skills k
              WHERE COALESCE(live_version || ' ' || live_item, '') <> COALESCE((
                  SELECT version || ' ' || item_id FROM versions
                  WHERE skill_id = k.id AND yank_decision IS NULL AND block_id IS NULL
                  ORDER BY number DESC
                  LIMIT 1
              ), '')",
    },
];
