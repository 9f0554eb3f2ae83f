//! Speaking to the identity provider. The library does the protocol, and verifies each reply.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use headwater_core::{Secret, Time, one_line};
use headwater_protocol::{Error, ErrorKind, Result};
use headwater_store::Store;
use headwater_upstream::http;
use itertools::Itertools;
use openidconnect::core::{
    CoreAuthDisplay, CoreAuthPrompt, CoreAuthenticationFlow, CoreClientAuthMethod,
    CoreErrorResponseType, CoreGenderClaim, CoreJsonWebKey, CoreJweContentEncryptionAlgorithm,
    CoreJwsSigningAlgorithm, CoreProviderMetadata, CoreRevocableToken, CoreRevocationErrorResponse,
    CoreTokenIntrospectionResponse, CoreTokenType,
};
use openidconnect::{
    AdditionalClaims, AuthType, AuthorizationCode, ClaimsVerificationError, ClientId, ClientSecret,
    CsrfToken, EmptyExtraTokenFields, EndpointMaybeSet, EndpointNotSet, EndpointSet, HttpRequest,
    HttpResponse, IdToken, IdTokenFields, IssuerUrl, Nonce, OAuth2TokenResponse, PkceCodeChallenge,
    PkceCodeVerifier, RedirectUrl, RefreshToken, RequestTokenError, Scope, StandardErrorResponse,
    StandardTokenResponse, SubjectIdentifier, TokenResponse, UserInfoClaims,
};
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;
use url::Url;

use super::config::{Config, is_safe};
use super::person::{Claims, Person};

const PATIENCE: Duration = Duration::from_secs(15);
const LARGEST_REPLY: usize = 1 << 20;
const DISCOVERY_LASTS: Duration = Duration::from_secs(10 * 60);
/// Asked for by default, where the provider lists them.
const USEFUL_SCOPES: [&str; 4] = ["profile", "email", "offline_access", "groups"];
/// The errors by which a provider says that a refresh token will never work again.
const DISOWNING: [&str; 3] = ["invalid_grant", "interaction_required", "consent_required"];

/// The claims that the standard does not name, such as groups.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub(super) struct OtherClaims(Claims);

impl AdditionalClaims for OtherClaims {}

type Encryption = CoreJweContentEncryptionAlgorithm;
type Refusal = StandardErrorResponse<CoreErrorResponseType>;
type SignedClaims = IdToken<OtherClaims, CoreGenderClaim, Encryption, CoreJwsSigningAlgorithm>;
type Tokens = StandardTokenResponse<
    IdTokenFields<
        OtherClaims,
        EmptyExtraTokenFields,
        CoreGenderClaim,
        Encryption,
        CoreJwsSigningAlgorithm,
    >,
    CoreTokenType,
>;
type Client = openidconnect::Client<
    OtherClaims,
    CoreAuthDisplay,
    CoreGenderClaim,
    Encryption,
    CoreJsonWebKey,
    CoreAuthPrompt,
    Refusal,
    Tokens,
    CoreTokenIntrospectionResponse,
    CoreRevocableToken,
    CoreRevocationErrorResponse,
    EndpointSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointMaybeSet,
    EndpointMaybeSet,
>;

/// The provider's description and keys, as they were last read.
#[derive(Default)]
struct Discovered(Mutex<Option<(Time, Arc<CoreProviderMetadata>)>>);

/// What the hub sends a browser away with, and must remember until it comes back.
pub(super) struct Departure {
    pub url: Url,
    pub state: Secret,
    pub nonce: Secret,
    pub verifier: Secret,
}

/// What the token endpoint gave. Nothing in it has been verified yet.
pub(super) struct Grant(Tokens);

impl Grant {
    pub fn refresh_token(&self) -> Option<Secret> {
        Some(self.0.refresh_token()?.secret().clone().into())
    }
}

pub(super) struct Provider<'a> {
    store: &'a Store,
    config: &'a Config,
    metadata: Arc<CoreProviderMetadata>,
}

impl<'a> Provider<'a> {
    pub async fn discover(store: &'a Store, config: &'a Config) -> Result<Self> {
        Self::discover_unless(store, config, |_| true).await
    }

    /// Reads the description again, unless the one at hand is recent and `will_do`.
    async fn discover_unless(
        store: &'a Store,
        config: &'a Config,
        will_do: impl Fn(&Arc<CoreProviderMetadata>) -> bool,
    ) -> Result<Self> {
        let now = store.clock.now();
        let discovered = store.kept::<Discovered>();
        let known = discovered.0.lock().await.clone().filter(|(at, metadata)| {
            let is_recent = *at <= now && now.since(*at) < DISCOVERY_LASTS;
            is_recent && metadata.issuer().as_str() == config.issuer && will_do(metadata)
        });
        let metadata = match known {
            Some((_, metadata)) => metadata,
            None => {
                let issuer = IssuerUrl::new(config.issuer.clone()).map_err(unusable)?;
                let metadata = CoreProviderMetadata::discover_async(issuer, &send).await;
                let metadata = Arc::new(metadata.map_err(unusable)?);
                *discovered.0.lock().await = Some((now, metadata.clone()));
                metadata
            }
        };
        Ok(Self {
            store,
            config,
            metadata,
        })
    }

    fn client(&self) -> Client {
        let id = ClientId::new(self.config.client_id.clone());
        let secret = self.config.client_secret.as_ref();
        let secret = secret.map(|secret| ClientSecret::new(secret.expose().into()));
        let client = Client::from_provider_metadata((*self.metadata).clone(), id, secret);
        match self.metadata.token_endpoint_auth_methods_supported() {
            Some(methods) if !methods.contains(&CoreClientAuthMethod::ClientSecretBasic) => {
                client.set_auth_type(AuthType::RequestBody)
            }
            _ => client,
        }
    }

    fn scopes(&self) -> Vec<&str> {
        if !self.config.scopes.is_empty() {
            let chosen = self.config.scopes.iter().map(String::as_str);
            return chosen.filter(|scope| *scope != "openid").collect();
        }
        let is_offered = |scope: &&str| match self.metadata.scopes_supported() {
            Some(offered) => offered.iter().any(|one| one.as_str() == *scope),
            None => *scope != "groups",
        };
        USEFUL_SCOPES.into_iter().filter(is_offered).collect()
    }

    /// Where to send a browser, which is to come back to `callback`.
    pub fn departure(&self, callback: &str) -> Result<Departure> {
        let callback = RedirectUrl::new(callback.into()).map_err(unusable)?;
        let client = self.client().set_redirect_uri(callback);
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let flow = CoreAuthenticationFlow::AuthorizationCode;
        let scopes = self.scopes();
        let mut request = client
            .authorize_url(flow, CsrfToken::new_random, Nonce::new_random)
            .add_scopes(scopes.iter().map(|scope| Scope::new((*scope).into())))
            .set_pkce_challenge(challenge);
        // The standard gives a refresh token for `offline_access` and consent. Google has a
        // parameter in place of the scope, and Entra ID would refuse those who may not consent.
        let host = self.metadata.issuer().url().host_str().unwrap_or_default();
        let is_google = host == "accounts.google.com";
        if is_google {
            request = request.add_extra_param("access_type", "offline");
        }
        if is_google || (scopes.contains(&"offline_access") && !host.contains("microsoftonline")) {
            request = request.add_prompt(CoreAuthPrompt::Consent);
        }
        let (url, state, nonce) = request.url();
        if !is_safe(&url) {
            return Err(unusable(std::io::Error::other(
                "its sign-in page is not HTTPS",
            )));
        }
        Ok(Departure {
            url,
            state: state.into_secret().into(),
            nonce: nonce.secret().clone().into(),
            verifier: verifier.into_secret().into(),
        })
    }

    pub async fn redeem(&self, code: &str, verifier: &Secret, callback: &str) -> Result<Grant> {
        let callback = RedirectUrl::new(callback.into()).map_err(unusable)?;
        let client = self.client().set_redirect_uri(callback);
        let request = client.exchange_code(AuthorizationCode::new(code.into()));
        let request = request.map_err(unusable)?;
        let request = request.set_pkce_verifier(PkceCodeVerifier::new(verifier.expose().into()));
        request
            .request_async(&send)
            .await
            .map(Grant)
            .map_err(refused)
    }

    /// `None` if the provider has disowned the token.
    pub async fn refresh(&self, token: &Secret) -> Result<Option<Grant>> {
        let client = self.client();
        let token = RefreshToken::new(token.expose().into());
        let request = client.exchange_refresh_token(&token).map_err(unusable)?;
        match request.request_async(&send).await {
            Ok(tokens) => Ok(Some(Grant(tokens))),
            Err(RequestTokenError::ServerResponse(refusal))
                if DISOWNING.contains(&refusal.error().as_ref()) =>
            {
                Ok(None)
            }
            Err(error) => Err(refused(error)),
        }
    }

    /// Who has signed in.
    pub async fn person_in(&self, grant: &Grant, nonce: &Secret) -> Result<Person> {
        let signed = grant
            .0
            .id_token()
            .ok_or_else(|| wrong("it has no ID token"))?;
        let mut person = self.verify(signed, Some(nonce)).await?;
        if person.name.is_none() || person.lacks_groups() {
            self.ask_for_more(grant, &mut person).await?;
        }
        Ok(person)
    }

    /// The groups that the person with this subject has now. `None` if nothing was said of them.
    pub async fn groups_in(&self, grant: &Grant, subject: &str) -> Result<Option<Vec<String>>> {
        let signed = grant.0.id_token();
        let mut person = match signed {
            Some(signed) => self.verify(signed, None).await?,
            None => Person::new(subject),
        };
        if person.subject != subject {
            return Err(wrong("it is about another person"));
        }
        if person.lacks_groups() {
            self.ask_for_more(grant, &mut person).await?;
        }
        // A provider leaves the claim out for someone who has lost their last group.
        let has_answered = signed.is_some() || self.metadata.userinfo_endpoint().is_some();
        Ok(person.groups.or_else(|| has_answered.then(Vec::new)))
    }

    /// Many providers keep all but the subject out of the ID token.
    async fn ask_for_more(&self, grant: &Grant, person: &mut Person) -> Result<()> {
        let client = self.client();
        let subject = SubjectIdentifier::new(person.subject.clone());
        let Ok(request) = client.user_info(grant.0.access_token().clone(), Some(subject)) else {
            return Ok(());
        };
        let claims: UserInfoClaims<OtherClaims, CoreGenderClaim> =
            request.request_async(&send).await.map_err(unusable)?;
        person.learn_from(&as_map(&claims), &self.config.groups_claim);
        Ok(())
    }

    /// A signature that fails may be by a new key, so the keys are then read again.
    async fn verify(&self, signed: &SignedClaims, nonce: Option<&Secret>) -> Result<Person> {
        let mut verified = self.verify_with_known_keys(signed, nonce);
        if let Err(ClaimsVerificationError::SignatureVerification(_)) = verified {
            let is_newer = |metadata: &_| !Arc::ptr_eq(metadata, &self.metadata);
            let afresh = Self::discover_unless(self.store, self.config, is_newer).await?;
            verified = afresh.verify_with_known_keys(signed, nonce);
        }
        verified.map_err(|error| wrong(&with_causes(&error)))
    }

    fn verify_with_known_keys(
        &self,
        signed: &SignedClaims,
        nonce: Option<&Secret>,
    ) -> Result<Person, ClaimsVerificationError> {
        let client = self.client();
        let now = SystemTime::UNIX_EPOCH + self.store.clock.now().since(Time::from_millis(0));
        let verifier = client
            .id_token_verifier()
            .set_time_fn(move || now.into())
            .set_other_audience_verifier_fn(|_| true);
        let claims = match nonce {
            Some(nonce) => signed.claims(&verifier, &Nonce::new(nonce.expose().into()))?,
            // A refreshed token answers no browser, so it has no nonce to match.
            None => signed.claims(&verifier, |_: Option<&Nonce>| Ok(()))?,
        };
        let is_for_us = match claims.authorized_party() {
            Some(party) => party == client.client_id(),
            None => claims.audiences().len() == 1,
        };
        if !is_for_us {
            let fault = "the token was issued to another client".into();
            return Err(ClaimsVerificationError::InvalidAudience(fault));
        }
        let mut person = Person::new(claims.subject());
        person.learn_from(&as_map(claims), &self.config.groups_claim);
        Ok(person)
    }
}

async fn send(request: HttpRequest) -> Result<HttpResponse, headwater_upstream::Error> {
    if !Url::parse(&request.uri().to_string()).is_ok_and(|url| is_safe(&url)) {
        let fault = "one of its endpoints is not HTTPS".into();
        return Err(headwater_upstream::Error::Unusable(fault));
    }
    http::exchange(request, PATIENCE, LARGEST_REPLY).await
}

fn as_map(claims: &impl Serialize) -> Claims {
    match serde_json::to_value(claims) {
        Ok(serde_json::Value::Object(map)) => map,
        _ => Claims::new(),
    }
}

fn with_causes(error: &dyn std::error::Error) -> String {
    let mut chain = std::iter::successors(Some(error), |error| error.source());
    format!("{:.400}", one_line(&chain.join(": ")))
}

/// The cause is shown, as whoever sets the provider up sees it first in a browser.
fn unusable(error: impl std::error::Error) -> Error {
    ErrorKind::Conflict
        .error(format!(
            "the identity provider cannot be used: {}",
            with_causes(&error)
        ))
        .hint("Try again. If it lasts, a super admin should check the `oidc` settings")
}

fn refused(error: RequestTokenError<headwater_upstream::Error, Refusal>) -> Error {
    let RequestTokenError::ServerResponse(refusal) = error else {
        return unusable(error);
    };
    let hint = match refusal.error() {
        CoreErrorResponseType::InvalidClient | CoreErrorResponseType::UnauthorizedClient => {
            "The hub's operator should check `oidc.client_id`, and HEADWATER_OIDC_CLIENT_SECRET of `serve`"
        }
        _ => "Sign in again",
    };
    let message = format!(
        "the identity provider refused: {:.400}",
        one_line(&refusal.to_string())
    );
    ErrorKind::Conflict.error(message).hint(hint)
}

pub(super) fn wrong(fault: &str) -> Error {
    ErrorKind::Invalid
        .error(format!(
            "the identity provider's reply is not valid: {fault}"
        ))
        .hint("Sign in again")
}
