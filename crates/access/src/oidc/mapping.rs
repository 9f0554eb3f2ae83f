//! `oidc.groups`: which of the provider's groups gives which role in which team.

use headwater_protocol::api::{Role, namespace_name};
use headwater_skill::slug;

const EVERYONE: &str = "*";
const SEPARATORS: [char; 4] = [',', ';', '\n', '\r'];
const QUOTES: [char; 3] = ['"', '“', '”'];

/// Entries of the form `GROUP=TEAM:ROLE`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Mapping(pub(super) Vec<Entry>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Entry {
    group: String,
    pub team: String,
    pub role: Role,
}

impl Mapping {
    /// An error says what was expected.
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut is_quoted = false;
        let entries = text.split(|letter| {
            is_quoted ^= QUOTES.contains(&letter);
            !is_quoted && SEPARATORS.contains(&letter)
        });
        let entries = entries.map(str::trim).filter(|entry| !entry.is_empty());
        entries
            .map(Entry::parse)
            .collect::<Result<_, _>>()
            .map(Self)
    }
}

impl Entry {
    fn parse(text: &str) -> Result<Self, String> {
        let expected = |fault: &str| {
            format!("entries such as `engineering=platform:reviewer` (`{text}` {fault})")
        };
        let (group, grant) = text
            .rsplit_once('=')
            .ok_or_else(|| expected("has no `=`"))?;
        let group = group.trim();
        if group.starts_with(QUOTES) != group.ends_with(QUOTES) {
            return Err(expected("has a quote that is not closed"));
        }
        if group.contains('=') && !group.starts_with(QUOTES) {
            return Err(expected(
                "needs a comma between entries, or quotes around its group",
            ));
        }
        let group = group.trim_matches(QUOTES);
        let (team, role) = grant.split_once(':').unwrap_or((grant, "member"));
        let team = namespace_name(team).to_lowercase();
        if group.is_empty() || group.contains(QUOTES) {
            return Err(expected("names no group, or has a quote astray"));
        }
        if !slug::is_legal(&team) {
            return Err(expected("names no team"));
        }
        let role = role.trim().to_lowercase().parse();
        Ok(Self {
            group: group.into(),
            team,
            role: role.map_err(|_| expected("has no role that is member, reviewer or owner"))?,
        })
    }

    /// Case counts, as some providers let anyone make a group that differs only in that.
    pub fn applies_to(&self, groups: &[String]) -> bool {
        self.group == EVERYONE || groups.contains(&self.group)
    }
}
