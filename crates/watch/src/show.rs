use headwater_core::{Failure, Result};

use crate::{Version, Watch};

impl Watch {
    /// The bytes of a file at a reported version, or at the head.
    pub async fn show(&self, path: &str, version: Option<&Version>) -> Result<Vec<u8>> {
        let cannot = |why: String| Failure::new(format!("cannot show `{path}`: {why}"));
        let (repository, blob) = match version {
            Some(version) => (
                self.repository().map_err(cannot)?,
                version
                    .blob()
                    .ok_or_else(|| cannot("that version has no file".into()))?,
            ),
            None => {
                let tree = self.read_tree().await.map_err(cannot)?;
                let blob = tree
                    .blob(path)
                    .ok_or_else(|| cannot("the tree has no such file".into()))?;
                (tree.repository, blob)
            }
        };
        self.download(&repository, vec![blob])
            .await
            .remove(0)
            .1
            .map_err(cannot)
    }
}
