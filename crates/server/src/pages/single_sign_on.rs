//! To the identity provider, and back.

use axum::http::header::{REFRESH, SET_COOKIE};
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use headwater_access::oidc::Config;
use headwater_access::oidc::attempts::{self, ATTEMPT_LASTS, Browser, Purpose, Reply};
use headwater_core::random_id;
use headwater_hub::operations::sign_in::{self, Ways};
use headwater_protocol::{ErrorKind, Result};
use maud::html;
use url::Url;

use super::next::Next;
use super::parts::link;
use crate::http::{Call, Needs, Nothing, Routes, in_query};

pub(super) const CALLBACK: &str = "/sign-in/oidc/callback";
const BROWSER_COOKIE: &str = "headwater_browser";

in_query!(Reply);

pub(super) fn routes(routes: &mut Routes) {
    routes.page(
        "/sign-in/oidc",
        Needs::Anyone,
        "Start single sign-on",
        start,
    );
    routes.page(
        CALLBACK,
        Needs::Anyone,
        "Take the provider's reply",
        come_back,
    );
    routes.form(
        "/account/link",
        Needs::SignIn,
        "Link your account to the provider",
        start_to_link,
    );
}

async fn start(call: Call, next: Next) -> Result<Response> {
    let (url, cookie) = depart(&call, Purpose::SignIn { next: next.path() }).await?;
    Ok((
        AppendHeaders([(SET_COOKIE, cookie)]),
        Redirect::to(url.as_str()),
    )
        .into_response())
}

/// The pages' policy lets no form lead to another site, so this goes by way of a page.
async fn start_to_link(call: Call, _: Nothing, _: Nothing) -> Result<Response> {
    // Whoever has stolen a token must not get the account with it.
    if call.token().is_some() {
        return Err(
            ErrorKind::Forbidden.error("an account is linked in a browser, not with a token")
        );
    }
    let (url, cookie) = depart(&call, Purpose::Link(&call.who)).await?;
    let content = html! {
        .narrow {
            h1 { "Link your account" }
            p { (link(url.as_str(), "Go on to your identity provider")) }
        }
    };
    let headers = AppendHeaders([(SET_COOKIE, cookie), (REFRESH, format!("0; url={url}"))]);
    Ok((headers, call.page("Link your account", content).await?).into_response())
}

/// Returns where to go, and the cookie to go with. A browser's tabs share one key.
async fn depart(call: &Call, purpose: Purpose<'_>) -> Result<(Url, String)> {
    let known = call.cookie(BROWSER_COOKIE);
    let known = known.filter(|key| key.len() == 32 && key.bytes().all(|b| b.is_ascii_hexdigit()));
    let key = known.map_or_else(random_id, String::from);
    let browser = Browser {
        key: &key,
        callback: &(call.base_url() + CALLBACK),
    };
    let url = attempts::begin(&call.store, &provider(call).await?, &browser, purpose).await?;
    Ok((
        url,
        call.set_cookie(BROWSER_COOKIE, &key, ATTEMPT_LASTS.as_secs()),
    ))
}

async fn come_back(call: Call, reply: Reply) -> Result<Response> {
    let browser = Browser {
        key: call.cookie(BROWSER_COOKIE).unwrap_or_default(),
        callback: &(call.base_url() + CALLBACK),
    };
    let config = provider(&call).await?;
    let arrival = attempts::finish(&call.store, &config, &call.who, &browser, &reply).await;
    let arrival = arrival.inspect_err(|error| {
        tracing::warn!("a single sign-on failed: {error}");
    })?;
    let page = if arrival.has_too_many_groups {
        let notice = "You are in more groups than your identity provider will send, so none \
            gives you a role. Whoever runs it can have it send only those that the hub needs.";
        call.done(&arrival.next, notice)?
    } else if arrival.is_a_link {
        call.done(
            &arrival.next,
            "Your account is linked. You can use single sign-on.",
        )?
    } else if arrival.has_a_namesake {
        let notice = "This is a new account, beside an older one with your name. If that is yours, \
            sign in to it with its password, and link it on its account page.";
        call.done(&arrival.next, notice)?
    } else {
        Redirect::to(&arrival.next).into_response()
    };
    Ok(call.with_session(&arrival.session, page))
}

async fn provider(call: &Call) -> Result<Config> {
    call.ways_in().await?.provider.ok_or_else(|| {
        ErrorKind::NotFound
            .error("this hub has no single sign-on")
            .hint("A super admin can set `oidc.issuer` and `oidc.client_id`")
    })
}

impl Call {
    pub(super) async fn ways_in(&self) -> Result<Ways> {
        sign_in::ways(&self.store, self.config.oidc_secret.as_ref()).await
    }
}
