//! `/api/v1`.

use axum::Json;
use axum::http::Method;
use headwater_catalogue::Content;
use headwater_protocol::api::*;
use headwater_protocol::{ErrorKind, Result};
use headwater_skill::bundle::LARGEST_BUNDLE;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Needs::{self, Admin, SignIn};
use crate::call::{Before, Call, Id, Name, Nothing};
use crate::openapi::{self, Binary, shapes};
use crate::reply::{Style, download};
use crate::route::{Answer, MEMBER, OWNER, Plain, REVIEWER, Routes};

/// Room for the ids of a million items.
const LARGEST_BODY: usize = 8 << 20;
const ANYONE: Needs = Needs::Nothing;

/// Something with files, and perhaps one of them.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct InItem {
    pub id: i64,
    pub file: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct InVersion {
    #[serde(flatten)]
    pub skill: SkillRef,
    pub file: Option<String>,
}

impl Routes {
    fn get<P, R, F>(
        &mut self,
        path: &str,
        needs: Needs,
        about: &'static str,
        handler: impl Fn(Call, P) -> F + Plain,
    ) where
        P: DeserializeOwned + JsonSchema + Send,
        R: Serialize + JsonSchema,
        F: Answer<R>,
    {
        let handler = move |call: Call, _| async move {
            handler(call.clone(), call.params()?).await.map(Json)
        };
        self.add(
            Method::GET,
            &format!("/api/v1{path}"),
            needs,
            Style::Json,
            about,
            handler,
        )
        .describe = Some(shapes::<P, (), R>);
    }

    fn post<P, B, R, F>(
        &mut self,
        path: &str,
        needs: Needs,
        about: &'static str,
        handler: impl Fn(Call, P, B) -> F + Plain,
    ) where
        P: DeserializeOwned + JsonSchema + Send,
        B: DeserializeOwned + JsonSchema + Send,
        R: Serialize + JsonSchema,
        F: Answer<R>,
    {
        let handler = move |call: Call, body| async move {
            let body = call.json(body, LARGEST_BODY).await?;
            handler(call.clone(), call.params()?, body).await.map(Json)
        };
        self.add(
            Method::POST,
            &format!("/api/v1{path}"),
            needs,
            Style::Json,
            about,
            handler,
        )
        .describe = Some(shapes::<P, B, R>);
    }

    fn file<P, F>(
        &mut self,
        path: &str,
        needs: Needs,
        about: &'static str,
        handler: impl Fn(Call, P) -> F + Plain,
    ) where
        P: DeserializeOwned + JsonSchema + Send,
        F: Answer<Vec<u8>>,
    {
        let handler = move |call: Call, _| async move {
            let bytes = handler(call.clone(), call.params()?).await?;
            Ok(download(
                call.segment("file").unwrap_or("LICENSE.txt"),
                bytes,
            ))
        };
        self.add(
            Method::GET,
            &format!("/api/v1{path}"),
            needs,
            Style::Json,
            about,
            handler,
        )
        .describe = Some(shapes::<P, (), Binary>);
    }
}

impl Call {
    pub async fn version_content(&self, skill: &SkillRef) -> Result<Content> {
        self.catalogue
            .version_content(&self.catalogue.skill(&self.who, skill).await?)
            .await
    }

    async fn licence_file(&self, content: &Content) -> Result<Vec<u8>> {
        let text = self.catalogue.licence_text(content).await?;
        text.map(Into::into)
            .ok_or_else(|| ErrorKind::NotFound.error("it came with no licence text"))
    }
}

pub(crate) fn routes(routes: &mut Routes) {
    routes.get(
        "/openapi.json",
        ANYONE,
        "This API, in OpenAPI 3.1",
        async |_, _: Nothing| Ok(openapi::document()),
    );
    [skills, collections, reviews, sources, platform, people]
        .iter()
        .for_each(|add| add(routes));
}

fn skills(r: &mut Routes) {
    let version = |rest: &str| format!("/skills/{{namespace}}/{{slug}}/versions/{{version}}{rest}");
    let detail = async |c: Call, skill: SkillRef| c.catalogue.skill_detail(&c.who, &skill).await;
    r.get(
        "/skills",
        ANYONE,
        "List or search live versions",
        async |c, filter| c.catalogue.skills(&c.who, &filter).await,
    );
    r.get(
        "/skills/{namespace}/{slug}",
        ANYONE,
        "The live version",
        detail,
    );
    r.get(
        "/skills/{namespace}/{slug}/versions",
        ANYONE,
        "Every version, yanked ones too",
        async |c, skill| c.catalogue.versions(&c.who, &skill).await,
    );
    r.get(&version(""), ANYONE, "One version", detail);
    r.get(
        &version("/diff"),
        ANYONE,
        "What changed since the version before",
        async |c, InVersion { skill, file }| {
            c.catalogue
                .diff(&c.version_content(&skill).await?, file)
                .await
        },
    );
    r.file(
        &version("/files/{*file}"),
        ANYONE,
        "One of its files",
        async |c, InVersion { skill, file }| {
            c.catalogue
                .file(&c.version_content(&skill).await?, &file.unwrap_or_default())
                .await
        },
    );
    r.file(
        &version("/licence"),
        ANYONE,
        "Its licence's text",
        async |c, skill| c.licence_file(&c.version_content(&skill).await?).await,
    );
    r.post(
        &version("/yank"),
        REVIEWER,
        "Stop offering it",
        async |c, skill, Reason { reason }| {
            c.catalogue.yank(&c.who, &skill, reason.as_deref()).await
        },
    );
    r.post(
        &version("/rollback"),
        REVIEWER,
        "Offer its content as a new version",
        async |c, skill, Reason { reason }| {
            c.catalogue
                .roll_back(&c.who, &skill, reason.as_deref())
                .await
        },
    );
    let upload = async |c: Call, body| {
        c.who.require_scope(Scope::Publish)?;
        let zip = c.read(body, LARGEST_BUNDLE as usize).await?;
        c.hub.publish(&c.who, &c.params()?, zip).await.map(Json)
    };
    r.add(
        Method::PUT,
        "/api/v1/uploads",
        MEMBER,
        Style::Json,
        "Submit a zip for review; follow it as a sync",
        upload,
    )
    .describe = Some(shapes::<UploadTo, Binary, SyncStarted>);
}

fn collections(r: &mut Routes) {
    let one = "/collections/{namespace}/{slug}";
    r.get(
        "/collections",
        ANYONE,
        "Collections",
        async |c, _: Nothing| c.catalogue.collections(&c.who).await,
    );
    r.get(
        one,
        ANYONE,
        "A collection and its skills",
        async |c, name| c.catalogue.collection(&c.who, &name).await,
    );
    r.post(one, REVIEWER, "Create or change it", async |c, name, it| {
        c.catalogue.change_collection(&c.who, &name, &it).await
    });
    r.post(
        &format!("{one}/delete"),
        REVIEWER,
        "Delete it",
        async |c, name, _: Nothing| c.catalogue.delete_collection(&c.who, &name).await,
    );
}

fn reviews(r: &mut Routes) {
    r.get("/reviews", SignIn, "Open items", async |c, filter| {
        c.catalogue.pending(&c.who, &filter).await
    });
    r.get(
        "/reviews/count",
        SignIn,
        "How many there are",
        async |c, _: Nothing| c.catalogue.count_pending(&c.who).await,
    );
    r.get("/reviews/{id}", MEMBER, "One item", async |c, Id { id }| {
        c.catalogue.review_item(&c.who, id).await
    });
    r.get(
        "/reviews/{id}/diff",
        MEMBER,
        "How it differs from the published version",
        async |c, InItem { id, file }| {
            c.catalogue
                .diff(&c.catalogue.item_content(&c.who, id).await?, file)
                .await
        },
    );
    r.file(
        "/reviews/{id}/files/{*file}",
        MEMBER,
        "One of its files",
        async |c, InItem { id, file }| {
            c.catalogue
                .file(
                    &c.catalogue.item_content(&c.who, id).await?,
                    &file.unwrap_or_default(),
                )
                .await
        },
    );
    r.file(
        "/reviews/{id}/licence",
        MEMBER,
        "Its licence's text",
        async |c, Id { id }| {
            c.licence_file(&c.catalogue.item_content(&c.who, id).await?)
                .await
        },
    );
    r.post(
        "/reviews/{id}/resolve",
        REVIEWER,
        "Settle a conflict",
        async |c, Id { id }, it| c.catalogue.resolve(&c.who, id, &it).await,
    );
    r.post(
        "/reviews/approve",
        REVIEWER,
        "Publish items",
        async |c, _: Nothing, it| c.catalogue.approve(&c.who, &it).await,
    );
    r.post(
        "/reviews/reject",
        REVIEWER,
        "Refuse items",
        async |c, _: Nothing, it| c.catalogue.reject(&c.who, &it).await,
    );
    r.post(
        "/reviews/reopen",
        REVIEWER,
        "Lift rejections",
        async |c, _: Nothing, it| c.catalogue.reopen(&c.who, &it).await,
    );
}

fn sources(r: &mut Routes) {
    r.get("/sources", SignIn, "Sources", async |c, filter| {
        c.hub.sources(&c.who, &filter).await
    });
    r.post(
        "/sources",
        OWNER,
        "Follow repositories",
        async |c, _: Nothing, new| c.hub.add_sources(&c.who, &new).await,
    );
    r.get(
        "/sources/{id}",
        MEMBER,
        "A source, its paths and its latest runs",
        async |c, Id { id }| c.hub.source(&c.who, id).await,
    );
    r.post(
        "/sources/{id}",
        OWNER,
        "Change a source or a rule",
        async |c, Id { id }, change| c.hub.change_source(&c.who, id, &change).await,
    );
    r.get("/runs", SignIn, "Runs, newest first", async |c, filter| {
        c.hub.runs(&c.who, &filter).await
    });
    r.post(
        "/syncs",
        OWNER,
        "Bring sources up to date",
        async |c, _: Nothing, of| c.hub.start_sync(&c.who, &of).await,
    );
    r.get(
        "/syncs/{name}",
        SignIn,
        "A sync's report",
        async |c, Name { name }| c.hub.sync_report(&c.who, &name).await,
    );
    r.post(
        "/syncs/{name}/progress",
        SignIn,
        "Wait until its progress differs from this",
        async |c, Name { name }, seen| c.hub.sync_progress(&c.who, &name, seen).await,
    );
    r.get(
        "/rules",
        SignIn,
        "Discovery rules",
        async |c, _: Nothing| c.hub.rules(&c.who).await,
    );
    r.post(
        "/rules",
        OWNER,
        "Add a rule",
        async |c, _: Nothing, rule| c.hub.add_rule(&c.who, &rule).await,
    );
    r.post(
        "/rules/preview",
        OWNER,
        "A rule's first hits",
        async |c, _: Nothing, rule| c.hub.preview(&c.who, &rule).await,
    );
}

fn platform(r: &mut Routes) {
    r.get(
        "/status",
        Needs::Monitor,
        "What runs and what waits",
        async |c, _: Nothing| c.hub.status(&c.who).await,
    );
    r.post(
        "/pause",
        Admin,
        "Stop collecting for @github",
        async |c, _: Nothing, it| c.hub.set_paused(&c.who, true, &it).await,
    );
    r.post(
        "/resume",
        Admin,
        "End a pause",
        async |c, _: Nothing, it| c.hub.set_paused(&c.who, false, &it).await,
    );
    r.get(
        "/audit",
        OWNER,
        "The audit log, 200 entries at a time",
        async |c, Before { before }| c.catalogue.audit(&c.who, before).await,
    );
    r.get(
        "/settings",
        Admin,
        "Every setting",
        async |c, _: Nothing| c.hub.settings(&c.who).await,
    );
    r.get(
        "/settings/{name}",
        Admin,
        "One setting",
        async |c, Name { name }| c.hub.setting(&c.who, &name).await,
    );
    r.post(
        "/settings/{name}",
        Admin,
        "Change it",
        async |c, Name { name }, value| c.hub.set(&c.who, &name, &value).await,
    );
}

fn people(r: &mut Routes) {
    r.get("/teams", ANYONE, "Namespaces", async |c, _: Nothing| {
        c.catalogue.teams(&c.who).await
    });
    r.post(
        "/teams",
        Admin,
        "Create a team",
        async |c, _: Nothing, team| c.catalogue.create_team(&c.who, &team).await,
    );
    r.post(
        "/teams/{name}",
        OWNER,
        "Change who sees its skills",
        async |c, Name { name }, Visibility { public }| {
            c.catalogue.set_visibility(&c.who, &name, public).await
        },
    );
    r.get(
        "/teams/{name}/members",
        MEMBER,
        "Its members",
        async |c, Name { name }| c.catalogue.members(&c.who, &name).await,
    );
    r.post(
        "/teams/{name}/members",
        OWNER,
        "Give or take a role",
        async |c, Name { name }, it| c.catalogue.set_member(&c.who, &name, &it).await,
    );
    r.post(
        "/invitations",
        OWNER,
        "Make a one-time link",
        async |c, _: Nothing, new| c.catalogue.invite(&c.who, &new).await,
    );
    r.get("/users", Admin, "Users", async |c, _: Nothing| {
        c.catalogue.users(&c.who).await
    });
    r.post(
        "/users/{name}",
        Admin,
        "Promote or disable a user",
        async |c, Name { name }, it| c.catalogue.change_user(&c.who, &name, &it).await,
    );
    r.get("/tokens", SignIn, "Your tokens", async |c, _: Nothing| {
        c.catalogue.tokens(&c.who).await
    });
    r.post(
        "/tokens",
        SignIn,
        "Make a token",
        async |c, _: Nothing, new| c.catalogue.create_token(&c.who, &new).await,
    );
    r.post(
        "/tokens/{id}/revoke",
        SignIn,
        "End one",
        async |c, Id { id }, _: Nothing| c.catalogue.revoke_token(&c.who, id).await,
    );
}
