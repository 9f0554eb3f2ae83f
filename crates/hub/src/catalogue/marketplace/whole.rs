//! A plugin that was mirrored whole, as a marketplace serves it.

use std::collections::BTreeMap;
use std::io::{self, Write};

use headwater_skill::archive::{Archive, Member};
use headwater_skill::is_licence_file;
use headwater_skill::plugin::{LARGEST_MANIFEST, is_manifest, served_manifests};
use headwater_store::Object;

use super::plugin::write_text;
use crate::catalogue::visible::Plugin;

impl Plugin {
    /// Every file is upstream's but its manifests, which get the hub's name and version.
    pub(super) fn write_whole(
        &self,
        stream: &mut impl Write,
        zip: &Archive<Object>,
        members: &[Member],
        licence: Option<&String>,
    ) -> io::Result<()> {
        let root = format!("plugins/{}", self.slug);
        let mut stored = BTreeMap::new();
        for member in members {
            if is_manifest(&member.path) {
                stored.insert(
                    member.path.clone(),
                    zip.start_of(member, LARGEST_MANIFEST as u64)?,
                );
            } else {
                self.write_member(stream, zip, member)?;
            }
        }
        let (version, description) = (self.served_version(), self.short_description());
        for (path, text) in served_manifests(&stored, &self.slug, &version, description) {
            write_text(stream, &format!("{root}/{path}"), &text)?;
        }
        let has_its_own = members
            .iter()
            .any(|one| is_licence_file(one.path.as_bytes()));
        match licence.filter(|_| !has_its_own) {
            Some(text) => write_text(stream, &format!("{root}/LICENSE.txt"), text),
            None => Ok(()),
        }
    }
}
