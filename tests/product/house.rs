//! The rules of the source itself: who writes which table, and who imports whom.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use itertools::Itertools;

use crate::program::files_in;

const SCHEMA: &str = include_str!("../../crates/store/migrations/2_schema.sql");
const STORE: &str = "crates/store";

/// These may write any table: they move or rewrite a whole database's rows.
const WRITERS_OF_ALL: [&str; 4] = [
    "crates/store/src/migrate/",
    "crates/store/src/backup/",
    "crates/store/src/record.rs",
    "crates/store/src/upkeep.rs",
];

/// Source text by path, without comments and tests.
type Sources = BTreeMap<String, String>;

fn product() -> Sources {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut sources = Sources::new();
    for folder in ["crates", "src"] {
        for (name, (_, bytes)) in files_in(&root.join(folder)) {
            let path = format!("{folder}/{name}");
            if path.ends_with(".rs") && path.contains("src/") && !path.ends_with("/tests.rs") {
                sources.insert(path, code_of(&String::from_utf8(bytes).unwrap()));
            }
        }
    }
    sources
}

fn code_of(text: &str) -> String {
    let product = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let mut code = product
        .lines()
        .filter(|line| !line.trim().starts_with("//"));
    code.join("\n")
}

fn sample(files: &[(&str, &str)]) -> Sources {
    let files = files.iter();
    files
        .map(|(path, text)| (path.to_string(), code_of(text)))
        .collect()
}

/// The folder that owns each table.
fn owners() -> BTreeMap<&'static str, &'static str> {
    let mut owners = BTreeMap::from([("migrations", STORE)]);
    for section in SCHEMA.split("-- owner: ").skip(1) {
        let owner = section.lines().next().unwrap();
        for definition in section.split("CREATE TABLE ").skip(1) {
            owners.insert(definition.split(' ').next().unwrap(), owner);
        }
    }
    owners
}

/// A statement or a `record!` that writes a table.
struct Write<'a> {
    table: &'a str,
    only_appends: bool,
}

/// A table whose name is filled in at run time comes out as `{name`.
fn writes(code: &str) -> Vec<Write<'_>> {
    let is_in_a_word = |letter: char| letter.is_alphanumeric() || "_{".contains(letter);
    let words = code.split(|letter| !is_in_a_word(letter));
    let words = words.filter(|word| !word.is_empty()).collect_vec();
    let mut writes = Vec::new();
    for start in 0..words.len() {
        let write = match words[start..] {
            ["INSERT", "INTO", table, ..] | ["OR", "IGNORE", "INTO", table, ..] => {
                let mut statement = words[start + 1..]
                    .iter()
                    .take_while(|word| **word != "INSERT");
                let only_appends = !statement.contains(&&"CONFLICT");
                Write {
                    table,
                    only_appends,
                }
            }
            ["UPDATE", "OR", _, table, ..]
            | ["UPDATE" | "TRUNCATE", table, ..]
            | ["DELETE", "FROM", table, ..]
            | ["REPLACE" | "MERGE", "INTO", table, ..]
            | ["struct", _, "in", table, ..] => Write {
                table,
                only_appends: false,
            },
            _ => continue,
        };
        writes.push(write);
    }
    writes
}

fn trespasses(sources: &Sources) -> Vec<String> {
    let owners = owners();
    let mut found = Vec::new();
    for (path, code) in sources {
        if WRITERS_OF_ALL.iter().any(|start| path.starts_with(start)) {
            continue;
        }
        for Write {
            table,
            only_appends,
        } in writes(code)
        {
            let owner = owners.get(table);
            if let Some(owner) = owner.filter(|owner| !Path::new(path).starts_with(owner)) {
                found.push(format!("{path} writes {table}, which is owned by {owner}"));
            } else if table == "decisions" && !only_appends {
                found.push(format!("{path} rewrites decisions"));
            } else if table.starts_with('{') {
                found.push(format!("{path} writes a table that it does not name"));
            }
        }
        let saves = code.split_whitespace().join("");
        let saves = ["tx.save(", ".save_changes("]
            .iter()
            .any(|call| saves.contains(call));
        if saves && !code.contains("record!") && !Path::new(path).starts_with(STORE) {
            found.push(format!("{path} saves a record that it does not declare"));
        }
    }
    found
}

#[test]
fn only_its_owner_writes_a_table() {
    let sources = product();
    assert_eq!(trespasses(&sources), [""; 0]);

    // A scan that saw nothing would pass as well.
    let written = sources.values().flat_map(|code| writes(code));
    let written: BTreeSet<&str> = written.map(|write| write.table).collect();
    let unseen = owners()
        .into_keys()
        .filter(|table| !written.contains(table));
    assert_eq!(unseen.collect_vec(), [""; 0]);
}

#[test]
fn the_scan_finds_each_kind_of_trespass() {
    let jobs = "crates/hub/src/jobs/sample.rs";
    let review = "crates/hub/src/review/sample.rs";
    for (path, code, complaint) in [
        (jobs, "\"INSERT INTO\n    items (id)\"", "writes items"),
        (jobs, "\"INSERT OR REPLACE INTO vectors\"", "writes vectors"),
        (
            jobs,
            "\"UPDATE \\\n    skills SET slug = $1\"",
            "writes skills",
        ),
        (jobs, "\"DELETE\n    FROM tokens\"", "writes tokens"),
        (
            jobs,
            "record! { struct Row in tasks(id) {} }",
            "writes tasks",
        ),
        (jobs, "format!(\"DELETE FROM {table}\")", "does not name"),
        (jobs, "tx\n    .save(&rows)", "does not declare"),
        (jobs, "tx.save_changes(row)", "does not declare"),
        (
            review,
            "\"UPDATE decisions SET at = 0\"",
            "rewrites decisions",
        ),
        (review, "\"DELETE FROM decisions\"", "rewrites decisions"),
        (
            review,
            "\"INSERT INTO decisions ON CONFLICT\"",
            "rewrites decisions",
        ),
    ] {
        let found = trespasses(&sample(&[(path, code)]));
        assert!(
            found.len() == 1 && found[0].contains(complaint),
            "{code}: {found:?}"
        );
    }
    let lawful = "// UPDATE jobs\n\"INSERT INTO decisions SELECT * FROM jobs\"";
    assert_eq!(trespasses(&sample(&[(review, lawful)])), [""; 0]);
}

/// A file as a module: `crates/hub/src/jobs/mod.rs` is `crates/hub/src/jobs`.
fn module_of(path: &str) -> &str {
    let mut endings = ["/mod.rs", "/lib.rs", "/main.rs", ".rs"].into_iter();
    endings
        .find_map(|ending| path.strip_suffix(ending))
        .unwrap()
}

/// One path that a `use` statement names.
struct Import {
    /// In the form that [`module_of`] gives.
    path: String,
    /// A `pub use` only passes a name on, so it makes the module depend on nothing.
    is_passed_on: bool,
}

struct Module<'a> {
    code: &'a str,
    imports: Vec<Import>,
}

fn imports(module: &str, code: &str) -> Vec<Import> {
    let mut imports = Vec::new();
    for statement in code.split(';') {
        let is_use = |line: &&str| line.split_whitespace().take(2).contains(&"use");
        let statement = statement.lines().skip_while(|line| !is_use(line)).join(" ");
        let Some((visibility, tree)) = statement.split_once("use ") else {
            continue;
        };
        imports.extend(paths_in(tree).iter().map(|path| Import {
            path: absolute(module, path),
            is_passed_on: visibility.contains("pub"),
        }));
    }
    imports
}

/// `a::{b, c as d}` holds `a::b` and `a::c`.
fn paths_in(tree: &str) -> Vec<String> {
    let mut paths = Vec::new();
    let mut prefixes = vec![String::new()];
    for piece in tree.split_inclusive(['{', '}', ',']) {
        let name = piece
            .trim_end_matches(['{', '}', ','])
            .split_whitespace()
            .next();
        let path = format!("{}{}", prefixes.last().unwrap(), name.unwrap_or_default());
        if piece.ends_with('{') {
            prefixes.push(path);
        } else if name.is_some() {
            paths.push(path);
        }
        if piece.ends_with('}') && prefixes.len() > 1 {
            prefixes.pop();
        }
    }
    paths
}

fn absolute(module: &str, path: &str) -> String {
    let mut parts = module.split('/').collect_vec();
    for part in path.split("::") {
        match part {
            "crate" => parts.truncate(parts.iter().position(|part| *part == "src").unwrap() + 1),
            "super" => drop(parts.pop()),
            "self" => {}
            name => parts.push(name),
        }
    }
    parts.join("/")
}

/// The module that defines what `path` names, past any that only pass it on.
fn definer<'a>(path: &str, modules: &BTreeMap<&'a str, Module>) -> Option<&'a str> {
    let mut ancestors = Path::new(path).ancestors();
    let (&place, module) = ancestors.find_map(|one| modules.get_key_value(one.to_str()?))?;
    let Some(name) = path[place.len()..].split('/').nth(1) else {
        return Some(place);
    };
    for import in &module.imports {
        if import.path.ends_with(&format!("/{name}")) && !import.path.starts_with(path) {
            return definer(&import.path, modules);
        }
        let globbed = import.path.strip_suffix("/*");
        if let Some((&inner, globbed)) = globbed.and_then(|inner| modules.get_key_value(inner))
            && defines(globbed.code, name)
        {
            return Some(inner);
        }
    }
    Some(place)
}

fn defines(code: &str, name: &str) -> bool {
    let words = code.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    let mut phrases = words.tuple_windows();
    phrases.any(|(visibility, _kind, defined)| visibility == "pub" && defined == name)
}

/// Each import that is part of a circle, of any length.
fn circles(sources: &Sources) -> Vec<String> {
    let mut modules = BTreeMap::new();
    for (path, code) in sources {
        let imports = imports(module_of(path), code);
        modules.insert(module_of(path), Module { code, imports });
    }
    let mut edges = BTreeMap::new();
    for (place, module) in &modules {
        let used = module.imports.iter().filter(|import| !import.is_passed_on);
        let targets = used.filter_map(|import| definer(&import.path, &modules));
        let targets: BTreeSet<&str> = targets.filter(|target| target != place).collect();
        edges.insert(*place, targets);
    }
    let mut found = Vec::new();
    for (module, targets) in &edges {
        for target in targets
            .iter()
            .filter(|target| reaches(&edges, target, module))
        {
            found.push(format!("{module} imports {target}"));
        }
    }
    found
}

fn reaches(edges: &BTreeMap<&str, BTreeSet<&str>>, from: &str, to: &str) -> bool {
    let mut seen = BTreeSet::new();
    let mut next = vec![from];
    while let Some(module) = next.pop() {
        if seen.insert(module) {
            next.extend(&edges[module]);
        }
    }
    seen.contains(to)
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let found = circles(&product());
    assert!(found.is_empty(), "{}", found.join("\n"));
}

#[test]
fn the_scan_finds_a_circle_through_groups_and_re_exports() {
    let mut sources = sample(&[
        ("src/main.rs", "mod a; mod b;"),
        (
            "src/a.rs",
            "use std::fmt;\nuse crate::b::{\n    Thing as Other,\n};",
        ),
        (
            "src/b/mod.rs",
            "mod c;\nmod d;\npub use c::Thing;\npub use d::*;",
        ),
        ("src/b/c.rs", "use super::{help, Unknown};"),
        ("src/b/d.rs", "use crate::{a::Start, b};\npub fn help() {}"),
    ]);
    assert!(circles(&sources).contains(&"src/a imports src/b/c".into()));
    sources.insert("src/b/d.rs".into(), String::new());
    assert_eq!(circles(&sources), [""; 0]);
}
