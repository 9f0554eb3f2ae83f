"""The readers' baseline: `readers.py KIND INPUT OUTPUT` writes the same bytes as Headwater.

It handles only what `exports.py` writes, checks nothing, keeps every date and writes no evidence.
"""

import json
import mailbox
import re
import sqlite3
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing
from datetime import UTC, datetime
from email.header import decode_header, make_header
from email.message import Message
from email.utils import getaddresses, parseaddr, parsedate_to_datetime
from hashlib import sha256
from itertools import groupby
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from zipfile import ZipFile

Object = dict[str, Any]

# Made once: `json.dumps` with options makes an encoder for each call.
compact = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
# This is RFC 8785 while keys are ASCII and no number has a fraction.
canonical = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), sort_keys=True).encode

URL_WITH_QUERY = re.compile(r"""(https?://[^\s)>"'<#?]+)\?([^\s)>"'<#]*)""")
SIGNATURES = ("sig=", "expires=", "utm_")
SLACK_MENTION = re.compile(r"<@(\w+)>")


def instant(time: datetime) -> str:
    return time.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def unsigned(text: str) -> str:
    def strip(url: re.Match[str]) -> str:
        query = "&".join(pair for pair in url[2].split("&") if not pair.startswith(SIGNATURES))
        return f"{url[1]}?{query}" if query else url[1]

    return URL_WITH_QUERY.sub(strip, text) if "?" in text else text


def steady(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: steady(member) for key, member in value.items()}
    if isinstance(value, list):
        return [steady(member) for member in value]
    return unsigned(value) if isinstance(value, str) else value


def excerpt(text: str) -> str:
    return text if len(text) <= 60 else text[:60].rstrip() + "…"


def row(key: str, time: str, content: Object, labels: Object) -> Object:
    """Labels are not hashed, so that a new display name is no edit."""
    digest = sha256(canonical(content).encode()).hexdigest()
    return {"id": key, "occurred_at": time, "sha256": digest, "payload": content | labels}


def discrawl(path: Path) -> Iterator[Object]:
    query = """
        SELECT m.id, m.guild_id, m.channel_id, m.author_id,
            COALESCE(NULLIF(u.display_name, ''), NULLIF(u.global_name, ''), NULLIF(u.nick, ''),
                     NULLIF(u.username, ''), m.author_id) AS author_name,
            u.username AS author_username, u.global_name AS author_global_name,
            u.display_name AS author_display_name, u.nick AS author_nick, u.bot AS author_bot,
            m.message_type, m.created_at, m.edited_at, m.deleted_at, m.content, m.normalized_content,
            m.reply_to_message_id, m.pinned, m.has_attachments,
            (SELECT group_concat(attachment_id || ':' || content_sha256 || ':' || fetch_status, '|')
             FROM message_attachments WHERE message_id = m.id) AS attachments
        FROM messages m LEFT JOIN members u ON u.guild_id = m.guild_id AND u.user_id = m.author_id
        WHERE m.channel_id = (SELECT id FROM channels WHERE name = 'general')
        ORDER BY m.created_at, m.id"""
    with closing(sqlite3.connect(path)) as db:
        found = db.execute(query)
        columns = [column[0] for column in found.description]
        for values in found:
            payload = dict(zip(columns, values, strict=True))
            yield {"id": payload.pop("id"), "occurred_at": payload["created_at"], "payload": payload}


def discord(path: Path) -> Iterator[Object]:
    export = json.loads(path.read_bytes())
    channel = export["channel"]
    for message in export["messages"]:
        author, edited, files = message["author"], message["timestampEdited"], message["attachments"]
        text = unsigned(message["content"])
        mentions = {person["id"]: person["nickname"] for person in message["mentions"]}
        for user, name in mentions.items():
            text = text.replace(f"@{name}", f"<@{user}>")
        content = {
            "channel_id": channel["id"],
            "author_id": author["id"],
            "message_type": message["type"],
            "content": text,
            "edited_at": edited and instant(datetime.fromisoformat(edited)),
            "reply_to_message_id": message.get("reference", {}).get("messageId"),
        }
        labels = {
            "channel_name": channel["name"],
            "author_name": author["nickname"],
            "author_bot": author["isBot"],
        }
        if mentions:
            labels["mention_names"] = mentions
        if files:
            content["attachments"] = [{"id": file["id"], "name": file["fileName"]} for file in files]
            labels["attachment_urls"] = [unsigned(file["url"]) for file in files]
        if message["embeds"]:
            content["embeds"] = steady(message["embeds"])
        yield row(message["id"], instant(datetime.fromisoformat(message["timestamp"])), content, labels)


def slack_time(ts: str) -> str:
    return instant(datetime.fromtimestamp(float(ts), UTC))


def slack_text(message: Object) -> str:
    text: str = message["text"]
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def slack_row(message: Object, channel: Object, by_ts: dict[str, Object], names: dict[str, str]) -> Object:
    thread = message.get("thread_ts")
    parent = thread and f"{channel['id']}/{thread}"
    content = {
        "channel_id": channel["id"],
        "author_id": message["user"],
        "message_type": message.get("subtype"),
        "content": slack_text(message),
        "edited_at": slack_time(message["edited"]["ts"]) if "edited" in message else None,
        "reply_to_message_id": parent,
    }
    labels = {
        "channel_name": channel["name"],
        "author_name": names[message["user"]],
        "author_bot": "bot_id" in message,
    }
    if thread:
        content["thread_id"] = parent
        labels["thread_name"] = excerpt(slack_text(by_ts[thread]))
    if files := message.get("files"):
        content["attachments"] = [{"id": file["id"], "name": file["name"]} for file in files]
    if cards := message.get("attachments"):
        content["embeds"] = [{key: unsigned(card[key]) for key in ("title", "text")} for card in cards]
    if mentioned := SLACK_MENTION.findall(message["text"]):
        labels["mention_names"] = {user: names[user] for user in sorted(mentioned)}
    return row(f"{channel['id']}/{message['ts']}", slack_time(message["ts"]), content, labels)


def slack(path: Path) -> Iterator[Object]:
    with ZipFile(path) as archive:
        names = {user["id"]: user["profile"]["real_name"] for user in json.loads(archive.read("users.json"))}
        for channel in json.loads(archive.read("channels.json")):
            days = (name for name in archive.namelist() if name.startswith(channel["name"] + "/"))
            by_ts = {message["ts"]: message for day in days for message in json.loads(archive.read(day))}
            for message in by_ts.values():
                yield slack_row(message, channel, by_ts, names)


def decoded(header: str) -> str:
    return str(make_header(decode_header(header))) if "=?" in header else header


def body_of(part: Message) -> bytes:
    body = part.get_payload(decode=True)
    assert isinstance(body, bytes)
    return body


def mail(path: Path) -> Iterator[Object]:
    # `mailbox` parses with the compat32 policy, which is faster than `email.policy.default`.
    with closing(mailbox.mbox(path, create=False)) as mails:
        for message in mails:
            texts, files = [], []
            for part in message.walk():
                if name := part.get_filename():
                    files.append({"name": name, "sha256": sha256(body_of(part)).hexdigest()})
                elif part.get_content_type() == "text/plain":
                    texts.append(body_of(part).decode(part.get_content_charset("ascii")).rstrip())
            name, sender = parseaddr(message["From"])
            date = instant(parsedate_to_datetime(message["Date"]))
            content = {
                "author_id": sender.lower(),
                "to": [address.lower() for _, address in getaddresses(message.get_all("To", []))],
                "cc": [address.lower() for _, address in getaddresses(message.get_all("Cc", []))],
                "date": date,
                "subject": decoded(message["Subject"]),
                "reply_to_message_id": message.get("In-Reply-To", "").strip("<>") or None,
                "content": "\n\n".join(texts),
                "attachments": files,
            }
            yield row(message["Message-ID"].strip("<>"), date, content, {"author_name": decoded(name)})


def feed(path: Path) -> Iterator[Object]:
    for item in ElementTree.parse(path).iter("item"):
        link = unsigned(item.findtext("link", ""))
        enclosures = [enclosure.attrib["url"] for enclosure in item.findall("enclosure")]
        date = instant(parsedate_to_datetime(item.findtext("pubDate", "")))
        content = {
            "link": link,
            "title": item.findtext("title"),
            "summary": unsigned(item.findtext("description", "")),
            "content": unsigned(item.findtext("{http://purl.org/rss/1.0/modules/content/}encoded", "")),
            "author_id": None,
            "enclosures": [unsigned(url) for url in enclosures],
        }
        labels = {
            "guid": item.findtext("guid"),
            "author_name": item.findtext("{http://purl.org/dc/elements/1.1/}creator"),
            "updated_at": date,
            "enclosure_urls": enclosures,
        }
        yield row(link, date, content, labels)


def author_of(message: Object) -> str:
    return f"{message['author_name']}{' (bot)' if message['author_bot'] else ''}"


def text_of(message: Object) -> str:
    if message["deleted_at"]:
        return "[deleted]"
    return f"{message['content']}{' [attachment]' if message['attachments'] else ''}".strip() or "[no text]"


def transcript(path: Path, folder: Path) -> None:
    with path.open(encoding="utf-8") as file:
        rows = in_order(map(json.loads, file))
    by_id = {item["id"]: item["payload"] for item in rows}
    folder.mkdir(parents=True, exist_ok=True)
    for day, items in groupby(rows, lambda item: item["occurred_at"][:10]):
        lines = [f"# Chat, {day} (UTC)", ""]
        for item in items:
            message = item["payload"]
            line = f"{item['occurred_at'][11:16]} [{item['id']}] {author_of(message)}"
            if parent := message["reply_to_message_id"]:
                quoted = by_id[parent]
                line += f' (reply to [{parent}] {author_of(quoted)}: "{excerpt(text_of(quoted))}")'
            if message["edited_at"]:
                line += " (edited)"
            lines.append(f"{line}: {text_of(message)}".replace("\n", " ⏎ "))
        (folder / f"{day}.txt").write_text("\n".join(lines) + "\n", encoding="utf-8", newline="\n")


def in_order(rows: Iterable[Object]) -> list[Object]:
    return sorted(rows, key=lambda item: (item["occurred_at"], item["id"]))


def main(kind: str, source: Path, output: Path) -> None:
    if kind == "transcript":
        transcript(source, output)
        return
    rows = {"discrawl": discrawl, "discord": discord, "slack": slack, "mail": mail, "feed": feed}[kind](
        source
    )
    with output.open("w", encoding="utf-8", newline="\n") as file:
        # SQLite has sorted Discrawl's rows, so they need not be held.
        file.writelines(compact(item) + "\n" for item in (rows if kind == "discrawl" else in_order(rows)))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
