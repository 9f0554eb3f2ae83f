//! How long a search takes on a large hub, whose skills are real ones, varied, and really synced.

use std::path::Path;
use std::time::{Duration, Instant};

use fastrand::Rng;
use headwater_core::Clock;
use headwater_protocol::ErrorKind;
use headwater_protocol::api::{McpFilter, SearchFilter, SetSetting, SkillRef, UnapprovedFilter};
use headwater_store::{StorageUrls, Store, sql};
use headwater_testkit::Repo;
use headwater_upstream::http;
use itertools::Itertools;
use serde_json::json;

use super::baseline::Bm25;
use super::pool::{self, Member};
use super::{Hub, Served, queries};
use crate::Args;
use crate::estate::settle;
use crate::timing::{latency, time};

const IN_A_REPOSITORY: usize = 2500;
/// So many vectors are really made. The others are copies of those, which cost as much to compare.
const VECTORS_MADE: u64 = 2000;

/// The queries of each kind, which are asked in turn.
struct Asked {
    short: Vec<String>,
    tasks: Vec<String>,
    long_tasks: Vec<String>,
}

pub async fn run(repositories: &Path, args: &Args) {
    let pool = pool::read(repositories);
    let sets = queries::sets(repositories, &pool);
    let [keywords, questions, tasks, own_words, typos] =
        sets.map(|(_, set)| set.into_iter().map(|query| query.text).collect_vec());
    let mut rng = Rng::with_seed(3);
    let mut asked = Asked {
        long_tasks: tasks.chunks(10).map(|some| some.join(" ")).collect(),
        short: [keywords, own_words, typos].concat(),
        tasks: [questions, tasks].concat(),
    };
    rng.shuffle(&mut asked.short);
    rng.shuffle(&mut asked.tasks);

    let hub = Hub::new(args).await;
    let bm25 = fill(&hub, &pool, args.skills as usize, &mut rng);
    settle(hub.database.as_deref()).await;
    let served = serve_until_indexed(&hub).await;
    println!(
        "\n| At {} skills | Median | p95 |\n|---|--:|--:|",
        args.skills
    );
    through_the_api(&served, &asked, "").await;
    for (kind, queries) in [
        ("Short query", &asked.short),
        ("Task description", &asked.tasks),
    ] {
        let ask = async |number| drop(bm25.best(nth(queries, number), 20));
        latency(&format!("{kind}, FTS5's BM25 in the process"), ask).await;
    }
    through_other_doors(&hub, &served, &asked.short).await;
    after_a_yank(&served, &asked.short).await;
    let without_the_model = served.server.memory_mib("RssAnon:");

    let rate = add_vectors(&hub, &served, args).await;
    through_the_api(&served, &asked, ", with the model").await;
    println!(
        "\nThe hub made {rate:.0} vectors a second. Mapped files aside, it holds {without_the_model:.0} MiB, and {:.0} with the model.",
        served.server.memory_mib("RssAnon:"),
    );
}

async fn serve_until_indexed(hub: &Hub) -> Served {
    let start = Instant::now();
    let served = hub.serve();
    while let Err(error) = served.client.search(&asking("first")).await {
        assert_eq!(error.kind, ErrorKind::Throttled);
    }
    // What awaits review has an index of its own, which is made second.
    let beside = UnapprovedFilter::beside(&asking("first")).unwrap();
    served.client.unapproved(&beside).await.unwrap();
    let seconds = start.elapsed().as_secs_f64();
    let files = std::fs::read_dir(hub.data.path().join("cache/search/live")).unwrap();
    let sizes = files.filter_map(|file| Some(file.ok()?.metadata().ok()?.len()));
    println!(
        "\nThe index was made in {seconds:.1} s, in {:.0} MiB of memory. It takes {} MiB of disk.",
        served.server.memory_mib("VmHWM:"),
        sizes.sum::<u64>() >> 20,
    );
    served
}

/// Each repository has a public team of its own. A fifth as many items are left to await review.
fn fill(hub: &Hub, pool: &[Member], skills: usize, rng: &mut Rng) -> Bm25 {
    let bm25 = Bm25::of([]);
    for team in 0..(skills + skills / 5).div_ceil(IN_A_REPOSITORY) {
        let members = (0..IN_A_REPOSITORY)
            .map(|_| varied(pool, rng))
            .collect_vec();
        let repo = Repo::default();
        for (number, member) in members.iter().enumerate() {
            repo.file(format!("{number}/{}/SKILL.md", member.folder), &member.text);
        }
        repo.commit();
        time(&mut hub.command(&format!("team create t{team} --public")));
        time(
            hub.command(&format!("sync --namespace t{team}"))
                .arg(repo.path()),
        );
        if team * IN_A_REPOSITORY < skills {
            time(&mut hub.command("review approve --all --include-flagged --reason bench"));
            bm25.add(&members);
        }
    }
    bm25
}

/// Each gets new words, so that the vocabulary grows with the hub. A quarter stay copies.
fn varied(pool: &[Member], rng: &mut Rng) -> Member {
    let base = rng.choice(pool).unwrap();
    let is_a_copy = rng.u8(..4) == 0;
    let mut word = || {
        (0..rng.usize(5..10))
            .map(|_| rng.lowercase())
            .collect::<String>()
    };
    let (name, description) = match is_a_copy {
        true => (base.name.clone(), base.description.clone()),
        false => (
            format!("{:.50}-{}", base.name, word()),
            format!("{} For {}.", base.description, word()),
        ),
    };
    let body = format!("{}\n{}\n", (0..5).map(|_| word()).join(" "), base.body);
    Member {
        folder: base.folder.clone(),
        text: format!(
            "---\nname: {}\ndescription: {}\n---\n{body}",
            json!(name),
            json!(description)
        ),
        name,
        description,
        body,
    }
}

fn nth(queries: &[String], number: usize) -> &str {
    &queries[number % queries.len()]
}

fn asking(query: &str) -> SearchFilter {
    SearchFilter {
        q: query.into(),
        ..SearchFilter::default()
    }
}

async fn through_the_api(served: &Served, asked: &Asked, note: &str) {
    served.client.search(&asking("first")).await.unwrap();
    for (kind, queries) in [
        ("Short query", &asked.short),
        ("Task description", &asked.tasks),
        ("Ten of those in one", &asked.long_tasks),
    ] {
        latency(&format!("{kind}{note}"), async |number| {
            let found = served.client.search(&asking(nth(queries, number))).await;
            assert_eq!(found.unwrap().notices, [""; 0]);
        })
        .await;
    }
}

async fn through_other_doors(hub: &Hub, served: &Served, short: &[String]) {
    latency("Short query, the page, signed in", async |number| {
        let query = [("q", nth(short, number))];
        let url = url::Url::parse_with_params(&served.url, query).unwrap();
        let request = http::client(&url).unwrap().get(url);
        let reply = request.bearer_auth(&served.token).send().await.unwrap();
        reply.error_for_status().unwrap().bytes().await.unwrap();
    })
    .await;
    let call = async |tool: &str, arguments| {
        let params = json!({ "name": tool, "arguments": arguments });
        let message =
            json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params });
        let whole = McpFilter::default();
        let reply = served.client.mcp(&whole, message.to_string().into()).await;
        assert!(!String::from_utf8_lossy(&reply.unwrap()).contains("\"isError\":"));
    };
    latency("Short query, MCP", async |number| {
        call("search_skills", json!({ "query": nth(short, number) })).await;
    })
    .await;
    let skills = some_skills(served).await;
    latency("`load_skill`", async |number| {
        call("load_skill", json!({ "skill": skills[number].to_string() })).await;
    })
    .await;
    let remote = format!("--hub {}", served.url);
    for (place, option) in [("with `--hub`", &*remote), ("beside `serve`", "")] {
        latency(&format!("`skill search`, {place}"), async |number| {
            let mut command = hub.command(&format!("skill search {option}"));
            command.env("HEADWATER_TOKEN", &served.token);
            let output = command.arg(nth(short, number)).output().unwrap();
            assert!(output.status.success());
        })
        .await;
    }
}

async fn some_skills(served: &Served) -> Vec<SkillRef> {
    let filter = headwater_protocol::api::SkillFilter {
        limit: Some(200),
        ..Default::default()
    };
    let skills = served.client.skills(&filter).await.unwrap();
    skills.iter().map(|skill| skill.pinned()).collect()
}

async fn after_a_yank(served: &Served, short: &[String]) {
    let skills = some_skills(served).await;
    latency("A yank, and then a short query", async |number| {
        served.client.yank(&skills[number], None).await.unwrap();
        let filter = asking(nth(short, number));
        served.client.search(&filter).await.unwrap();
    })
    .await;
}

/// Returns how many a second the hub made.
async fn add_vectors(hub: &Hub, served: &Served, args: &Args) -> f64 {
    let urls = StorageUrls {
        database: hub.database.clone().map(Into::into),
        objects: None,
    };
    let store = Store::open(hub.data.path(), &urls, Clock::system())
        .await
        .unwrap();
    let until = async |query: String| {
        while !store
            .db
            .read()
            .await
            .unwrap()
            .any(sql!(&query))
            .await
            .unwrap()
        {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    let has_made = |count| format!("SELECT 1 FROM vectors LIMIT 1 OFFSET {count}");
    let setting = SetSetting {
        value: args.model.clone(),
        reason: None,
    };
    served.client.set("search.model", &setting).await.unwrap();
    until(has_made(0)).await;
    let start = Instant::now();
    until(has_made(VECTORS_MADE)).await;
    let rate = VECTORS_MADE as f64 / start.elapsed().as_secs_f64();

    let copy = "
        INSERT INTO vectors (content_id, model, vector)
        SELECT c.id, v.model, v.vector FROM contents c JOIN vectors v ON v.id = 1 + c.id % $1
        WHERE c.id NOT IN (SELECT content_id FROM vectors)";
    let mut tx = headwater_store::platform::begin(&store.db).await.unwrap();
    tx.execute(sql!(copy, VECTORS_MADE)).await.unwrap();
    tx.commit().await.unwrap();
    until("SELECT 1 WHERE NOT EXISTS (SELECT 1 FROM jobs WHERE kind = 'embed')".into()).await;
    rate
}
