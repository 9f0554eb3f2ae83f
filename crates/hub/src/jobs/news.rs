//! Lines for the webhook. Each commits with what it tells of, and goes when it has been taken.

use headwater_core::one_line;
use headwater_protocol::Result;
use headwater_store::{Connection, Tx, row, sql, text_column};
use serde::Deserialize;

use super::queue;

/// What a line is about. This is also the name of the page that has more.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize, strum::Display, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Topic {
    Blocks,
    Alerts,
}

text_column!(Topic);

#[derive(Deserialize)]
pub(super) struct News {
    id: i64,
    pub topic: Topic,
    pub line: String,
}

/// Keeps nothing if no webhook is set. What users wrote in a line must be [`inert`].
pub(crate) async fn add(tx: &mut Tx, topic: Topic, lines: &[String]) -> Result<()> {
    if lines.is_empty() {
        return Ok(());
    }
    let insert = "
        INSERT INTO news (topic, line)
        SELECT column1, column2 FROM (VALUES {rows}) new
        WHERE EXISTS (SELECT 1 FROM settings WHERE key = 'notify.webhook' AND value <> '')";
    let rows = lines.iter().map(|line| row![topic, line]);
    tx.execute(sql!(insert).rows(rows)).await?;
    queue::add_announcement(tx).await
}

/// Oldest first.
pub(super) async fn untold(db: &mut Connection) -> Result<Vec<News>> {
    Ok(db.all(sql!("SELECT * FROM news ORDER BY id")).await?)
}

pub(super) async fn mark_told(tx: &mut Tx, news: &[News]) -> Result<()> {
    let delete = sql!("DELETE FROM news WHERE id IN ({rows})");
    Ok(tx
        .execute(delete.list(news.iter().map(|one| one.id)))
        .await?)
}

/// As code, where chat servers make no links or mentions, and with Slack's three escapes.
pub(crate) fn inert(text: &str) -> String {
    let escaped = format!("{:.300}", one_line(text))
        .replace('`', "'")
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;");
    format!("`{escaped}`")
}
