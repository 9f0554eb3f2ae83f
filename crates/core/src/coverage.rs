//! Where an observation was complete.

use crate::path;

/// Where an observation was complete. Only there does absence prove a deletion.
pub trait Coverage<Known> {
    /// Whether the observation would have shown `known`, had it still existed.
    fn covers(&self, known: &Known) -> bool;
}

impl<Known, F: Fn(&Known) -> bool> Coverage<Known> for F {
    fn covers(&self, known: &Known) -> bool {
        self(known)
    }
}

/// The part of a tree that was listed: all of it, but for the subtrees that could not be read.
#[derive(Clone, Copy, Debug)]
pub struct Subtrees<'a> {
    pub unread: &'a [String],
}

impl Subtrees<'_> {
    pub fn contains(&self, path: &str) -> bool {
        !self
            .unread
            .iter()
            .any(|folder| path::is_within(path, folder))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gap_ends_at_a_segment_boundary() {
        let listed = Subtrees {
            unread: &["skills/pdf".into()],
        };
        assert!(!listed.contains("skills/pdf"));
        assert!(!listed.contains("skills/pdf/forms"));
        assert!(listed.contains("skills/pdf-forms"));
        assert!(listed.contains("skills"));
    }

    #[test]
    fn an_unread_root_covers_nothing() {
        let listed = Subtrees {
            unread: &[path::ROOT.into()],
        };
        assert!(!listed.contains(path::ROOT));
        assert!(!listed.contains("skills"));
    }
}
