//! Managed settings, to give a collection to everyone.

use axum::response::Response;
use headwater_access::teams::{self, PUBLIC_NAMESPACE};
use headwater_hub::catalogue::{collections, rollout};
use headwater_protocol::Result;
use headwater_protocol::api::{Collection, ManagedAgent, RolloutFilter, Team};
use maud::{Markup, html};
use strum::VariantArray;

use super::forms::{Choice, select};
use super::parts::{copyable, prose};
use crate::http::{ANYONE, Call, Routes};

pub(super) fn routes(routes: &mut Routes) {
    routes.page("/rollout", ANYONE, "An agent's managed settings", show);
}

async fn show(call: Call, filter: RolloutFilter) -> Result<Response> {
    let rollout = rollout::settings(&call.store, &call.who, &call.base_url(), &filter).await?;
    let collections = collections::list(&call.store, &call.who).await?;
    let teams = teams::list(&call.store, &call.who).await?;
    let content = html! {
        h1 { "Roll out to everyone" }
        p.lead {
            "Put these settings on each machine with your device management. "
            "They register the hub, and install a collection that then follows its changes."
        }
        (form(&filter, &collections, &teams))
        @for file in &rollout.files {
            h2 { code { (file.path) } }
            (copyable(&file.path, &file.text))
        }
        .halves {
            (list("Before you start", &rollout.notes))
            (list(&format!("What {} does not enforce", filter.agent.title()), &rollout.limits))
        }
    };
    call.page("Roll out", content).await
}

fn form(filter: &RolloutFilter, collections: &[Collection], teams: &[Team]) -> Markup {
    let agents = ManagedAgent::VARIANTS
        .iter()
        .map(|agent| Choice::new(agent, agent.title()));
    let collections = collections.iter().map(|one| Choice::plain(one.name()));
    let collections = [Choice::none("No collection")]
        .into_iter()
        .chain(collections);
    let chosen = filter.collection.first().map(String::as_str);
    let is_chosen = |team: &Team| match filter.namespace.is_empty() {
        true => team.name == PUBLIC_NAMESPACE,
        false => filter.namespace.contains(&team.name),
    };
    html! {
        form.bar.panel {
            (select("agent", "Agent", Some(&filter.agent.to_string()), agents))
            (select("collection", "Collection", chosen, collections))
            @for team in teams {
                label.tick {
                    input type="checkbox" name="namespace" value=(team.name) checked[is_chosen(team)];
                    " Offer @" (team.name)
                }
            }
            label.tick {
                input type="checkbox" name="strict" value="true" checked[filter.strict];
                " Allow no other source"
            }
            button.primary { "Show the settings" }
        }
    }
}

fn list(heading: &str, sentences: &[String]) -> Markup {
    html! {
        section {
            h2 { (heading) }
            ul {
                @for sentence in sentences {
                    li { (prose(sentence)) }
                }
            }
        }
    }
}
