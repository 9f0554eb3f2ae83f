//! `token`: credentials for programs.

use headwater_protocol::api::{NewToken, Scope, Token, TokenFilter};

use crate::choice::one_of;
use crate::context::{Context, IfAbsent};
use crate::output::{Exit, Failure, Result, Text, remark};

/// The commands under `token`.
#[derive(clap::Subcommand)]
pub enum Command {
    /// List your tokens and your teams' service accounts'; a super admin sees everyone's
    List {
        /// Only this user's
        #[arg(long, value_name = "NAME")]
        user: Option<String>,
    },
    /// Print the token that this program has for the hub, to give it to another
    Print,
    /// Print a new token. Without --hub it is the operator's
    Create {
        /// What it is for
        name: String,
        /// What it may do
        #[arg(long, default_value = "read", value_parser = one_of::<Scope>())]
        scope: Scope,
        /// Limit it to one team
        #[arg(long)]
        namespace: Option<String>,
        /// Print a read-only link for `skills add` instead, for /skills/NS/SLUG or
        /// /collections/NS/NAME
        #[arg(long, conflicts_with_all = ["scope", "namespace"])]
        path: Option<String>,
        /// How long it lasts [default: 90]
        #[arg(long)]
        days: Option<u32>,
        /// Make it for this service account
        #[arg(long, value_name = "NAME")]
        user: Option<String>,
    },
    /// End a token
    Revoke { id: i64 },
}

impl Command {
    pub fn if_absent(&self) -> IfAbsent {
        match self {
            Self::Create { .. } => IfAbsent::Create,
            Self::List { .. } | Self::Print | Self::Revoke { .. } => IfAbsent::Fail,
        }
    }

    pub async fn run(self, context: &Context) -> Result<Exit> {
        let client = context.client();
        match self {
            Self::Print => print_own(context),
            Self::List { user } => {
                let tokens = client.await?.tokens(&TokenFilter { user }).await?;
                context.print(&tokens, |text| list(text, &tokens))
            }
            Self::Create {
                name,
                scope,
                namespace,
                path,
                days,
                user,
            } => {
                let new = NewToken {
                    name,
                    scope,
                    namespace,
                    path,
                    days,
                    user,
                };
                let issued = client.await?.create_token(&new).await?;
                remark(format!(
                    "Token {} lasts until {}, and will not be shown again.",
                    issued.id, issued.expires_at
                ));
                context.print(&issued, |text| {
                    text.line(issued.url.as_ref().unwrap_or(&issued.token).expose())
                })
            }
            Self::Revoke { id } => {
                client.await?.revoke_token(id).await?;
                context.print(&serde_json::json!({ "revoked": id }), |text| {
                    text.line(format!("Token {id} no longer works."))
                })
            }
        }
    }
}

fn print_own(context: &Context) -> Result<Exit> {
    let token = context
        .hub_url()?
        .map(|hub| context.token_for(&hub))
        .transpose()?;
    let token = token.flatten().ok_or_else(|| {
        Failure::new("this program has no token for that hub").hint("Run `headwater login URL`")
    })?;
    context.print(&serde_json::json!({ "token": token }), |text| {
        text.line(token.expose())
    })
}

fn list(text: &mut Text, tokens: &[Token]) {
    text.headings(&[
        "ID",
        "NAME",
        "USER",
        "SCOPE",
        "REACHES",
        "EXPIRES",
        "LAST USED",
    ]);
    for token in tokens {
        let reach = token.path.as_deref().or(token.namespace.as_deref());
        text.row(&[
            &token.id,
            &token.name,
            &token.user.as_deref().unwrap_or("operator"),
            &token.scope,
            &reach.unwrap_or("everything"),
            &token.expires_at,
            &token
                .last_used_at
                .map_or("never".into(), |time| time.to_string()),
        ]);
    }
}
