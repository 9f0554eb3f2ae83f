//! What each of the hub's routes gives out. A route that is not named here fails a test.

use axum::http::Method;
use headwater_server::{Needs, Route};

/// What a route gives out of skills.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Gives {
    /// The live version of the skill in its address.
    Live(Form),
    /// The version in its address.
    Version(Form),
    /// The descriptions of one skill's versions.
    History,
    /// The description of every live skill.
    Catalogue,
    /// The descriptions of live skills, less those of copies.
    Hits,
    /// The descriptions of live skills from the repository in its query.
    Origin,
    /// The description of every live skill in a collection.
    Collection,
    /// The archive of a live skill in a collection.
    CollectedArchive,
    /// A git repository of live skills.
    Marketplace,
    /// Any of the above that a message asks for.
    Mcp,
    /// Content that nobody has accepted yet, so only to its team.
    Unreviewed,
    Nothing,
}

/// The form in which a route gives a version.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    /// `SKILL.md`, byte for byte.
    File,
    Zip,
    /// A discovery index, which names a zip.
    Index,
    /// Every line, in a page.
    Page,
    /// What changed since the offered version before it.
    Diff,
    /// The hub's signature of its files.
    Signature,
    /// Its number, and perhaps its description and findings.
    Summary,
}

/// One way to ask a route for content.
pub struct Door {
    /// The route's path and a query, with names in braces.
    pub address: String,
    pub gives: Gives,
}

impl Door {
    pub fn names_a_version(&self) -> bool {
        matches!(
            self.gives,
            Gives::Version(_) | Gives::CollectedArchive | Gives::Mcp
        )
    }
}

/// Every way to content that the route table has.
pub fn doors() -> Vec<Door> {
    let mut doors = Vec::new();
    for route in headwater_server::routes()
        .iter()
        .filter(|one| can_give(one))
    {
        let gives = classify(&route.path);
        let gives = gives.unwrap_or_else(|| panic!("say what {} gives out", route.path));
        let mut add = |query: &str, gives| {
            let address = format!("{}{query}", route.path);
            doors.push(Door { address, gives });
        };
        let is_clawhub = route.path.starts_with("/clawhub/");
        let skill = "?slug={slug}&ownerHandle={namespace}";
        match gives {
            Gives::Nothing => {}
            Gives::Origin => add("?address={repository}", gives),
            Gives::Live(form) if is_clawhub => {
                add(skill, gives);
                add(
                    &format!("{skill}&version={{version}}"),
                    Gives::Version(form),
                );
            }
            Gives::Version(_) | Gives::History if is_clawhub => add(skill, gives),
            Gives::Catalogue if is_clawhub && route.path.ends_with("/search") => {
                add("?q=explains", gives)
            }
            Gives::Catalogue if route.path.ends_with("/search") => add("?q=explains", Gives::Hits),
            Gives::Catalogue if !is_clawhub => {
                add("", gives);
                let is_folded = route.path == "/";
                add("?q=explains", if is_folded { Gives::Hits } else { gives });
            }
            _ => add("", gives),
        }
    }
    doors
}

/// Any other route changes something for a caller who has signed in.
fn can_give(route: &Route) -> bool {
    let is_for_workers = route.needs == Needs::WorkerKey;
    !is_for_workers && (route.method == Method::GET || route.needs == Needs::Anyone)
}

fn classify(path: &str) -> Option<Gives> {
    if let Some(rest) = path.strip_prefix("/clawhub/api/v1") {
        return classify_clawhub(rest);
    }
    // The API, the pages and the links have the same paths beneath their own beginnings.
    let is_api = path.starts_with("/api/v1/");
    let path = path.trim_start_matches("/api/v1");
    let path = path.trim_start_matches("/t/{token}");
    if let Some(rest) = path.strip_prefix("/skills/{namespace}/{slug}") {
        return classify_skill(rest, if is_api { Form::Summary } else { Form::Page });
    }
    Some(match path {
        "/" | "/search" | "/skills" => Gives::Catalogue,
        "/mcp" => Gives::Mcp,
        "/origin" => Gives::Origin,
        "/collections/{namespace}/{slug}"
        | "/collections/{namespace}/{slug}/.well-known/agent-skills/index.json" => {
            Gives::Collection
        }
        "/collections/{namespace}/{slug}/archives/{archive}" => Gives::CollectedArchive,
        "/marketplace/{repository}/info/refs"
        | "/marketplace/{repository}/git-upload-pack"
        | "/marketplace/{repository}/{collection}/info/refs"
        | "/marketplace/{repository}/{collection}/git-upload-pack" => Gives::Marketplace,
        "/reviews"
        | "/reviews/{id}"
        | "/reviews/{id}/diff"
        | "/reviews/{id}/done"
        | "/reviews/{id}/files/{*file}"
        | "/reviews/{id}/licence" => Gives::Unreviewed,
        _ if WITHOUT_CONTENT.contains(&path) => Gives::Nothing,
        _ => return None,
    })
}

fn classify_skill(rest: &str, whole: Form) -> Option<Gives> {
    Some(match rest {
        "" => Gives::Live(whole),
        "/.well-known/agent-skills/index.json" => Gives::Live(Form::Index),
        "/versions" => Gives::History,
        "/versions/{version}" => Gives::Version(whole),
        "/versions/{version}/.well-known/agent-skills/index.json" => Gives::Version(Form::Index),
        "/versions/{version}/diff" => Gives::Version(Form::Diff),
        "/versions/{version}/files/{*file}" => Gives::Version(Form::File),
        "/versions/{version}/skill.zip" => Gives::Version(Form::Zip),
        "/versions/{version}/skill.sig" => Gives::Version(Form::Signature),
        "/installs" | "/versions/{version}/installs" | "/versions/{version}/licence" => {
            Gives::Nothing
        }
        _ => return None,
    })
}

fn classify_clawhub(rest: &str) -> Option<Gives> {
    Some(match rest {
        "/search" | "/skills" | "/trending" => Gives::Catalogue,
        "/download" => Gives::Live(Form::Zip),
        "/skills/{slug}/file" => Gives::Live(Form::File),
        "/resolve" | "/skills/{slug}" | "/skills/{slug}/install" | "/skills/{slug}/verify" => {
            Gives::Live(Form::Summary)
        }
        "/skills/{slug}/versions" => Gives::History,
        "/skills/{slug}/versions/{version}" => Gives::Version(Form::Summary),
        "/skills/-/security-verdicts" | "/whoami" => Gives::Nothing,
        _ => return None,
    })
}

/// Pages, and the API's routes without `/api/v1`. Plugins have a simulation of their own.
const WITHOUT_CONTENT: &[&str] = &[
    "/.well-known/clawhub.json",
    "/account",
    "/alerts",
    "/assets/icon.svg",
    "/assets/keys.js",
    "/assets/style.css",
    "/audit",
    "/blocks",
    "/blocks/new",
    "/collections",
    "/discovery",
    "/plugins",
    "/plugins/{namespace}/{slug}",
    "/policy",
    "/requests",
    "/unapproved",
    "/healthz",
    "/invitations",
    "/join/{key}",
    "/login",
    "/logins",
    "/logins/token",
    "/logout",
    "/rollout",
    "/sign-in/oidc",
    "/sign-in/oidc/callback",
    "/keys",
    "/metrics",
    "/openapi.json",
    "/overview",
    "/publish",
    "/purges/new",
    "/readyz",
    "/rescan",
    "/reviews/count",
    "/rules",
    "/runs",
    "/settings",
    "/settings/{name}",
    "/shared-slugs",
    "/sign-in",
    "/sign-out",
    "/signing-key.pem",
    "/sources",
    "/sources/{id}",
    "/standing",
    "/status",
    "/syncs/{name}",
    "/teams",
    "/teams/{name}",
    "/teams/{name}/members",
    "/tokens",
    "/users",
];

#[test]
fn every_route_says_what_it_gives_out() {
    let routes = headwater_server::routes();
    let paths = routes.iter().filter(|route| can_give(route));
    let paths = paths.map(|route| route.path.as_str());
    let unknown: Vec<&str> = paths.filter(|path| classify(path).is_none()).collect();
    assert_eq!(unknown, [""; 0], "add these to `classify`");
}
