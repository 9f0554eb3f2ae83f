//! The calls about teams, users and tokens.

use headwater_protocol::Result;
use headwater_protocol::api::*;

use crate::Client;
use crate::api::segment;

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

    pub async fn tokens(&self) -> Result<Vec<Token>> {
        self.get("/api/v1/tokens").await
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
