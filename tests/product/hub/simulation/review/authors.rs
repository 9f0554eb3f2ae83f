//! What upstream's authors do: edit, revert, copy, move, break and delete.

use super::super::upstream::Packages;
use super::Review;
use super::text::{Mark, Text};

/// Few, so that paths and names are used again.
const PATHS: [&str; 3] = ["a", "b", "c"];

impl Review {
    pub(super) fn write_first_commits(&mut self) {
        for upstream in 0..self.sim.upstreams.len() {
            let text = self.new_text(PATHS[0]);
            let packages = Packages::from([(PATHS[0].into(), text.to_string())]);
            self.sim.upstreams[upstream].commit(packages, &mut self.sim.rng);
        }
    }

    /// The hub usually gets the commit at once. Otherwise its worker stops somewhere on the way.
    pub(super) async fn push_upstream(&mut self) {
        let upstream = self.sim.rng.usize(..self.sim.upstreams.len());
        let packages = self.next_commit(upstream);
        self.sim.upstreams[upstream].commit(packages, &mut self.sim.rng);
        self.sim.announce_push(upstream).await;
        if self.one_in(6) {
            for _ in 0..self.sim.rng.u8(..8) {
                self.sim.turn_of(0).await;
            }
            return;
        }
        self.sim.collect_everything().await;
        if self.one_in(3) {
            self.read_queue().await;
            self.run_jobs().await;
        }
    }

    fn next_commit(&mut self, upstream: usize) -> Packages {
        let mut packages = self.sim.upstreams[upstream].head().packages.clone();
        let other_path = self.sim.rng.choice(PATHS).unwrap();
        let path = self.sim.rng.choice(packages.keys()).cloned();
        let path = path.unwrap_or(other_path.into());
        let old = packages.remove(&path).as_deref().and_then(Text::parse);
        let old = old.unwrap_or_else(|| self.new_text(&path));

        let mut write = |path: &str, text: &Text| packages.insert(path.into(), text.to_string());
        match self.sim.rng.u8(..20) {
            0..10 => write(&path, &self.edit(old)),
            10..13 => write(&path, &self.earlier_text(&old.name)),
            13 => write(other_path, &old),
            14..16 => write(other_path, &self.edit(old)),
            16 => {
                write(&path, &old);
                write(other_path, &self.earlier_text(other_path))
            }
            17 => packages.insert(path, "no front matter".into()),
            18 => return self.sim.upstreams[upstream].any_commit(&mut self.sim.rng),
            _ => packages.remove(&path),
        };
        packages
    }

    /// Mostly it gains a line, and keeps all that it had.
    pub(super) fn edit(&mut self, mut text: Text) -> Text {
        match self.sim.rng.u8(..12) {
            0 if text.licence == "MIT" => text.licence = "Apache-2.0".into(),
            1 | 2 if text.lines.len() > 1 => {
                text.lines.remove(self.sim.rng.usize(..text.lines.len()));
            }
            _ => text.lines.push(self.new_mark()),
        }
        self.texts.push(text.clone());
        text
    }

    /// One of the last few that anyone wrote under this name, in any source.
    pub(super) fn earlier_text(&mut self, name: &str) -> Text {
        let namesakes = self.texts.iter().rev().filter(|text| text.name == name);
        let recent: Vec<Text> = namesakes.take(5).cloned().collect();
        let chosen = self.sim.rng.choice(recent);
        chosen.unwrap_or_else(|| self.new_text(name))
    }

    fn new_text(&mut self, name: &str) -> Text {
        let text = Text::new(name, self.new_mark());
        self.texts.push(text.clone());
        text
    }

    fn new_mark(&mut self) -> Mark {
        self.last_mark += 1;
        self.last_mark
    }
}
