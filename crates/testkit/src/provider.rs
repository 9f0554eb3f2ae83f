//! An OpenID Connect provider on loopback, for tests that move the clock or break the provider.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use p256::ecdsa::signature::Signer;
use p256::ecdsa::{Signature, SigningKey};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use url::{Url, form_urlencoded};

use crate::loopback::Server;

type Fields = HashMap<String, String>;

/// A stand-in for an identity provider. Each of its codes and refresh tokens works once.
pub struct Provider {
    state: Arc<Mutex<ProviderState>>,
    _server: Server,
}

/// What a test can change.
#[derive(Default)]
pub struct ProviderState {
    /// Each person's claims, by subject.
    pub people: HashMap<String, Value>,
    /// Claims that replace those of each ID token.
    pub tampered: Option<Value>,
    /// Which key it signs with and publishes.
    pub key: u8,
    pub signs_with_a_strange_key: bool,
    pub keeps_claims_for_user_info: bool,
    pub gives_no_refresh_token: bool,
    pub refreshes_with_no_id_token: bool,
    pub is_down: bool,
    pub refreshes: usize,
    url: String,
    /// The request that each code answers, with its `sub`.
    codes: HashMap<String, Fields>,
    refresh_tokens: HashMap<String, String>,
    issued: usize,
}

impl Provider {
    pub const CLIENT: &str = "hub";
    pub const SECRET: &str = "only-for-tests";

    pub fn start() -> Self {
        let state = Arc::new(Mutex::new(ProviderState::default()));
        let server = Server::start(|url| {
            state.lock().unwrap().url = url;
            Router::new().fallback(answer).with_state(state.clone())
        });
        Self {
            state,
            _server: server,
        }
    }

    pub fn state(&self) -> MutexGuard<'_, ProviderState> {
        self.state.lock().unwrap()
    }

    pub fn url(&self) -> String {
        self.state().url.clone()
    }

    /// Someone whose subject is also their user name.
    pub fn knows(&self, subject: &str, groups: &[&str]) {
        let claims = json!({ "preferred_username": subject, "groups": groups });
        self.state().people.insert(subject.into(), claims);
    }

    /// Signs `subject` in at the address that a browser was sent to. Returns the path and the query
    /// that it is sent back to.
    pub fn sign_in(&self, address: &str, subject: &str) -> String {
        let mut request: Fields = Url::parse(address)
            .unwrap()
            .query_pairs()
            .into_owned()
            .collect();
        assert_eq!(request["client_id"], Self::CLIENT);
        assert_eq!(request["code_challenge_method"], "S256");
        let mut state = self.state();
        let code = state.new_name();
        let callback = Url::parse(&request["redirect_uri"]).unwrap();
        let reply = format!("{}?state={}&code={code}", callback.path(), request["state"]);
        request.insert("sub".into(), subject.into());
        state.codes.insert(code, request);
        reply
    }
}

async fn answer(
    State(state): State<Arc<Mutex<ProviderState>>>,
    uri: Uri,
    headers: HeaderMap,
    body: String,
) -> Response {
    let mut state = state.lock().unwrap();
    let credential = headers
        .get("authorization")
        .map_or("", |value| value.to_str().unwrap());
    let client = BASE64_STANDARD.encode(format!("{}:{}", Provider::CLIENT, Provider::SECRET));
    let reply = match uri.path() {
        _ if state.is_down => return StatusCode::SERVICE_UNAVAILABLE.into_response(),
        "/.well-known/openid-configuration" => Ok(state.description()),
        "/keys" => Ok(state.keys()),
        "/me" => state.claims_of(credential.trim_start_matches("Bearer ")),
        _ if credential != format!("Basic {client}") => Err("invalid_client"),
        _ => state.tokens(
            &form_urlencoded::parse(body.as_bytes())
                .into_owned()
                .collect(),
        ),
    };
    match reply {
        Ok(reply) => Json(reply).into_response(),
        Err(error) => (StatusCode::BAD_REQUEST, Json(json!({ "error": error }))).into_response(),
    }
}

impl ProviderState {
    fn new_name(&mut self) -> String {
        self.issued += 1;
        format!("issued-{}", self.issued)
    }

    fn description(&self) -> Value {
        let url = &self.url;
        json!({
            "issuer": url,
            "authorization_endpoint": format!("{url}/authorize"),
            "token_endpoint": format!("{url}/token"),
            "userinfo_endpoint": format!("{url}/me"),
            "jwks_uri": format!("{url}/keys"),
            "response_types_supported": ["code"],
            "subject_types_supported": ["public"],
            "id_token_signing_alg_values_supported": ["ES256"],
        })
    }

    fn keys(&self) -> Value {
        let point = signing_key(self.key).verifying_key().to_sec1_point(false);
        let (x, y) = point.as_bytes()[1..].split_at(32);
        let (x, y) = (encoded(x), encoded(y));
        json!({ "keys": [{ "kty": "EC", "crv": "P-256", "kid": self.key.to_string(), "x": x, "y": y }] })
    }

    fn claims_of(&self, subject: &str) -> Result<Value, &'static str> {
        let mut claims = self.people.get(subject).ok_or("invalid_grant")?.clone();
        claims["sub"] = subject.into();
        Ok(claims)
    }

    fn tokens(&mut self, form: &Fields) -> Result<Value, &'static str> {
        let (subject, nonce) = if let Some(token) = form.get("refresh_token") {
            self.refreshes += 1;
            (
                self.refresh_tokens.remove(token).ok_or("invalid_grant")?,
                None,
            )
        } else {
            let request = self.codes.remove(&form["code"]).ok_or("invalid_grant")?;
            let is_proven =
                request["code_challenge"] == encoded(Sha256::digest(&form["code_verifier"]));
            if !is_proven || request["redirect_uri"] != form["redirect_uri"] {
                return Err("invalid_grant");
            }
            (request["sub"].clone(), Some(request["nonce"].clone()))
        };
        let id_token = self.id_token(&subject, nonce)?;
        let mut tokens =
            json!({ "access_token": subject, "token_type": "Bearer", "id_token": id_token });
        if self.refreshes_with_no_id_token && form.contains_key("refresh_token") {
            tokens["id_token"] = Value::Null;
        }
        if !self.gives_no_refresh_token {
            let token = self.new_name();
            tokens["refresh_token"] = token.clone().into();
            self.refresh_tokens.insert(token, subject);
        }
        Ok(tokens)
    }

    fn id_token(&self, subject: &str, nonce: Option<String>) -> Result<String, &'static str> {
        let mut claims = self.claims_of(subject)?;
        if self.keeps_claims_for_user_info {
            claims = json!({ "sub": subject });
        }
        // It lasts until 2100, wherever a test moves its clock.
        let usual = json!({
            "iss": self.url, "aud": Provider::CLIENT, "nonce": nonce, "iat": 0, "exp": 4_102_444_800u64,
        });
        for more in [&usual].into_iter().chain(&self.tampered) {
            claims
                .as_object_mut()
                .unwrap()
                .extend(more.as_object().unwrap().clone());
        }
        let header = json!({ "alg": "ES256", "kid": self.key.to_string() });
        let signed = format!(
            "{}.{}",
            encoded(header.to_string()),
            encoded(claims.to_string())
        );
        let key = signing_key(self.key + u8::from(self.signs_with_a_strange_key));
        let signature: Signature = key.sign(signed.as_bytes());
        Ok(format!("{signed}.{}", encoded(signature.to_bytes())))
    }
}

fn signing_key(number: u8) -> SigningKey {
    SigningKey::from_slice(&[number + 1; 32]).unwrap()
}

fn encoded(bytes: impl AsRef<[u8]>) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(bytes)
}
