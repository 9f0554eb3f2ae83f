"""Writes seeded exports for the readers' benchmark: `exports.py FOLDER COUNT`.

Everything is dated in the first quarter of 2025. The Discord channel is `general`.
"""

import json
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone
from email.charset import QP, Charset
from email.header import Header
from email.message import Message
from email.mime.application import MIMEApplication
from email.mime.multipart import MIMEMultipart
from email.utils import format_datetime, formataddr
from html import escape
from itertools import groupby
from pathlib import Path
from random import Random
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

START = datetime(2025, 1, 1, tzinfo=UTC)
END = datetime(2025, 4, 1, tzinfo=UTC)
LOCAL = timezone(timedelta(hours=-7))
GUILD, CHANNEL = "900000000000000001", "900000000000000002"
SLACK_CHANNELS = ["general", "releases", "support", "random"]
PROSE = (
    "the a to of and is in it we that for on with this can you not after before should build release "
    "test deploy review branch merge cache index query schema backup config error timeout retry queue "
    "worker docs ticket today tomorrow looks good fixed broken again slow thanks please maybe because"
)
COMMON = PROSE.split()
# Rare words that need escaping or more than one byte.
WORDS = COMMON * 8 + ["café", "naïve", "日本語", "🎉", '"done"', "R&D", "a<b", "`src\\main`"]
NAMES = [f"{'Zoë' if number % 10 == 0 else 'Member'} {number:02}" for number in range(50)]


@dataclass
class Post:
    number: int
    time: datetime
    author: int
    text: str
    mention: int | None
    parent: int | None
    edited: datetime | None
    has_file: bool
    has_card: bool
    deleted: bool


def sentence(random: Random, least: int, most: int) -> str:
    return " ".join(random.choices(WORDS, k=random.randint(least, most)))


def paragraphs(random: Random) -> list[str]:
    return [sentence(random, 20, 80) + "." for _ in range(random.randint(2, 8))]


def conversation(random: Random, count: int) -> Iterator[Post]:
    for number in range(count):
        # Each post has a slot of its own, as Slack knows a message by its time.
        time = START + (END - START) * ((number + random.random() * 0.9) / count)
        time = time.replace(microsecond=time.microsecond // 1000 * 1000)
        lines = [sentence(random, 2, 30) for _ in range(3 if random.random() < 0.08 else 1)]
        if random.random() < 0.05:
            lines[-1] += f" https://example.com/docs/{number}?page=2&utm_source=chat"
        is_reply = number > 0 and random.random() < 0.15
        yield Post(
            number=number,
            time=time,
            author=random.randrange(len(NAMES)),
            text="\n".join(lines),
            mention=random.randrange(len(NAMES)) if random.random() < 0.1 else None,
            parent=random.randrange(max(0, number - 20), number) if is_reply else None,
            edited=time + timedelta(seconds=random.randint(5, 600)) if random.random() < 0.05 else None,
            has_file=random.random() < 0.04,
            has_card=random.random() < 0.03,
            deleted=random.random() < 0.01,
        )


def message_id(number: int) -> str:
    return str(1_320_000_000_000_000_000 + number * 4099)


def user_id(number: int) -> str:
    return str(800_000_000_000_000_000 + number)


def file_id(post: Post) -> str:
    return str(1_330_000_000_000_000_000 + post.number)


def is_bot(number: int) -> bool:
    return number == len(NAMES) - 1


SCHEMA = """
PRAGMA user_version = 3;
CREATE TABLE channels (id TEXT PRIMARY KEY, guild_id TEXT, kind TEXT, name TEXT, thread_parent_id TEXT);
CREATE TABLE members (guild_id TEXT, user_id TEXT, username TEXT, global_name TEXT, display_name TEXT,
    nick TEXT, bot INTEGER, PRIMARY KEY (guild_id, user_id));
CREATE TABLE messages (id TEXT PRIMARY KEY, guild_id TEXT, channel_id TEXT, author_id TEXT,
    message_type INTEGER, created_at TEXT, edited_at TEXT, deleted_at TEXT, content TEXT,
    normalized_content TEXT, reply_to_message_id TEXT, pinned INTEGER, has_attachments INTEGER,
    raw_json TEXT, updated_at TEXT);
CREATE INDEX messages_by_time ON messages (channel_id, created_at, id);
CREATE TABLE message_attachments (attachment_id TEXT PRIMARY KEY, message_id TEXT, filename TEXT,
    content_sha256 TEXT, fetch_status TEXT);
CREATE INDEX attachments_by_message ON message_attachments (message_id);
CREATE TABLE sync_state (scope TEXT PRIMARY KEY, cursor TEXT);
"""


def write_discrawl(path: Path, posts: list[Post], random: Random) -> None:
    def stored(time: datetime) -> str:
        return f"{time:%Y-%m-%dT%H:%M:%S.%f}000Z"

    def message(post: Post) -> tuple[object, ...]:
        text = post.text if post.mention is None else f"<@{user_id(post.mention)}> {post.text}"
        raw = {"id": message_id(post.number), "content": text, "author": {"id": user_id(post.author)}}
        return (
            message_id(post.number),
            GUILD,
            CHANNEL,
            user_id(post.author),
            0 if post.parent is None else 19,
            stored(post.time),
            stored(post.edited) if post.edited else None,
            stored(post.time + timedelta(hours=1)) if post.deleted else None,
            text,
            " ".join(text.split()),
            None if post.parent is None else message_id(post.parent),
            post.number % 997 == 0,
            post.has_file,
            json.dumps(raw),
            stored(post.edited or post.time),
        )

    members = (
        (GUILD, user_id(number), f"user{number}", name, name if number % 3 else "", None, is_bot(number))
        for number, name in enumerate(NAMES)
    )
    files = (
        (file_id(post), message_id(post.number), "screenshot.png", random.randbytes(32).hex(), "fetched")
        for post in posts
        if post.has_file
    )
    state = [("sync:last_success", stored(END)), (f"channel:{CHANNEL}:history_complete", "1")]
    path.unlink(missing_ok=True)
    with closing(sqlite3.connect(path)) as db, db:
        db.executescript(SCHEMA)
        db.execute("INSERT INTO channels VALUES (?, ?, 'text', 'general', NULL)", (CHANNEL, GUILD))
        db.executemany("INSERT INTO members VALUES (?, ?, ?, ?, ?, ?, ?)", members)
        db.executemany(f"INSERT INTO messages VALUES ({', '.join('?' * 15)})", map(message, posts))
        db.executemany("INSERT INTO message_attachments VALUES (?, ?, ?, ?, ?)", files)
        db.executemany("INSERT INTO sync_state VALUES (?, ?)", state)


def discord_person(number: int) -> dict[str, object]:
    return {
        "id": user_id(number),
        "name": f"user{number}",
        "discriminator": "0000",
        "nickname": NAMES[number],
        "color": None,
        "isBot": is_bot(number),
        "roles": [],
        "avatarUrl": f"https://cdn.example.com/avatars/{user_id(number)}.png?size=512",
    }


def discord_message(post: Post) -> dict[str, object]:
    def local(time: datetime) -> str:
        return time.astimezone(LOCAL).isoformat(timespec="milliseconds")

    url = f"https://cdn.example.com/files/{file_id(post)}/screenshot.png?expires=1750000000&sig=5f3a9c"
    file = {"id": file_id(post), "url": url, "fileName": "screenshot.png", "fileSizeBytes": 48213}
    card = {
        "title": f"Build {post.number}",
        "url": f"https://example.com/builds/{post.number}?utm_medium=embed",
        "timestamp": None,
        "description": "All checks passed",
        "fields": [{"name": "Branch", "value": "main", "isInline": True}],
    }
    message: dict[str, object] = {
        "id": message_id(post.number),
        "type": "Default" if post.parent is None else "Reply",
        "timestamp": local(post.time),
        "timestampEdited": local(post.edited) if post.edited else None,
        "callEndedTimestamp": None,
        "isPinned": False,
        "content": post.text if post.mention is None else f"@{NAMES[post.mention]} {post.text}",
        "author": discord_person(post.author),
        "attachments": [file] if post.has_file else [],
        "embeds": [card] if post.has_card else [],
        "stickers": [],
        "reactions": [{"emoji": {"id": "", "name": "👍"}, "count": 2}] if post.number % 9 == 0 else [],
        "mentions": [] if post.mention is None else [discord_person(post.mention)],
    }
    if post.parent is not None:
        message["reference"] = {"messageId": message_id(post.parent), "channelId": CHANNEL, "guildId": GUILD}
    return message


def write_discord(path: Path, posts: list[Post]) -> None:
    export = {
        "guild": {"id": GUILD, "name": "Example"},
        "channel": {"id": CHANNEL, "type": "GuildTextChat", "name": "general", "topic": None},
        "dateRange": {"after": START.isoformat(), "before": END.isoformat()},
        "exportedAt": END.isoformat(),
        "messages": [discord_message(post) for post in posts],
        "messageCount": len(posts),
    }
    with path.open("w", encoding="utf-8") as file:
        json.dump(export, file, ensure_ascii=False, indent=2)


def slack_message(post: Post, root: Post) -> dict[str, object]:
    text = escape(post.text, quote=False)
    section = {"type": "rich_text_section", "elements": [{"type": "text", "text": post.text}]}
    message: dict[str, object] = {
        "type": "message",
        "user": f"U{post.author:08}",
        "ts": f"{post.time.timestamp():.6f}",
        "text": text if post.mention is None else f"<@U{post.mention:08}> {text}",
        "team": "T00000001",
        "user_profile": {"real_name": NAMES[post.author], "name": f"user{post.author}"},
        "blocks": [{"type": "rich_text", "block_id": f"b{post.number:x}", "elements": [section]}],
    }
    if root is not post:
        message["thread_ts"] = f"{root.time.timestamp():.6f}"
    if is_bot(post.author):
        message["bot_id"] = "B00000001"
    if post.edited:
        message["edited"] = {"user": message["user"], "ts": f"{post.edited.timestamp():.0f}.000000"}
    if post.has_file:
        message["files"] = [{"id": f"F{post.number:08}", "name": "screenshot.png", "size": 48213}]
    if post.has_card:
        message["attachments"] = [{"id": 1, "title": f"Build {post.number}", "text": "All checks passed"}]
    return message


def write_slack(path: Path, posts: list[Post]) -> None:
    roots: list[Post] = []
    for post in posts:
        roots.append(post if post.parent is None else roots[post.parent])

    def file_of(post: Post) -> str:
        return f"{SLACK_CHANNELS[roots[post.number].number % len(SLACK_CHANNELS)]}/{post.time.date()}.json"

    users = [
        {"id": f"U{n:08}", "team_id": "T00000001", "name": f"user{n}", "profile": {"real_name": name}}
        for n, name in enumerate(NAMES)
    ]
    with ZipFile(path, "w") as archive:

        def add(name: str, items: list[Any]) -> None:
            archive.writestr(ZipInfo(name, END.timetuple()[:6]), json.dumps(items, indent=4), ZIP_DEFLATED)

        add("users.json", users)
        add("channels.json", [{"id": f"C{n:08}", "name": name} for n, name in enumerate(SLACK_CHANNELS)])
        for name, day in groupby(sorted(posts, key=file_of), file_of):
            add(name, [slack_message(post, roots[post.number]) for post in day])


def text_part(text: str, subtype: str) -> Message:
    charset = Charset("us-ascii" if text.isascii() else "utf-8")
    if not text.isascii():
        charset.body_encoding = QP
    part = Message()
    part["Content-Type"] = f"text/{subtype}"
    part.set_payload(text + "\n", charset)
    return part


def write_mail(path: Path, posts: Iterator[Post], random: Random) -> None:
    def address(number: int) -> str:
        return formataddr((NAMES[number], f"user{number}@example.com"))

    with path.open("wb") as file:
        for post in posts:
            body = paragraphs(random)
            mail = text_part("\n\n".join(body), "plain")
            if random.random() < 0.3:
                html = text_part("\n".join(f"<p>{escape(text)}</p>" for text in body), "html")
                mail = MIMEMultipart("alternative", f"=_alternative_{post.number}", [mail, html])
            if post.has_file:
                attachment = MIMEApplication(random.randbytes(random.randint(2_000, 30_000)))
                attachment.add_header("Content-Disposition", "attachment", filename="report.bin")
                mail = MIMEMultipart("mixed", f"=_mixed_{post.number}", [mail, attachment])
            date = format_datetime(post.time.astimezone(LOCAL))
            subject = ("" if post.parent is None else "Re: ") + sentence(random, 3, 7)
            mail["Received"] = f"from mail.example.com by mx.example.com;\n\t{date}"
            mail["From"] = address(post.author)
            mail["To"] = ",\n ".join(map(address, random.sample(range(len(NAMES)), random.randint(1, 3))))
            if post.mention is not None:
                mail["Cc"] = address(post.mention)
            mail["Date"] = date
            mail["Subject"] = subject if subject.isascii() else Header(subject, "utf-8").encode()
            mail["Message-ID"] = f"<{message_id(post.number)}@example.com>"
            if post.parent is not None:
                mail["In-Reply-To"] = f"<{message_id(post.parent)}@example.com>"
            file.write(f"From user{post.author}@example.com {post.time.ctime()}\n".encode())
            file.write(mail.as_bytes() + b"\n")


def write_feed(path: Path, posts: Iterator[Post], random: Random) -> None:
    items = []
    for post in posts:
        html = "".join(f"<p>{escape(text)}</p>" for text in paragraphs(random))
        audio = f'<enclosure url="https://example.com/{post.number}.mp3" length="48213" type="audio/mpeg"/>'
        items.append(
            f"""<item>
  <title>{escape(sentence(random, 3, 9))}</title>
  <link>https://example.com/posts/{post.number}?utm_source=rss</link>
  <guid isPermaLink="false">post-{post.number}</guid>
  <pubDate>{format_datetime(post.time)}</pubDate>
  <dc:creator>{NAMES[post.author]}</dc:creator>
  <description>{escape(sentence(random, 15, 40))}</description>
  <content:encoded><![CDATA[{html}]]></content:encoded>{audio if post.has_file else ""}
</item>
"""
        )
    head = """<?xml version="1.0" encoding="UTF-8"?>
<rss version="2.0" xmlns:content="http://purl.org/rss/1.0/modules/content/"
  xmlns:dc="http://purl.org/dc/elements/1.1/">
<channel>
<title>Example</title><link>https://example.com/</link><description>Example posts</description>
"""
    path.write_bytes((head + "".join(reversed(items)) + "</channel>\n</rss>\n").encode())


def main(folder: Path, count: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    random = Random(1)
    posts = list(conversation(random, count))
    write_discrawl(folder / "discrawl.db", posts, random)
    write_discord(folder / "discord.json", posts)
    write_slack(folder / "slack.zip", posts)
    write_mail(folder / "mail.mbox", conversation(random, count // 10), random)
    write_feed(folder / "feed.xml", conversation(random, count // 20), random)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
