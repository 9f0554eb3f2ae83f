//! Meaning, with a model of a few words that is made here, and with a real one.

use std::fs;
use std::net::TcpListener;
use std::path::Path;
use std::sync::{Arc, Mutex};

use axum::extract::Request;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect};
use headwater_hub::jobs::runner;
use headwater_protocol::api::SetSetting;
use headwater_search::Model;
use headwater_store::sql;
use serde_json::{Map, Value, json};

use super::{Text, asking, publish, slugs, slugs_of};
use crate::hub::desk::{Desk, desk, serve};
use crate::hub::steps::{page, take_back};
use crate::hub::world::World;
use crate::program::assert_has;

const WIDTH: usize = 4;
/// Each word, and the axis that it lies on. The others mean nothing.
const MEANINGS: [(&str, usize); 4] = [("car", 0), ("vehicle", 0), ("tea", 2), ("pdf", 0)];
const SKILLS: [Text; 2] = [("garage", "Mends a car.", ""), ("kettle", "Makes tea.", "")];

/// A BERT with no layers, whose vector of a text is that of the words which it knows.
fn write_model(folder: &Path) {
    let mut vocabulary = Map::from_iter([("[UNK]".into(), json!(0))]);
    let mut words = vec![0.0; WIDTH];
    for (word, axis) in MEANINGS {
        vocabulary.insert(word.into(), json!(vocabulary.len()));
        let mut row = [0.0; WIDTH];
        (row[axis], row[axis + 1]) = (1.0, -1.0);
        words.extend(row);
    }
    let config = json!({
        "model_type": "bert", "hidden_act": "gelu", "hidden_size": WIDTH, "intermediate_size": 1,
        "num_attention_heads": 1, "num_hidden_layers": 0, "vocab_size": vocabulary.len(),
        "max_position_embeddings": 128, "type_vocab_size": 1, "layer_norm_eps": 1e-12,
    });
    let weights = safetensors(&[
        ("word_embeddings.weight", &[vocabulary.len(), WIDTH], words),
        (
            "position_embeddings.weight",
            &[128, WIDTH],
            vec![0.0; 128 * WIDTH],
        ),
        (
            "token_type_embeddings.weight",
            &[1, WIDTH],
            vec![0.0; WIDTH],
        ),
        ("LayerNorm.weight", &[WIDTH], vec![1.0; WIDTH]),
        ("LayerNorm.bias", &[WIDTH], vec![0.0; WIDTH]),
    ]);
    let tokenizer = json!({
        "version": "1.0", "added_tokens": [], "normalizer": { "type": "Lowercase" },
        "pre_tokenizer": { "type": "BertPreTokenizer" },
        "model": {
            "type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100, "vocab": vocabulary,
        },
    });
    fs::create_dir_all(folder).unwrap();
    fs::write(folder.join("config.json"), config.to_string()).unwrap();
    fs::write(folder.join("tokenizer.json"), tokenizer.to_string()).unwrap();
    fs::write(folder.join("model.safetensors"), weights).unwrap();
}

fn safetensors(embeddings: &[(&str, &[usize], Vec<f32>)]) -> Vec<u8> {
    let (mut header, mut data) = (Map::new(), Vec::new());
    for (name, shape, values) in embeddings {
        let start = data.len();
        data.extend(values.iter().flat_map(|value| value.to_le_bytes()));
        let place = json!({ "dtype": "F32", "shape": shape, "data_offsets": [start, data.len()] });
        header.insert(format!("embeddings.{name}"), place);
    }
    let header = Value::Object(header).to_string();
    [
        &(header.len() as u64).to_le_bytes(),
        header.as_bytes(),
        &data,
    ]
    .concat()
}

async fn set_model(world: &World) {
    let folder = world.path("model");
    world
        .set(&[("search.model", folder.to_str().unwrap())])
        .await;
}

#[tokio::test]
async fn the_model_finds_what_no_word_does_once_its_job_has_run() {
    let world = World::new().await;
    publish(&world, "acme/s", None, &SKILLS).await;
    let search = async |query| world.client.search(&asking(query)).await.unwrap();
    let off = search("vehicle").await;
    assert_eq!(
        (off.matches, off.by_meaning, off.notices.len()),
        (0, false, 0)
    );

    write_model(&world.path("model"));
    set_model(&world).await;
    let early = search("tea").await;
    assert_eq!(slugs_of(&early), "kettle");
    assert_has(early.notices, "has yet to read 2 of the skills");

    runner::embed_due(&world.store, None).await.unwrap();
    let found = search("vehicle").await;
    assert_eq!(
        (slugs_of(&found), found.by_meaning),
        ("garage".into(), true)
    );
    assert_eq!(found.hits[0].matched.to_string(), "meaning");
    assert_eq!(found.notices, [""; 0]);

    publish(&world, "acme/t", Some("team"), &[("taxi", "A car.", "")]).await;
    runner::embed_due(&world.store, None).await.unwrap();
    assert_eq!(slugs(&world.client, "vehicle").await, "garage taxi");
    let guests = world.visitor().get("/api/v1/search?q=vehicle").await.json();
    assert_eq!(guests["matches"], 1);

    world
        .client
        .purge(&take_back("@team/taxi@1.0.0"))
        .await
        .unwrap();
    runner::embed_due(&world.store, None).await.unwrap();
    let mut db = world.store.db.read().await.unwrap();
    assert_eq!(
        db.one::<u32>(sql!("SELECT COUNT(*) FROM vectors"))
            .await
            .unwrap(),
        2
    );
    drop(db);

    world.set(&[("search.model", "")]).await;
    assert_eq!(slugs(&world.client, "vehicle").await, "");
}

#[tokio::test]
async fn one_that_cannot_load_leaves_words_and_says_so_and_only_an_admin_hears_why() {
    let world = World::new().await;
    publish(&world, "acme/s", None, &SKILLS).await;
    let folder = world.path("model");
    for (file, content, cause) in [
        ("config.json", None, "cannot read"),
        ("config.json", Some(r#"{"model_type":"t5"}"#), "`t5`"),
        ("tokenizer.json", Some("<html>"), "tokenizer.json is not"),
        (
            "model.safetensors",
            Some("version https://git-lfs"),
            "model.safetensors is not",
        ),
    ] {
        write_model(&folder);
        match content {
            Some(content) => fs::write(folder.join(file), content).unwrap(),
            None => fs::remove_file(folder.join(file)).unwrap(),
        }
        set_model(&world).await;
        assert_has(
            runner::embed_due(&world.store, None).await.unwrap_err(),
            cause,
        );
        assert_has(world.status().await.jobs, cause);
        let found = world.client.search(&asking("tea")).await.unwrap();
        assert_eq!(
            (slugs_of(&found), found.by_meaning),
            ("kettle".into(), false)
        );
        assert_has(found.notices, cause);
    }
    let shown = page(&world.visitor(), "/?q=tea").await;
    assert!(shown.contains("by words alone") && !shown.contains("safetensors"));

    write_model(&folder);
    set_model(&world).await;
    runner::embed_due(&world.store, None).await.unwrap();
    assert_eq!(slugs(&world.client, "vehicle").await, "garage");
}

#[tokio::test]
async fn a_name_that_could_leave_the_cache_or_the_model_hub_is_refused() {
    let world = World::new().await;
    for value in [
        "minilm",
        "../up",
        "a/../b",
        "a/..",
        "a/b?c",
        "http://host/a",
    ] {
        let setting = SetSetting {
            value: value.into(),
            reason: None,
        };
        let refused = world.client.set("search.model", &setting).await;
        assert_has(refused.unwrap_err(), "takes a name such as");
    }
}

/// Serves `acme/tiny` by way of a redirect. Returns its URL, and the paths that it is asked for.
fn model_hub(folder: &Path) -> (String, Arc<Mutex<Vec<String>>>) {
    write_model(folder);
    let asked = Arc::<Mutex<Vec<String>>>::default();
    let (folder, log) = (folder.to_owned(), asked.clone());
    let answer = async move |request: Request| {
        let path = request.uri().path();
        log.lock().unwrap().push(path.into());
        if let Some(file) = path.strip_prefix("/acme/tiny/resolve/main/") {
            return Redirect::temporary(&format!("/files/{file}")).into_response();
        }
        let file = path
            .strip_prefix("/files/")
            .map(|file| fs::read(folder.join(file)).unwrap());
        file.ok_or(StatusCode::NOT_FOUND).into_response()
    };
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    listener.set_nonblocking(true).unwrap();
    let listener = tokio::net::TcpListener::from_std(listener).unwrap();
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(answer)).into_future());
    (url, asked)
}

#[tokio::test(flavor = "multi_thread")]
async fn it_is_downloaded_once_and_only_when_it_is_set() {
    let mut desk = desk();
    let (url, asked) = model_hub(&desk.shell.path("upstream"));
    desk.shell.variables.insert("HF_ENDPOINT", url);
    let Desk { shell, .. } = &desk;
    desk.publish("First");
    shell.ok("skill search pdf");
    assert_eq!(*asked.lock().unwrap(), [""; 0]);

    shell
        .run("config set search.model acme/typo")
        .exits(0)
        .says("404");
    let by_words = shell.run("skill search pdf").exits(0);
    by_words
        .says("@github/pdf")
        .says("by words alone")
        .says("404");

    asked.lock().unwrap().clear();
    shell.ok("config set search.model acme/tiny");
    assert_eq!(shell.json("skill search vehicle")[0]["slug"], "pdf");
    desk.publish("Second");
    let (_hub, remote) = serve(shell, "--no-worker");
    remote
        .run("skill search vehicle")
        .exits(0)
        .says("Matched by meaning");
    assert_eq!(asked.lock().unwrap().len(), 6);

    // A folder is named as anyone would type it.
    shell
        .run("config set search.model upstream")
        .exits(0)
        .says("/upstream");
}

/// The similarities are those that ONNX Runtime gives with the same model.
#[test]
#[ignore = "needs the files of all-MiniLM-L6-v2 in the folder HEADWATER_TEST_MODEL"]
fn a_real_model_gives_the_vectors_that_its_makers_runtime_does() {
    let folder = std::env::var("HEADWATER_TEST_MODEL").unwrap();
    let model = Model::load(folder.as_ref()).unwrap();
    let query = model.embed("Take money from my customers").unwrap();
    for (text, expected) in [
        ("Accept card payments with Stripe.", 0.374),
        ("Draw a flowchart in Mermaid.", 0.026),
        ("Café invoices, 发票 and receipts!", 0.407),
        (&"Bill each customer monthly. ".repeat(60), 0.453),
    ] {
        let similarity = model.embed(text).unwrap().similarity(&query);
        assert!((similarity - expected).abs() < 0.01, "{text}: {similarity}");
    }
}
