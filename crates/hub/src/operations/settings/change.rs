//! Showing and changing settings.

use headwater_access::Caller;
use headwater_access::audit::Event;
use headwater_protocol::api::{SetSetting, Setting};
use headwater_protocol::{Error, ErrorKind, NextStep, Result};
use headwater_store::{Store, Topic, Tx, platform, sql};
use itertools::Itertools;
use strum::VariantArray;
use url::Url;

use super::keys::KEYS;
use super::sign_in;
use super::values::{Settings, Typed};
use crate::catalogue::search::vectors;
use crate::jobs::queue;
use crate::review::rescan;
use crate::schedule::lane::Work;
use crate::schedule::{backlog, task};

pub async fn list(store: &Store, caller: &Caller) -> Result<Vec<Setting>> {
    caller.require_admin()?;
    let typed = Typed::load(&mut store.db.read().await?).await?;
    let settings = KEYS.iter().map(|key| Setting {
        key: key.name.into(),
        value: shown(key.name, typed.text(key.name)),
        default: key.default.into(),
        about: key.about.into(),
        note: None,
    });
    Ok(settings.collect())
}

pub async fn get(store: &Store, caller: &Caller, name: &str) -> Result<Setting> {
    let mut settings = list(store, caller).await?.into_iter();
    let setting = settings.find(|setting| setting.key == name);
    setting.ok_or_else(|| no_such_setting(name))
}

pub async fn set(
    store: &Store,
    caller: &Caller,
    name: &str,
    request: &SetSetting,
) -> Result<Setting> {
    caller.require_admin()?;
    let value = request.value.trim();
    check(caller, name, value)?;

    let mut tx = platform::begin(&store.db).await?;
    let before = Settings::load(&mut tx).await?;
    let replaced = Typed::load(&mut tx).await?.text(name).to_owned();
    let upsert = "
        INSERT INTO settings (key, value) VALUES ($1, $2)
        ON CONFLICT (key) DO UPDATE SET value = $2";
    tx.execute(sql!(upsert, name, value)).await?;
    // A value that cannot be read fails here, and is rolled back.
    let after = Settings::load(&mut tx).await?;
    sign_in::check_a_way_in(&mut tx, caller, &before, &after).await?;
    follow_up(&mut tx, &before, &after).await?;
    let note = sign_in::follow_up(&mut tx, &before, &after, &replaced).await?;
    // Setting the same model again is the way to try it again at once.
    if name == "search.model" {
        vectors::start_over(&mut tx).await?;
    }

    Event::new("setting", format!("{name} = {}", shown(name, value)))
        .because(request.reason.as_deref())
        .record(&mut tx, caller.actor()?)
        .await?;
    tx.wake(Topic::Progress);
    tx.commit().await?;
    let setting = get(store, caller, name).await?;
    Ok(Setting { note, ..setting })
}

fn check(caller: &Caller, name: &str, value: &str) -> Result<()> {
    if KEYS.iter().all(|key| key.name != name) {
        return Err(no_such_setting(name));
    }
    if name == "scanner.command" && !caller.is_local() {
        return Err(ErrorKind::Forbidden
            .error("a command can be set only on the hub's own machine")
            .next_step(NextStep::UseHubMachine));
    }
    if value.ends_with('…') {
        return Err(ErrorKind::Invalid
            .error("this is the shortened value")
            .hint("Paste the whole URL"));
    }
    Ok(())
}

/// Makes a change count for what is waiting already.
async fn follow_up(tx: &mut Tx, before: &Settings, after: &Settings) -> Result<()> {
    let now = tx.now();
    if after.limits != before.limits {
        task::check_all_by(tx, &Work::REPOSITORIES, now).await?;
    }
    let is_hurried = |work: &Work| after.period_of(*work) < before.period_of(*work);
    let hurried = Work::VARIANTS
        .iter()
        .copied()
        .filter(is_hurried)
        .collect_vec();
    // They all go by the one period that was changed.
    if let Some(&first) = hurried.first() {
        task::check_all_by(tx, &hurried, now + after.period_of(first)).await?;
    }
    if after.scanner != before.scanner {
        rescan::queue_outdated(tx, after).await?;
    }
    if after.webhook != before.webhook {
        queue::add_announcement(tx).await?;
    }
    backlog::reopen_if_raised(tx, before, after).await
}

/// A webhook's path is its password.
fn shown(name: &str, value: &str) -> String {
    match Url::parse(value) {
        Ok(url) if name == "notify.webhook" => format!("{}/…", url.origin().ascii_serialization()),
        _ => value.into(),
    }
}

fn no_such_setting(name: &str) -> Error {
    let names = KEYS.iter().map(|key| key.name).join(", ");
    let hint = match name {
        "oidc.client_secret" => {
            "It is not stored. Give it to `serve` in HEADWATER_OIDC_CLIENT_SECRET".into()
        }
        _ => format!("The settings are {names}"),
    };
    ErrorKind::Invalid
        .error(format!("there is no setting `{name}`"))
        .hint(hint)
}
