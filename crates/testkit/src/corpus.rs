//! Seeded inputs, shaped like real ones.

use std::io::Write;
use std::sync::LazyLock;

use fastrand::Rng;

use crate::Repo;

/// Commits `packages` skills, and `other_bytes` of files that belong to none of them.
///
/// As in public repositories, most packages are one file, and there is a long tail.
pub fn skills(seed: u64, packages: usize, other_bytes: usize) -> Repo {
    let mut rng = Rng::with_seed(seed);
    let repo = Repo::default();
    for number in 0..packages {
        let folder = format!("skills/group-{}/skill-{number}", number % 20);
        let size = rng.usize(1000..9000);
        repo.skill(&folder, &prose(&mut rng, size));
        let extra_files = match rng.u8(..100) {
            0 => rng.usize(20..60),
            1..30 => rng.usize(1..9),
            _ => 0,
        };
        for file in 0..extra_files {
            let size = rng.usize(500..16_000);
            repo.file(
                format!("{folder}/references/{file}.md"),
                prose(&mut rng, size),
            );
        }
    }
    for file in 0..other_bytes / 30_000 {
        repo.file(
            format!("src/part-{}/{file}.txt", file % 40),
            prose(&mut rng, 30_000),
        );
    }
    repo.commit();
    repo.git(&["repack", "-adq"]);
    repo
}

fn prose(rng: &mut Rng, size: usize) -> String {
    static WORDS: LazyLock<Vec<String>> = LazyLock::new(|| {
        let mut rng = Rng::with_seed(0);
        (0..2000)
            .map(|_| (0..rng.usize(2..10)).map(|_| rng.lowercase()).collect())
            .collect()
    });
    let mut text = String::new();
    while text.len() < size {
        // Cubing favours the first words, which makes it compress about as well as prose.
        text += &WORDS[(rng.f64().powi(3) * WORDS.len() as f64) as usize];
        text.push(if rng.u8(..12) == 0 { '\n' } else { ' ' });
    }
    text
}

/// A month of chat in shuffled order, about 420 bytes a row. Each edition edits, drops and adds 1%.
pub fn chat_rows(count: usize, edition: usize, mut output: impl Write) {
    let mut numbers: Vec<_> = (0..count + count / 99)
        .filter(|number| number % 100 != edition)
        .take(count)
        .collect();
    Rng::with_seed(edition as u64).shuffle(&mut numbers);
    for number in numbers {
        let mut rng = Rng::with_seed(number as u64);
        let millis = number as u64 * 2_500_000_000 / count as u64;
        let id = ((millis + 368_000_000_000) << 22) + number as u64 % (1 << 22);
        let second = millis / 1000;
        let day = 1 + second / 86_400;
        let hour = second / 3600 % 24;
        let minute = second / 60 % 60;
        let time = format!(
            "2026-09-{day:02}T{hour:02}:{minute:02}:{:02}.{:03}Z",
            second % 60,
            millis % 1000
        );
        let author = rng.u64(..500);
        let size = rng.usize(10..110);
        let mut content = prose(&mut rng, size) + ["", "", "안녕 😀"][number % 3];
        content.extend((number % 100 == edition + 50).then_some('!'));
        let payload = serde_json::json!({
            "guild_id": "10",
            "channel_id": "20",
            "author_id": (800_000_000_000_000_000 + author).to_string(),
            "author_name": format!("user{author}"),
            "author_bot": 0,
            "message_type": 0,
            "created_at": time,
            "edited_at": null,
            "deleted_at": null,
            "content": content,
            "reply_to_message_id": null,
            "pinned": 0,
            "attachments": null,
        });
        writeln!(
            output,
            r#"{{"id":"{id}","occurred_at":"{time}","payload":{payload}}}"#
        )
        .unwrap();
    }
}

/// Markdown pages, fifty to a folder.
pub fn blog(pages: usize) -> Repo {
    let mut rng = Rng::with_seed(1);
    let repo = Repo::default();
    for number in 0..pages {
        let page = format!("---\ntitle: Page {number}\n---\n{}", prose(&mut rng, 600));
        repo.file(
            format!("docs/{}/{}/page-{number}.md", number / 2500, number / 50),
            page,
        );
    }
    repo.commit();
    repo
}
