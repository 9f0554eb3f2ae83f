//! Every route, tried by every role.
//!
//! A change is sent with a body that works, as its last sender shows. So whoever was refused before
//! that was refused for who they are.

use axum::body::Bytes;
use headwater_core::Digest;
use headwater_hub::operations::loops;
use headwater_protocol::api::*;
use headwater_server::{Needs, Route, routes};
use headwater_testkit::{Provider, skill_md};
use itertools::Itertools;
use serde_json::{Value, json};

use super::bytes::zip_of;
use super::company::office::Office;
use super::http::{PASSWORD, Reply, Visitor};
use super::steps::{FINDS_FAULT, submit};
use super::world::{DAY, TEA, World};

const SERVICE: &str = "a service account";

/// The team `team`, with something for each route to act on.
struct Scene {
    world: World,
    /// From the least to the most permitted.
    ladder: Vec<Rung>,
    /// Owns another team.
    outsider: Visitor,
    /// Owns another team, and is a plain member of this one.
    neighbour: Visitor,
    /// A super admin's token that may only read.
    read_only: Visitor,
    /// Each has a role in `team` by another way than an invitation.
    newer_kinds: Vec<(&'static str, Rung)>,
    /// An owner whom the identity provider no longer vouches for.
    lapsed: Visitor,
    _provider: Provider,
}

struct Rung {
    has: Needs,
    visitor: Visitor,
}

/// A request that succeeds if its sender is permitted.
struct Change {
    /// As the route table has it.
    route: &'static str,
    id: String,
    version: &'static str,
    query: &'static str,
    content_type: &'static str,
    body: Bytes,
}

impl Scene {
    /// `@team/inside` has two versions and an update. `moved` has two possible successors.
    /// `spare` and `extra` are new.
    async fn new() -> Self {
        let office = Office::new().await;
        let world = &office.world;
        let repo = world
            .follow("acme/hush", Some("team"), &["inside", "moved"])
            .await;
        world.drain().await;
        world.approve_all().await;
        repo.skill("inside", "Second").commit();
        world.after(DAY).await;
        world.approve_all().await;
        repo.skill("inside", "Second, revised").remove("moved");
        repo.skill("spare", "New").skill("extra", "New");
        repo.skill("a/moved", "acme/hush")
            .skill("b/moved", "acme/hush")
            .commit();
        world.after(DAY).await;
        let other = Team {
            name: "other".into(),
            public: false,
        };
        world.client.create_team(&other).await.unwrap();
        let mapping = "members=team, reviewers=team:reviewer, owners=team:owner";
        world.set(&[("oidc.groups", mapping)]).await;
        let lapsed = office.hire("lapsed", &["owners"]).await;
        world.clock.advance(DAY);

        let mut ladder = vec![
            Rung {
                has: Needs::Anyone,
                visitor: world.visitor(),
            },
            Rung {
                has: Needs::SignIn,
                visitor: world.user("nobody", None).await,
            },
        ];
        for role in [Role::Member, Role::Reviewer, Role::Owner] {
            let visitor = world.user(&role.to_string(), Some(("team", role))).await;
            ladder.push(Rung {
                has: Needs::Role(role),
                visitor,
            });
        }
        let admin = world.admin().await;
        let read_only = admin.with_token(NewToken::default()).await;
        ladder.push(Rung {
            has: Needs::Admin,
            visitor: admin,
        });

        let outsider = world.user("outsider", Some(("other", Role::Owner))).await;
        let neighbour = world.user("neighbour", Some(("other", Role::Owner))).await;
        let joins = Membership {
            user: "neighbour".into(),
            role: Some(Role::Member),
            only_if_new: true,
            reason: None,
        };
        world.client.set_member("team", &joins).await.unwrap();
        let newer_kinds = newer_kinds(&office, &ladder[ladder.len() - 1].visitor).await;
        Self {
            world: office.world,
            _provider: office.provider,
            newer_kinds,
            lapsed,
            ladder,
            outsider,
            neighbour,
            read_only,
        }
    }

    /// The place of the first who has what is needed. Workers and webhooks are above them all.
    fn rung_for(&self, needs: Needs) -> usize {
        let needs = if needs == Needs::Monitor {
            Needs::Admin
        } else {
            needs
        };
        let place = self.ladder.iter().position(|rung| rung.has == needs);
        place.unwrap_or(self.ladder.len())
    }

    async fn item_at(&self, path: &str) -> i64 {
        let items = self.world.pending().await;
        items.iter().find(|item| item.path == path).unwrap().id
    }

    async fn review_changes(&self) -> Vec<Change> {
        let update = self.item_at("inside").await;
        let spare = self.item_at("spare").await;
        let extra = self.item_at("extra").await;
        let decision = |item| json!({ "ids": [item], "reason": "read" });
        let reason = json!({ "reason": "broken" });
        let verdict = |verdict| format!("verdict={verdict}&ids={extra}&reason=read");
        vec![
            api("/api/v1/reviews/reject", &decision(spare)),
            api("/api/v1/reviews/reopen", &decision(spare)),
            form("/reviews", &verdict("reject")),
            form("/reviews/{id}", &verdict("reopen")).of(extra),
            api("/api/v1/reviews/approve", &decision(update)),
            api(
                "/api/v1/reviews/{id}/resolve",
                &json!({ "same_as": "moved" }),
            )
            .of(self.item_at("b/moved").await),
            form("/reviews/{id}/resolve", "reason=new").of(self.item_at("a/moved").await),
            api(
                "/api/v1/skills/{namespace}/{slug}/versions/{version}/yank",
                &reason,
            )
            .at("1.0.2"),
            api(
                "/api/v1/skills/{namespace}/{slug}/versions/{version}/rollback",
                &reason,
            ),
            form(
                "/skills/{namespace}/{slug}/versions/{version}",
                "action=yank&reason=broken",
            )
            .at("1.0.1"),
            api(
                "/api/v1/skills/{namespace}/{slug}/rename",
                &json!({ "slug": "within" }),
            ),
            form("/skills/{namespace}/{slug}/rename", "slug=inside"),
        ]
    }

    async fn incident_changes(&self) -> Vec<Change> {
        let client = &self.world.client;
        let in_team = |target: &str| TakeBack {
            target: target.into(),
            namespace: Some("team".into()),
            reason: Some("bad".into()),
            ..TakeBack::default()
        };
        let unseen = |name| Digest::of(name).to_string();
        client.block(&in_team(&unseen("first"))).await.unwrap();
        let standing = client.blocks().await.unwrap()[0].id;
        let block = json!(in_team(&unseen("second")));
        let block_form = format!("target={}&namespace=team&reason=bad", unseen("third"));

        self.world.set(&[("scanner.command", FINDS_FAULT)]).await;
        self.world.drain().await;
        self.world.set(&[("scanner.command", "")]).await;
        self.world.drain().await;
        let alerts = client.alerts().await.unwrap();
        let first = "@team/inside@1.0.0";
        let purge = json!({ "target": first, "reason": "leak" });
        vec![
            api("/api/v1/blocks/preview", &block),
            api("/api/v1/blocks", &block),
            api("/api/v1/blocks/lift", &block),
            form("/blocks", &block_form),
            form("/blocks/{id}/lift", "reason=fine").of(standing),
            api("/api/v1/alerts/clear", &json!({ "ids": [alerts[0].id] })),
            form("/alerts", &format!("ids={}&reason=fine", alerts[1].id)),
            api("/api/v1/rescan", &json!({ "namespace": "team" })),
            form("/rescan", "namespace=team"),
            api("/api/v1/purges/preview", &purge),
            api("/api/v1/purges", &purge),
            form("/purges", &format!("target={first}&reason=leak")),
            api("/api/v1/keys/rotate", &json!({})),
            form("/keys/rotate", ""),
        ]
    }

    async fn source_changes(&self) -> Vec<Change> {
        for owner in ["first", "second", "third"] {
            self.world.github.create(&format!("{owner}/skills"));
        }
        let rule = |owner| json!({ "kind": "owner", "query": owner, "namespace": "team" });
        let rule_form = "kind=owner&query=third&namespace=team";
        let first_rule = serde_json::from_value(rule("first")).unwrap();
        let first_rule = self.world.client.add_rule(&first_rule).await.unwrap();
        let sources = json!({ "sources": [TEA], "namespace": "team" });
        vec![
            api("/api/v1/sources", &sources),
            api("/api/v1/syncs", &sources),
            form("/sources", "sources=first/skills&namespace=team"),
            api("/api/v1/sources/{id}", &json!({ "action": "disable" })).of(1),
            form("/sources/{id}", "action=enable").of(1),
            form("/sources/{id}/following", "shown=the+same").of(1),
            api("/api/v1/rules/preview", &rule("second")),
            api("/api/v1/rules", &rule("second")),
            form("/discovery/preview", rule_form),
            form("/discovery", rule_form),
            form("/discovery/{id}", "action=disable").of(first_rule.id),
        ]
    }

    async fn people_changes(&self) -> Vec<Change> {
        let client = &self.world.client;
        self.world.user("guest", None).await;
        let invitation = json!({ "team": "team", "role": "member" });
        let invite = async || {
            let new = serde_json::from_value(invitation.clone()).unwrap();
            client.invite(&new).await.unwrap();
            let open = client.invitations().await.unwrap();
            open.iter().map(|one| one.id).max().unwrap()
        };
        let make_token = async || {
            let user = &self.ladder[self.rung_for(Needs::SignIn)].visitor;
            user.with_token(NewToken::default()).await;
            let tokens = client.tokens(&Default::default()).await.unwrap();
            tokens.iter().map(|token| token.id).max().unwrap()
        };
        let new_password = format!("old={PASSWORD}&new=another long one");
        vec![
            api(
                "/api/v1/teams",
                &json!({ "name": "third", "public": false }),
            ),
            form("/teams", "name=fourth"),
            api("/api/v1/teams/{name}", &json!({ "public": false })).of("team"),
            form("/teams/{name}/visibility", "public=false").of("team"),
            api(
                "/api/v1/teams/{name}/members",
                &json!({ "user": "guest", "role": "owner" }),
            )
            .of("team"),
            form("/teams/{name}", "user=guest&role=member").of("team"),
            api("/api/v1/invitations", &invitation),
            form("/invitations", "team=team&role=member"),
            api("/api/v1/invitations/{id}/withdraw", &json!({})).of(invite().await),
            form("/invitations/{id}/withdraw", "").of(invite().await),
            api("/api/v1/users/{name}", &json!({ "disabled": true })).of("guest"),
            form("/users/{name}", "disabled=false").of("guest"),
            api("/api/v1/tokens", &json!({ "name": "mine" })),
            form("/account/tokens", "name=also mine"),
            api("/api/v1/tokens/{id}/revoke", &json!({})).of(make_token().await),
            form("/account/tokens/{id}", "").of(make_token().await),
            api("/api/v1/services", &json!({ "name": "ci", "team": "team" })),
            form("/services", "name=cd&team=team"),
            api("/api/v1/teams/{name}/rename", &json!({ "name": "fifth" })).of("third"),
            form("/teams/{name}/rename", "name=sixth").of("fourth"),
            api("/api/v1/teams/{name}/delete", &json!({})).of("fifth"),
            form("/teams/{name}/delete", "").of("sixth"),
            form(
                "/login",
                &format!(
                    "code={}&verdict=approved",
                    start_a_login(&self.world).await.0
                ),
            ),
            form("/account/link", ""),
            form("/account/password", &new_password),
        ]
    }

    async fn rule_and_request_changes(&self) -> Vec<Change> {
        let ask = async |needs, repository: &str| {
            self.world.github.create(repository);
            let request = json!({ "address": repository, "reason": "wanted" });
            let asker = &self.ladder[self.rung_for(needs)].visitor;
            asker.post("requests", &request).await.json()["id"].clone()
        };
        let member = Needs::Role(Role::Member);
        let in_team = |change| Change {
            query: "?namespace=team",
            ..change
        };
        let policy = json!({ "text": "" });
        let answer = json!({ "namespace": "team" });
        vec![
            in_team(api("/api/v1/policy/test", &policy)),
            in_team(api("/api/v1/policy", &policy)),
            in_team(form(
                "/policy",
                &format!("step=test&replaces={}", Digest::of("")),
            )),
            api(
                "/api/v1/requests",
                &json!({ "address": "ask/one", "reason": "wanted" }),
            ),
            form("/requests", "address=ask/two&reason=wanted"),
            api("/api/v1/requests/{id}/withdraw", &json!({})).of(ask(Needs::SignIn, "ask/a").await),
            form("/requests/{id}/withdraw", "").of(ask(Needs::SignIn, "ask/b").await),
            api("/api/v1/requests/{id}/accept", &answer).of(ask(member, "ask/c").await),
            form("/requests/{id}/accept", "namespace=team").of(ask(member, "ask/d").await),
            api("/api/v1/requests/{id}/decline", &json!({})).of(ask(member, "ask/e").await),
            form("/requests/{id}/decline", "").of(ask(member, "ask/f").await),
        ]
    }

    /// Those who lack what is needed in `team`, each with a name for the failure message.
    fn lacking(&self, route: &Route) -> Vec<(String, &Visitor)> {
        let needs = route.needs;
        let below = self.ladder[..self.rung_for(needs)].iter();
        let mut lacking = below
            .map(|rung| (rung.has.to_string(), &rung.visitor))
            .collect_vec();
        lacking.push(("a lapsed owner".into(), &self.lapsed));
        for (kind, rung) in &self.newer_kinds {
            if self.is_short(kind, rung, route) {
                lacking.push((format!("{kind}, as {}", rung.has), &rung.visitor));
            }
        }
        if needs != Needs::SignIn {
            lacking.push(("an outsider".into(), &self.outsider));
            lacking.push(("a read-only token".into(), &self.read_only));
        }
        if !matches!(needs, Needs::SignIn | Needs::Role(Role::Member)) {
            lacking.push(("a neighbour".into(), &self.neighbour));
        }
        lacking
    }

    fn is_short(&self, kind: &str, rung: &Rung, route: &Route) -> bool {
        self.rung_for(rung.has) < self.rung_for(route.needs)
            || (kind == SERVICE && is_for_people(&route.path, route.method.is_safe()))
    }

    async fn last_audit_entry(&self) -> i64 {
        self.world.client.audit(None).await.unwrap()[0].id
    }
}

async fn newer_kinds(office: &Office, admin: &Visitor) -> Vec<(&'static str, Rung)> {
    let mut kinds = Vec::new();
    let mut add = |kind, has, visitor| kinds.push((kind, Rung { has, visitor }));
    add(
        "a newcomer",
        Needs::SignIn,
        office.hire("newcomer", &[]).await,
    );
    for role in [Role::Member, Role::Reviewer, Role::Owner] {
        let has = Needs::Role(role);
        let person = office
            .hire(&format!("mapped-{role}"), &[&format!("{role}s")])
            .await;
        let (code, key) = start_a_login(office).await;
        submit(&person, "/login", &format!("code={code}&verdict=approved")).await;
        let login = person
            .post("logins/token", &json!({ "key": key }))
            .await
            .json();
        add(
            "a login",
            has,
            Visitor::with_bearer(&office.app, login["token"].as_str().unwrap()),
        );
        add("a group's member", has, person);

        let name = format!("service-{role}");
        admin
            .post(
                "services",
                &json!({ "name": name, "team": "team", "role": role }),
            )
            .await
            .json();
        let token = NewToken {
            user: Some(name),
            scope: Scope::Full,
            ..NewToken::default()
        };
        add(SERVICE, has, admin.with_token(token).await);
    }
    kinds
}

/// Returns its code and its key.
async fn start_a_login(world: &World) -> (String, Value) {
    let new = json!({ "machine": "laptop", "scope": "full" });
    let started = world.visitor().post("logins", &new).await.json();
    (
        started["code"].as_str().unwrap().into(),
        started["key"].clone(),
    )
}

/// Whether it is about an account, or who has one. No service account may do that.
fn is_for_people(path: &str, is_safe: bool) -> bool {
    let about_accounts = ["tokens", "account", "services"];
    let about_members = ["/members", "/teams/{name}", "/invitations"];
    about_accounts.iter().any(|word| path.contains(word))
        || (!is_safe && path == "/login")
        || (!is_safe
            && path != "/api/v1/teams/{name}"
            && about_members.iter().any(|end| path.ends_with(end)))
}

fn catalogue_changes() -> Vec<Change> {
    let zip = zip_of(&[("SKILL.md", &skill_md("sent", "By hand"))]);
    let before_zip = "--edge\r\nContent-Disposition: form-data; name=\"namespace\"\r\n\r\nteam\r\n\
        --edge\r\nContent-Disposition: form-data; name=\"zip\"\r\n\r\n";
    let multipart = [before_zip.as_bytes(), &zip, b"\r\n--edge--\r\n"].concat();
    vec![
        Change {
            query: "?namespace=team",
            ..Change::new("/api/v1/uploads", "application/zip", zip)
        },
        Change::new("/publish", "multipart/form-data; boundary=edge", multipart),
        api(
            "/api/v1/collections/{namespace}/{slug}",
            &json!({ "description": "Ours" }),
        ),
        api("/api/v1/collections/{namespace}/{slug}/delete", &json!({})),
        form("/collections", "namespace=team&slug=inside"),
        form("/collections/{namespace}/{slug}", "add=@team/inside"),
        form("/collections/{namespace}/{slug}/delete", ""),
    ]
}

fn platform_changes() -> Vec<Change> {
    vec![
        api("/api/v1/pause", &json!({})),
        api("/api/v1/resume", &json!({})),
        form("/overview/pause", ""),
        form("/overview/close", "reason=off"),
        form("/overview/resume", ""),
        api("/api/v1/settings/{name}", &json!({ "value": "1GiB" })).of("staging.alarm"),
        form("/settings/{name}", "value=2GiB").of("staging.alarm"),
    ]
}

fn api(route: &'static str, body: &Value) -> Change {
    Change::new(route, "application/json", body.to_string())
}

fn form(route: &'static str, body: &str) -> Change {
    Change::new(route, "application/x-www-form-urlencoded", body.to_owned())
}

impl Change {
    fn new(route: &'static str, content_type: &'static str, body: impl Into<Bytes>) -> Self {
        Self {
            route,
            id: "1".into(),
            version: "1.0.0",
            query: "",
            content_type,
            body: body.into(),
        }
    }

    /// Fills in the route's `{id}` or `{name}`.
    fn of(self, id: impl ToString) -> Self {
        Self {
            id: id.to_string(),
            ..self
        }
    }

    fn at(self, version: &'static str) -> Self {
        Self { version, ..self }
    }

    async fn send(&self, method: &str, from: &Visitor) -> Reply {
        let path = fill(
            &self.route.replace("{version}", self.version),
            &self.id,
            &self.id,
        );
        let line = format!("{method} {path}{}", self.query);
        let headers = [
            ("sec-fetch-site", "same-origin"),
            ("content-type", self.content_type),
        ];
        from.send_body(&line, &headers, self.body.clone().into())
            .await
    }
}

fn fill(route: &str, id: &str, name: &str) -> String {
    route
        .replace("{id}", id)
        .replace("{name}", name)
        .replace("{namespace}", "team")
        .replace("{slug}", "inside")
        .replace("{version}", "1.0.0")
        .replace("{*file}", "SKILL.md")
        .replace("{repository}", "team.git")
        .replace(['{', '}'], "")
}

fn is_refusal(reply: &Reply) -> bool {
    matches!(reply.status, 401 | 403) || reply.header("location").starts_with("/sign-in")
}

/// Whether a person changes something by it. Signing out would end the sessions of the test, and
/// asking for progress only reads.
fn is_a_change(is_safe: bool, path: &str, needs: Needs) -> bool {
    let is_by_a_person = matches!(needs, Needs::SignIn | Needs::Role(_) | Needs::Admin);
    !is_safe && is_by_a_person && path != "/sign-out" && !path.ends_with("/progress")
}

#[tokio::test]
async fn a_change_that_would_work_is_refused_to_all_who_lack_its_permission() {
    let scene = Scene::new().await;
    let mut changes = scene.review_changes().await;
    changes.extend(scene.source_changes().await);
    changes.extend(scene.rule_and_request_changes().await);
    changes.extend(catalogue_changes());
    changes.extend(scene.incident_changes().await);
    changes.extend(platform_changes());
    changes.extend(scene.people_changes().await);

    let mut untried = routes();
    untried.retain(|route| is_a_change(route.method.is_safe(), &route.path, route.needs));
    // The publish form waits for the intake.
    let loops = loops::start(&scene.world.store, &scene.world.app.loop_health);
    let mut faults = Vec::new();
    for change in changes {
        let place = untried.iter().position(|route| route.path == change.route);
        let route = untried.remove(place.expect(change.route));
        let line = format!("{} {}", route.method, route.path);
        let before = scene.last_audit_entry().await;
        for (who, visitor) in scene.lacking(&route) {
            let reply = change.send(route.method.as_str(), visitor).await;
            // To those outside a team, its things do not exist.
            if !is_refusal(&reply) && reply.status != 404 {
                faults.push(format!("{line} let {who} in: {}", reply.status));
            }
        }
        if scene.last_audit_entry().await != before {
            faults.push(format!("{line} changed something for one whom it refused"));
        }
        let permitted = &scene.ladder[scene.rung_for(route.needs)].visitor;
        let reply = change.send(route.method.as_str(), permitted).await;
        if is_refusal(&reply) || reply.status >= 400 {
            faults.push(format!(
                "{line} did not work: {} {}",
                reply.status,
                reply.words()
            ));
        }
    }
    loops.finish().await.unwrap();
    faults.extend(
        untried
            .iter()
            .map(|route| format!("{} was not tried", route.path)),
    );
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[tokio::test]
async fn every_other_route_holds_every_role_to_its_permission_and_leaks_nothing() {
    let scene = Scene::new().await;
    let update = scene.item_at("inside").await.to_string();
    let first_member = scene.rung_for(Needs::Role(Role::Member));
    let mut strangers = scene.ladder[..first_member]
        .iter()
        .map(|rung| &rung.visitor)
        .collect_vec();
    strangers.extend([
        &scene.outsider,
        &scene.lapsed,
        &scene.newer_kinds[0].1.visitor,
    ]);

    for route in routes() {
        if is_a_change(route.method.is_safe(), &route.path, route.needs)
            || route.path == "/sign-out"
        {
            continue;
        }
        let id = if route.path.contains("reviews") {
            &update
        } else {
            "1"
        };
        let line = format!("{} {}", route.method, fill(&route.path, id, "team"));
        for (place, Rung { has, visitor }) in scene.ladder.iter().enumerate() {
            let reply = visitor.send(&line, &[], "").await;
            if place < scene.rung_for(route.needs) {
                assert!(is_refusal(&reply), "{line} let {has} in: {reply:?}");
            } else if place >= first_member && !route.path.starts_with("/t/") {
                let is_served = !is_refusal(&reply) && reply.status < 500;
                assert!(is_served, "{line} kept {has} out: {reply:?}");
            }
        }
        for (kind, rung) in &scene.newer_kinds {
            let reply = rung.visitor.send(&line, &[], "").await;
            if scene.is_short(kind, rung, &route) {
                assert!(is_refusal(&reply), "{line} let {kind} in: {reply:?}");
            } else if rung.has != Needs::SignIn && !route.path.starts_with("/t/") {
                let is_served = !is_refusal(&reply) && reply.status < 500;
                assert!(is_served, "{line} kept {kind} out: {reply:?}");
            }
        }
        if route.needs != Needs::Anyone {
            assert!(
                is_refusal(&scene.lapsed.send(&line, &[], "").await),
                "{line}"
            );
        }
        for stranger in &strangers {
            assert_learns_nothing(stranger, &line).await;
        }
    }
}

async fn assert_learns_nothing(stranger: &Visitor, line: &str) {
    for query in [
        "",
        "?q=inside",
        "?namespace=team",
        "?source=acme/hush",
        "?slug=inside",
    ] {
        let reply = stranger.send(&format!("{line}{query}"), &[], "").await;
        // A form, a link or a refusal may repeat what was asked.
        let text = reply
            .text()
            .replace("value=\"acme/hush\"", "")
            .replace("acme%2Fhush", "");
        for secret in ["Explains", "hush", "Second", "PK\x03"] {
            let is_echo = query.contains(secret) && reply.status >= 300;
            assert!(
                is_echo || !text.contains(secret),
                "{line}{query}: {reply:?}"
            );
        }
    }
}
