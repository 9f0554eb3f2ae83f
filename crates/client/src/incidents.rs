//! The calls that take a skill back, and those that prove what a project holds.

use headwater_protocol::Result;
use headwater_protocol::api::*;

use crate::Client;

impl Client {
    pub async fn blocks(&self) -> Result<Vec<Block>> {
        self.get("/api/v1/blocks").await
    }

    pub async fn preview_block(&self, request: &TakeBack) -> Result<BlockReach> {
        self.post("/api/v1/blocks/preview", request).await
    }

    pub async fn block(&self, request: &TakeBack) -> Result<BlockReach> {
        self.post("/api/v1/blocks", request).await
    }

    pub async fn unblock(&self, request: &TakeBack) -> Result<Unblocked> {
        self.post("/api/v1/blocks/lift", request).await
    }

    pub async fn preview_purge(&self, request: &TakeBack) -> Result<BlockReach> {
        self.post("/api/v1/purges/preview", request).await
    }

    pub async fn purge(&self, request: &TakeBack) -> Result<BlockReach> {
        self.post("/api/v1/purges", request).await
    }

    pub async fn installs(&self, skill: &SkillRef) -> Result<Installs> {
        self.get(&format!("/api/v1{}/installs", skill.path())).await
    }

    pub async fn alerts(&self) -> Result<Vec<Alert>> {
        self.get("/api/v1/alerts").await
    }

    pub async fn clear_alerts(&self, request: &ClearAlerts) -> Result<Vec<Alert>> {
        self.post("/api/v1/alerts/clear", request).await
    }

    pub async fn rescan(&self, request: &Rescan) -> Result<RescanProgress> {
        self.post("/api/v1/rescan", request).await
    }

    pub async fn rescan_progress(&self) -> Result<RescanProgress> {
        self.get("/api/v1/rescan").await
    }

    pub async fn keys(&self) -> Result<Vec<SigningKey>> {
        self.get("/api/v1/keys").await
    }

    pub async fn rotate_key(&self, request: &RotateKey) -> Result<Vec<SigningKey>> {
        self.post("/api/v1/keys/rotate", request).await
    }

    /// One call, unless the inquiry is larger than a hub takes at once. The reply has as many
    /// versions as were asked about.
    pub async fn standings(&self, inquiry: &Inquiry) -> Result<Standings> {
        let mut versions = inquiry.versions.chunks(MOST_ASKED);
        let mut contents = inquiry.contents.chunks(MOST_ASKED);
        let mut all = Standings::default();
        while versions.len() + contents.len() > 0 {
            let part = Inquiry {
                versions: versions.next().unwrap_or_default().into(),
                contents: contents.next().unwrap_or_default().into(),
                signatures: inquiry.signatures,
                teams: inquiry.teams.clone(),
            };
            let mut reply: Standings = self.post("/api/v1/standing", &part).await?;
            reply.versions.resize(part.versions.len(), None);
            all.versions.extend(reply.versions);
            all.blocked.extend(reply.blocked);
            all.holders.extend(reply.holders);
            all.key = reply.key;
        }
        Ok(all)
    }
}
