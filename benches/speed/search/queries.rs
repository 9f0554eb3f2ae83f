//! Queries, each with the folders of the skills that answer it.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;

use super::pool::{Member, files_of, text_of};
use crate::timing::folders_in;

const OWN: [(&str, &str); 3] = [
    ("Task descriptions", include_str!("../../queries/tasks.txt")),
    ("Own words", include_str!("../../queries/own_words.txt")),
    (
        "Typos and beginnings",
        include_str!("../../queries/typos.txt"),
    ),
];

pub struct Query {
    pub text: String,
    answers: Vec<String>,
}

impl Query {
    pub fn is_answered_by(&self, folder: &str) -> bool {
        self.answers
            .iter()
            .any(|answer| match answer.split_once('*') {
                Some((start, end)) => folder.starts_with(start) && folder.ends_with(end),
                None => answer == folder,
            })
    }
}

/// Keywords, questions, task descriptions, own words and typos. A query that nothing in the pool
/// answers is left out.
pub fn sets(repositories: &Path, pool: &[Member]) -> [(&'static str, Vec<Query>); 5] {
    let (mut keywords, mut questions) = (Vec::new(), Vec::new());
    for repository in folders_in(repositories) {
        for path in files_of(&repository) {
            if path == "data/task_queries.json" {
                keywords.extend(keywords_of(&repository));
            } else if path.starts_with("skills/") && path.ends_with("/evals/evals.json") {
                questions.extend(questions_in(&text_of(&repository, &path)));
            }
        }
    }
    let [tasks, own_words, typos] = OWN.map(|(name, lines)| (name, own(lines)));
    let mut sets = [
        ("Keywords", keywords),
        ("Questions", questions),
        tasks,
        own_words,
        typos,
    ];
    for (_, queries) in &mut sets {
        queries.retain(|query| pool.iter().any(|one| query.is_answered_by(&one.folder)));
    }
    sets
}

/// Those of UCSB-NLP-Chang/Skill-Usage, which numbers the skills that share a name.
fn keywords_of(repository: &Path) -> Vec<Query> {
    let read = |path| -> BTreeMap<String, Vec<String>> {
        serde_json::from_str(&text_of(repository, path)).unwrap()
    };
    let answers = read("data/task_skill_mapping.json");
    let unnumbered = |name: &String| match name.rsplit_once('-') {
        Some((start, number)) if number.parse::<u32>().is_ok() => start.to_owned(),
        _ => name.clone(),
    };
    let mut queries = Vec::new();
    for (task, texts) in read("data/task_queries.json") {
        let names = answers.get(&task).into_iter().flatten();
        let answers: Vec<String> = names
            .flat_map(|name| [name.clone(), unnumbered(name)])
            .collect();
        queries.extend(texts.into_iter().map(|text| Query {
            text,
            answers: answers.clone(),
        }));
    }
    queries
}

/// Those of NVIDIA/skills, less the ones that name their skill.
fn questions_in(json: &str) -> Vec<Query> {
    let file: Value = serde_json::from_str(json).unwrap_or_default();
    let cases = [&file, &file["evals"], &file["cases"]].into_iter();
    let questions = cases
        .filter_map(Value::as_array)
        .flatten()
        .filter_map(|case| {
            let text = case["question"].as_str().or(case["prompt"].as_str())?;
            let answer = case["expected_skill"].as_str()?;
            (!text.to_lowercase().contains(&answer.to_lowercase())).then(|| Query {
                text: text.into(),
                answers: vec![answer.into()],
            })
        });
    questions.collect()
}

fn own(lines: &str) -> Vec<Query> {
    let lines = lines.lines().map(|line| line.rsplit_once(" | ").unwrap());
    let queries = lines.map(|(text, answers)| Query {
        text: text.into(),
        answers: answers.split(' ').map(Into::into).collect(),
    });
    queries.collect()
}
