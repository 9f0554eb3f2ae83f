//! The calls about teams, users, tokens, and rolling the hub out to people.

use headwater_protocol::Result;
use headwater_protocol::api::*;

use crate::Client;
use crate::api::{query, segment};

impl Client {
    pub async fn teams(&self) -> Result<Vec<Team>> {
        self.get("/api/v1/teams").await
    }

    pub async fn set_visibility(&self, team: &str, public: bool) -> Result<Team> {
        self.post(&team_path(team), &Visibility { public }).await
    }

    pub async fn create_team(&self, team: &Team) -> Result<Team> {
        self.post("/api/v1/teams", team).await
    }

    pub async fn rename_team(&self, team: &str, to: &RenameTeam) -> Result<Team> {
        self.post(&format!("{}/rename", team_path(team)), to).await
    }

    pub async fn delete_team(&self, team: &str, why: &Reason) -> Result<()> {
        self.post(&format!("{}/delete", team_path(team)), why).await
    }

    pub async fn members(&self, team: &str) -> Result<Vec<Member>> {
        self.get(&members_path(team)).await
    }

    pub async fn set_member(&self, team: &str, change: &Membership) -> Result<Vec<Member>> {
        self.post(&members_path(team), change).await
    }

    pub async fn invite(&self, new: &NewInvitation) -> Result<Invitation> {
        self.post("/api/v1/invitations", new).await
    }

    pub async fn invitations(&self) -> Result<Vec<OpenInvitation>> {
        self.get("/api/v1/invitations").await
    }

    pub async fn withdraw_invitation(&self, id: i64) -> Result<()> {
        let path = format!("/api/v1/invitations/{id}/withdraw");
        self.post(&path, &Reason::default()).await
    }

    pub async fn users(&self) -> Result<Vec<User>> {
        self.get("/api/v1/users").await
    }

    pub async fn change_user(&self, name: &str, change: &UserChange) -> Result<User> {
        let path = format!("/api/v1/users/{}", segment(name));
        self.post(&path, change).await
    }

    pub async fn create_service(&self, new: &NewService) -> Result<User> {
        self.post("/api/v1/services", new).await
    }

    pub async fn start_login(&self, new: &NewLogin) -> Result<StartedLogin> {
        self.post("/api/v1/logins", new).await
    }

    /// `None` while it waits.
    pub async fn collect_login(&self, key: &LoginKey) -> Result<Option<Login>> {
        self.post("/api/v1/logins/token", key).await
    }

    pub async fn log_out(&self, logout: &Logout) -> Result<()> {
        self.post("/api/v1/logout", logout).await
    }

    pub async fn rollout(&self, filter: &RolloutFilter) -> Result<Rollout> {
        self.get(&format!("/api/v1/rollout?{}", query(filter)))
            .await
    }

    pub async fn tokens(&self, filter: &TokenFilter) -> Result<Vec<Token>> {
        self.get(&format!("/api/v1/tokens?{}", query(filter))).await
    }

    pub async fn create_token(&self, new: &NewToken) -> Result<IssuedToken> {
        self.post("/api/v1/tokens", new).await
    }

    pub async fn revoke_token(&self, id: i64) -> Result<()> {
        let path = format!("/api/v1/tokens/{id}/revoke");
        self.post(&path, &Reason::default()).await
    }
}

fn team_path(team: &str) -> String {
    format!("/api/v1/teams/{}", segment(namespace_name(team)))
}

fn members_path(team: &str) -> String {
    format!("{}/members", team_path(team))
}
