use headwater_protocol::api::{Collection, CollectionChange, CollectionDetail, Role, SkillRef};
use headwater_protocol::{Error, ErrorKind, Result};
use headwater_skill::slug;
use headwater_store::{row, sql};

use crate::audit::{self, Event};
use crate::{Caller, Catalogue};

/// The `skills` client downloads all of an index, whichever skill was asked for.
const MOST_SKILLS: u64 = 200;

fn visible_to(caller: &Caller) -> String {
    let own = caller.has_in("c.namespace", Role::Member);
    format!(
        "SELECT c.id, c.namespace, c.name AS slug, c.description, n.public FROM collections c JOIN namespaces n ON n.name = c.namespace WHERE (n.public OR {own})"
    )
}

impl Catalogue {
    pub async fn collections(&self, caller: &Caller) -> Result<Vec<Collection>> {
        Ok(self
            .store
            .db
            .read()
            .await?
            .all(sql!(format!(
                "{} ORDER BY c.namespace, c.name",
                visible_to(caller)
            )))
            .await?)
    }

    /// It is the same for everyone who may see it: a skill of another team drops out if that team goes members-only.
    pub async fn collection(&self, caller: &Caller, name: &SkillRef) -> Result<CollectionDetail> {
        let mut db = self.store.db.read().await?;
        let query = sql!(
            format!(
                "{} AND c.namespace = $1 AND c.name = $2",
                visible_to(caller)
            ),
            name.namespace,
            name.slug
        );
        let collection: Collection = db
            .optional(query)
            .await?
            .ok_or_else(|| no_such_collection(name))?;
        let members = "SELECT k.id FROM collected c JOIN skills k ON k.id = c.skill_id WHERE c.collection_id = $1 ORDER BY k.slug";
        let ids: Vec<i64> = db.all(sql!(members, collection.id)).await?;
        drop(db);
        Ok(CollectionDetail {
            skills: self.live(&Caller::member_of(&name.namespace), &ids).await?,
            collection,
        })
    }

    /// Creates it if there is none of that name.
    pub async fn change_collection(
        &self,
        caller: &Caller,
        name: &SkillRef,
        change: &CollectionChange,
    ) -> Result<CollectionDetail> {
        self.team(caller, &name.namespace).await?;
        caller.require(&name.namespace, Role::Reviewer)?;
        if !slug::is_legal(&name.slug) {
            return Err(ErrorKind::Invalid
                .error(format!("`{}` cannot name a collection", name.slug))
                .hint("Use lower-case letters, digits and single hyphens"));
        }
        let parse = |typed: &String| {
            typed.trim().parse::<SkillRef>().map_err(|how| {
                ErrorKind::Invalid.error(format!("`{typed}` is not a skill's name; {how}"))
            })
        };
        let mut added = Vec::new();
        for typed in &change.add {
            let wanted = parse(typed)?;
            let skill = self.skill(caller, &wanted).await?;
            if wanted.version.is_some() || !(skill.public || skill.namespace == name.namespace) {
                return Err(ErrorKind::Invalid.error(format!("{wanted} cannot be added")).hint(
                    "A collection holds the live versions of its own team's skills, and of public ones",
                ));
            }
            added.push(skill.id);
        }
        let mut tx = self.begin_change().await?;
        let save = "INSERT INTO collections (namespace, name, description) VALUES ($1, $2, COALESCE($3, ''))
                    ON CONFLICT (namespace, name) DO UPDATE SET description = COALESCE($3, collections.description) RETURNING id";
        let id: i64 = tx
            .one(sql!(save, name.namespace, name.slug, change.description))
            .await?;
        for typed in &change.remove {
            let SkillRef {
                namespace, slug, ..
            } = parse(typed)?;
            let remove = "DELETE FROM collected WHERE collection_id = $1 AND skill_id IN (SELECT id FROM skills WHERE namespace = $2 AND slug = $3) RETURNING skill_id";
            tx.optional::<i64>(sql!(remove, id, namespace, slug))
                .await?
                .ok_or_else(|| {
                    ErrorKind::NotFound.error(format!("{name} does not hold {typed}"))
                })?;
        }
        tx.execute(
            sql!("INSERT INTO collected (collection_id, skill_id) VALUES {rows} ON CONFLICT DO NOTHING")
                .rows(added.iter().map(|skill| row![id, skill])),
        )
        .await?;
        let counts = "SELECT COUNT(*), COUNT(DISTINCT k.slug) FROM collected c JOIN skills k ON k.id = c.skill_id WHERE c.collection_id = $1";
        match tx.one::<(u64, u64)>(sql!(counts, id)).await? {
            (skills, slugs) if slugs < skills => {
                return Err(ErrorKind::Conflict
                    .error("two of its skills would have the same slug, and so the same folder")
                    .hint("Remove one of them"));
            }
            (skills, _) if skills > MOST_SKILLS => {
                return Err(ErrorKind::Conflict
                    .error(format!("a collection holds at most {MOST_SKILLS} skills"))
                    .hint("Split it"));
            }
            _ => {}
        }
        let changes = change
            .add
            .iter()
            .map(|one| format!(" +{one}"))
            .chain(change.remove.iter().map(|one| format!(" -{one}")));
        let event = Event {
            action: "collection.change",
            namespace: Some(&name.namespace),
            subject: format!("{name}{}", changes.collect::<String>()),
            reason: None,
        };
        audit::record(&mut tx, caller, self.store.clock.now(), &[event]).await?;
        tx.commit().await?;
        self.collection(caller, name).await
    }

    pub async fn delete_collection(&self, caller: &Caller, name: &SkillRef) -> Result<()> {
        caller.require_on(&name.namespace, Role::Reviewer, || no_such_collection(name))?;
        let mut tx = self.begin_change().await?;
        let delete = sql!(
            "DELETE FROM collections WHERE namespace = $1 AND name = $2 RETURNING id",
            name.namespace,
            name.slug
        );
        tx.optional::<i64>(delete)
            .await?
            .ok_or_else(|| no_such_collection(name))?;
        let event = Event {
            action: "collection.delete",
            namespace: Some(&name.namespace),
            subject: name.to_string(),
            reason: None,
        };
        audit::record(&mut tx, caller, self.store.clock.now(), &[event]).await?;
        Ok(tx.commit().await?)
    }
}

fn no_such_collection(name: &SkillRef) -> Error {
    ErrorKind::NotFound
        .error(format!("there is no collection {name}"))
        .hint("Run `headwater collection list`")
}
