//! A Slack workspace export.

mod archive;
mod message;

use std::collections::HashMap;
use std::path::Path;

use archive::{Archive, CHANNEL_LISTS};
use headwater_core::{Failure, Result};
use itertools::Itertools;
use message::{Channel, Conversation, Message, Profile};
use rayon::prelude::*;
use serde::Deserialize;

use crate::export::Proof;
use crate::{Export, Window};

#[derive(Deserialize)]
struct User {
    id: String,
    team_id: Option<String>,
    name: Option<String>,
    #[serde(default)]
    profile: Profile,
}

/// With no `channel`, reads them all.
pub fn read(
    input: &Path,
    channel: Option<&str>,
    source_key: Option<String>,
    window: &Window,
) -> Result<Export> {
    let archive = Archive::open(input)?;
    let users: Vec<User> = archive.list("users.json")?;
    let all: Vec<Channel> = CHANNEL_LISTS
        .iter()
        .map(|name| archive.list(name))
        .flatten_ok()
        .try_collect()?;
    let channels = match channel {
        Some(wanted) => vec![find(&all, wanted)?],
        None => all.iter().collect(),
    };
    let names = names_by_id(&users, &all);

    let mut teams = users
        .iter()
        .filter_map(|user| user.team_id.clone())
        .counts();
    let users_name_the_team = !teams.is_empty();
    let mut rows = Vec::new();
    let mut message_count = 0;
    for channel in &channels {
        // A reply is filed under its own day, so every day is read to find the start of its thread.
        let mut days: Vec<Vec<Message>> = archive
            .days_of(channel.folder())
            .into_par_iter()
            .map(|day| archive.list(day))
            .collect::<Result<_>>()?;
        let conversation = Conversation::new(channel, &mut days, &names);
        message_count += conversation.messages().count();
        if !users_name_the_team {
            for team in conversation
                .messages()
                .filter_map(|message| message.team.clone())
            {
                *teams.entry(team).or_default() += 1;
            }
        }
        rows.extend(conversation.rows(window)?);
    }

    let unread = unread_files(&archive, &all, &channels).join(", ");
    let unread_note = format!(
        "these match no channel in the export's lists, or no day, and were not read: {unread}"
    );
    if message_count == 0 && !unread.is_empty() {
        return Err(Failure::new(format!("{}: {unread_note}", input.display()))
            .hint("Give the export as Slack made it, with CHANNEL/YYYY-MM-DD.json for each day"));
    }

    // Guests from other workspaces have teams of their own.
    let team = teams.iter().max_by_key(|&(team, count)| (count, team));
    let own_key = team.map(|(team, _)| match channel {
        Some(_) => format!("slack:{team}/{}", channels[0].id),
        None => format!("slack:{team}"),
    });
    let key = source_key.or(own_key).ok_or_else(|| {
        Failure::usage(format!("{} names no team", input.display()))
            .hint("Give --source-key, such as `slack:T0123`, and keep to it")
    })?;
    let written_at = archive.written_at.unwrap_or(window.now).min(window.now);
    let captured_at = window.captured_at.unwrap_or(written_at);

    let mut export = Export::new("slack", key, window, captured_at, rows)?;
    export.warn_if_all_are_outside(message_count);
    if unread.is_empty() {
        export.proof = Proof::unknown("a Slack export does not say which dates it covers");
    } else {
        export.proof = Proof::partial("some files of the export match no channel or day");
        export.warnings.push(unread_note);
    }
    Ok(export)
}

/// What each user and channel is called.
fn names_by_id<'a>(users: &'a [User], channels: &'a [Channel]) -> HashMap<&'a str, &'a str> {
    let users = users.iter().filter_map(|user| {
        let name = user.profile.name().or(user.name.as_deref())?;
        Some((&user.id[..], name))
    });
    let channels = channels
        .iter()
        .filter_map(|channel| Some((&channel.id[..], channel.name.as_deref()?)));
    users.chain(channels).collect()
}

/// The folders that belong to no channel, and the misnamed files of the chosen channels.
fn unread_files<'a>(archive: &'a Archive, all: &[Channel], chosen: &[&Channel]) -> Vec<&'a str> {
    let strays = archive
        .folders()
        .filter(|folder| all.iter().all(|channel| channel.folder() != *folder));
    let misnamed = chosen
        .iter()
        .flat_map(|channel| archive.misnamed_days_of(channel.folder()));
    strays.chain(misnamed).collect()
}

fn find<'a>(all: &'a [Channel], wanted: &str) -> Result<&'a Channel> {
    let name = wanted.trim_start_matches('#');
    all.iter()
        .find(|channel| channel.id == wanted || channel.name.as_deref() == Some(name))
        .ok_or_else(|| {
            let names = all.iter().map(Channel::folder).take(30).join(", ");
            Failure::new(format!("the export has no channel `{wanted}`"))
                .hint(format!("Its channels include {names}"))
        })
}
