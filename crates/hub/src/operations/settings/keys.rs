//! The name, the default and the meaning of each setting.

pub(super) struct Key {
    pub name: &'static str,
    pub default: &'static str,
    pub about: &'static str,
}

pub(super) const KEYS: &[Key] = &[
    Key {
        name: "backlog.namespace.high",
        default: "5000",
        about: "Unresolved items at which a namespace stops taking packages",
    },
    Key {
        name: "backlog.namespace.low",
        default: "4000",
        about: "Where it starts again",
    },
    Key {
        name: "backlog.platform.high",
        default: "20000",
        about: "Unresolved items at which every namespace stops",
    },
    Key {
        name: "backlog.platform.low",
        default: "15000",
        about: "Where they start again",
    },
    Key {
        name: "discovery.budget",
        default: "100",
        about: "New leads in one lease of a rule",
    },
    Key {
        name: "discovery.pending_limit",
        default: "1000",
        about: "Unread leads in one namespace",
    },
    Key {
        name: "lease.duration",
        default: "5m",
        about: "How long a silent worker keeps a source",
    },
    Key {
        name: "limits.file_size",
        default: "10 MiB",
        about: "The largest file in a package",
    },
    Key {
        name: "limits.files",
        default: "100",
        about: "The most files in a package",
    },
    Key {
        name: "limits.package_size",
        default: "100 MiB",
        about: "The largest package, unpacked",
    },
    Key {
        name: "limits.plugin_files",
        default: "2000",
        about: "The most files in a plugin, in place of `limits.files`",
    },
    Key {
        name: "limits.plugin_size",
        default: "200 MiB",
        about: "The largest plugin, in place of `limits.package_size`",
    },
    Key {
        name: "notify.webhook",
        default: "",
        about: "A Slack-compatible URL that hears of review work and trouble",
    },
    Key {
        name: "oidc.client_id",
        default: "",
        about: "The hub's id at the identity provider",
    },
    Key {
        name: "oidc.groups",
        default: "",
        about: "The roles that the provider's groups give, as `GROUP=TEAM:ROLE, *=TEAM`",
    },
    Key {
        name: "oidc.groups_claim",
        default: "groups",
        about: "The claim that holds a person's groups",
    },
    Key {
        name: "oidc.issuer",
        default: "",
        about: "The identity provider's URL, for single sign-on",
    },
    Key {
        name: "oidc.scopes",
        default: "",
        about: "The scopes to ask for, in place of those that the hub would choose",
    },
    Key {
        name: "oidc.trust",
        default: "24h",
        about: "How long someone keeps access after the provider last vouched for them",
    },
    Key {
        name: "period.full_search",
        default: "7d",
        about: "How often a search asks for everything",
    },
    Key {
        name: "period.lead",
        default: "7d",
        about: "How often a lead with no skills is looked at",
    },
    Key {
        name: "period.owner",
        default: "24h",
        about: "How often an owner's repositories are listed",
    },
    Key {
        name: "period.registered",
        default: "24h",
        about: "How often each source is checked",
    },
    Key {
        name: "period.repo",
        default: "24h",
        about: "How often a featured repository is looked up",
    },
    Key {
        name: "period.search",
        default: "72h",
        about: "How often a search asks for what is new",
    },
    Key {
        name: "retention.installs",
        default: "180d",
        about: "How long it is kept who fetched a version",
    },
    Key {
        name: "retention.runs",
        default: "90d",
        about: "How long a finished run is kept",
    },
    Key {
        name: "scanner.command",
        default: "",
        about: "A shell command that scans the folder \"$1\" and prints SARIF",
    },
    Key {
        name: "search.model",
        default: "",
        about: "An embedding model that adds meaning to search: its name on Hugging Face, or a folder",
    },
    Key {
        name: "sign_in.passwords",
        default: "on",
        about: "Whether people may sign in with a password",
    },
    Key {
        name: "sources.hosts",
        default: "",
        about: "Git hosts besides GitHub that remote callers may add",
    },
    Key {
        name: "staging.alarm",
        default: "10 GiB",
        about: "How much unverified uploads may take before the hub warns",
    },
];
