//! The calls under `/api/v1`.

use axum::http::Method;
use bytes::Bytes;
use headwater_protocol::Result;
use headwater_protocol::api::*;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::Client;
use crate::transport::decode;

impl Client {
    pub async fn skills(&self, filter: &SkillFilter) -> Result<Vec<Skill>> {
        self.get(&format!("/api/v1/skills?{}", query(filter))).await
    }

    pub async fn search(&self, filter: &SearchFilter) -> Result<Found> {
        self.get(&format!("/api/v1/search?{}", query(filter))).await
    }

    /// The reply to one message of the Model Context Protocol. It is empty for a notification.
    pub async fn mcp(&self, filter: &McpFilter, message: Bytes) -> Result<Bytes> {
        let path = format!("/mcp?{}", query(filter));
        self.send(Method::POST, &path, message).await
    }

    pub async fn by_origin(&self, filter: &OriginFilter) -> Result<FromOrigin> {
        self.get(&format!("/api/v1/origin?{}", query(filter))).await
    }

    pub async fn skill(&self, skill: &SkillRef) -> Result<SkillDetail> {
        self.get(&format!("/api/v1{}", skill.path())).await
    }

    /// By its slug, or by the name that it has in marketplaces.
    pub async fn plugin(&self, plugin: &SkillRef) -> Result<SkillDetail> {
        let path = format!("/api/v1/plugins/{}/{}", plugin.namespace, plugin.slug);
        let live: SkillDetail = self.get(&path).await?;
        match plugin.version {
            Some(_) => self.skill(&plugin.with_slug(&live.skill.slug)).await,
            None => Ok(live),
        }
    }

    pub async fn versions(&self, skill: &SkillRef) -> Result<Vec<Skill>> {
        let path = format!("/api/v1/skills/{}/{}/versions", skill.namespace, skill.slug);
        self.get(&path).await
    }

    pub async fn version_diff(
        &self,
        version: &SkillRef,
        file: Option<&str>,
    ) -> Result<Vec<FileDiff>> {
        let path = format!(
            "/api/v1{}/diff?file={}",
            version.path(),
            segment(file.unwrap_or_default())
        );
        self.get(&path).await
    }

    pub async fn yank(&self, version: &SkillRef, reason: Option<String>) -> Result<Vec<Skill>> {
        let path = format!("/api/v1{}/yank", version.path());
        self.post(&path, &Reason { reason }).await
    }

    pub async fn roll_back(&self, version: &SkillRef, request: &Rollback) -> Result<Vec<Skill>> {
        let path = format!("/api/v1{}/rollback", version.path());
        self.post(&path, request).await
    }

    pub async fn rename(&self, skill: &SkillRef, request: &Rename) -> Result<Renamed> {
        let path = format!("/api/v1/skills/{}/{}/rename", skill.namespace, skill.slug);
        self.post(&path, request).await
    }

    pub async fn shared_slugs(&self) -> Result<Vec<SharedSlug>> {
        self.get("/api/v1/shared-slugs").await
    }

    pub async fn publish(&self, to: &UploadTo, zip: Vec<u8>) -> Result<SyncStarted> {
        let path = format!("/api/v1/uploads?{}", query(to));
        decode(&self.send(Method::PUT, &path, zip.into()).await?)
    }

    pub async fn archive(&self, version: &SkillRef) -> Result<Bytes> {
        let path = format!("{}/skill.zip", version.path());
        self.send(Method::GET, &path, Bytes::new()).await
    }

    pub async fn collections(&self) -> Result<Vec<Collection>> {
        self.get("/api/v1/collections").await
    }

    pub async fn collection(&self, name: &SkillRef) -> Result<CollectionDetail> {
        self.get(&collection_path(name)).await
    }

    pub async fn change_collection(
        &self,
        name: &SkillRef,
        change: &CollectionChange,
    ) -> Result<CollectionDetail> {
        self.post(&collection_path(name), change).await
    }

    pub async fn delete_collection(&self, name: &SkillRef) -> Result<()> {
        let path = format!("{}/delete", collection_path(name));
        self.post(&path, &Reason::default()).await
    }

    pub async fn pending(&self, filter: &ReviewFilter) -> Result<Vec<ReviewItem>> {
        self.get(&format!("/api/v1/reviews?{}", query(filter)))
            .await
    }

    pub async fn count_pending(&self) -> Result<usize> {
        self.get("/api/v1/reviews/count").await
    }

    pub async fn item_diff(&self, id: i64, options: &DiffOptions) -> Result<Vec<FileDiff>> {
        let path = format!("/api/v1/reviews/{id}/diff?{}", query(options));
        self.get(&path).await
    }

    pub async fn review_item(&self, id: i64) -> Result<ReviewDetail> {
        self.get(&format!("/api/v1/reviews/{id}")).await
    }

    pub async fn approve(&self, decision: &NewDecision) -> Result<Vec<Approved>> {
        self.post("/api/v1/reviews/approve", decision).await
    }

    pub async fn reject(&self, decision: &NewDecision) -> Result<Vec<ReviewItem>> {
        self.post("/api/v1/reviews/reject", decision).await
    }

    pub async fn reopen(&self, decision: &NewDecision) -> Result<Vec<ReviewItem>> {
        self.post("/api/v1/reviews/reopen", decision).await
    }

    pub async fn resolve(&self, id: i64, resolution: &Resolution) -> Result<ReviewItem> {
        let path = format!("/api/v1/reviews/{id}/resolve");
        self.post(&path, resolution).await
    }

    pub async fn policy(&self, of: &PolicyOf) -> Result<Policy> {
        self.get(&format!("/api/v1/policy?{}", query(of))).await
    }

    pub async fn set_policy(&self, of: &PolicyOf, new: &NewPolicy) -> Result<Policy> {
        self.post(&format!("/api/v1/policy?{}", query(of)), new)
            .await
    }

    pub async fn test_policy(&self, of: &PolicyOf, new: &NewPolicy) -> Result<PolicyTest> {
        self.post(&format!("/api/v1/policy/test?{}", query(of)), new)
            .await
    }

    pub async fn unapproved(&self, filter: &UnapprovedFilter) -> Result<Vec<Unapproved>> {
        self.get(&format!("/api/v1/unapproved?{}", query(filter)))
            .await
    }

    pub async fn requests(&self, filter: &RequestFilter) -> Result<Vec<Request>> {
        self.get(&format!("/api/v1/requests?{}", query(filter)))
            .await
    }

    pub async fn request(&self, new: &NewRequest) -> Result<Request> {
        self.post("/api/v1/requests", new).await
    }

    pub async fn withdraw_request(&self, id: i64) -> Result<Request> {
        self.post(
            &format!("/api/v1/requests/{id}/withdraw"),
            &Reason::default(),
        )
        .await
    }

    pub async fn accept_request(&self, id: i64, answer: &Answer) -> Result<Request> {
        self.post(&format!("/api/v1/requests/{id}/accept"), answer)
            .await
    }

    pub async fn decline_request(&self, id: i64, answer: &Answer) -> Result<Request> {
        self.post(&format!("/api/v1/requests/{id}/decline"), answer)
            .await
    }

    pub async fn rules(&self) -> Result<Vec<Rule>> {
        self.get("/api/v1/rules").await
    }

    pub async fn add_rule(&self, rule: &NewRule) -> Result<Rule> {
        self.post("/api/v1/rules", rule).await
    }

    pub async fn preview(&self, rule: &NewRule) -> Result<Preview> {
        self.post("/api/v1/rules/preview", rule).await
    }

    pub async fn status(&self) -> Result<Status> {
        self.get("/api/v1/status").await
    }

    pub async fn pause(&self, request: &Pause) -> Result<Status> {
        self.post("/api/v1/pause", request).await
    }

    pub async fn resume(&self, request: &Pause) -> Result<Status> {
        self.post("/api/v1/resume", request).await
    }

    pub async fn audit(&self, before: Option<i64>) -> Result<Vec<AuditEntry>> {
        let path = format!("/api/v1/audit?before={}", before.unwrap_or(i64::MAX));
        self.get(&path).await
    }

    pub async fn runs(&self, filter: &RunFilter) -> Result<Vec<Run>> {
        self.get(&format!("/api/v1/runs?{}", query(filter))).await
    }

    pub async fn sources(&self) -> Result<Vec<Source>> {
        self.get("/api/v1/sources").await
    }

    pub async fn source(&self, id: i64) -> Result<SourceDetail> {
        self.get(&format!("/api/v1/sources/{id}")).await
    }

    pub async fn add_sources(&self, request: &AddSources) -> Result<Vec<Source>> {
        self.post("/api/v1/sources", request).await
    }

    pub async fn change_source(&self, id: i64, change: &SourceChange) -> Result<Source> {
        self.post(&format!("/api/v1/sources/{id}"), change).await
    }

    pub async fn start_sync(&self, request: &AddSources) -> Result<SyncStarted> {
        self.post("/api/v1/syncs", request).await
    }

    /// Returns when the progress differs from `seen`, or after some seconds.
    pub async fn sync_progress(
        &self,
        id: &str,
        seen: Option<SyncProgress>,
    ) -> Result<SyncProgress> {
        let path = format!("/api/v1/syncs/{id}/progress");
        self.post(&path, &seen).await
    }

    pub async fn sync_report(&self, id: &str) -> Result<SyncReport> {
        self.get(&format!("/api/v1/syncs/{id}")).await
    }

    pub async fn settings(&self) -> Result<Vec<Setting>> {
        self.get("/api/v1/settings").await
    }

    pub async fn setting(&self, key: &str) -> Result<Setting> {
        self.get(&setting_path(key)).await
    }

    pub async fn set(&self, key: &str, request: &SetSetting) -> Result<Setting> {
        self.post(&setting_path(key), request).await
    }
}

fn collection_path(name: &SkillRef) -> String {
    format!("/api/v1/collections/{}/{}", name.namespace, name.slug)
}

fn setting_path(key: &str) -> String {
    format!("/api/v1/settings/{}", segment(key))
}

pub(crate) fn segment(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
}

pub(crate) fn query(fields: &impl serde::Serialize) -> String {
    serde_html_form::to_string(fields).unwrap_or_default()
}
