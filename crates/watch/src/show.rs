//! The content of one page.

use headwater_core::git::ObjectId;
use headwater_core::{Failure, Result};

use crate::repository::Repository;
use crate::{Version, Watch};

impl Watch {
    /// The bytes of a file at a reported version, or at the head.
    pub async fn show(&self, path: &str, version: Option<&Version>) -> Result<Vec<u8>> {
        let cannot = |why: String| Failure::new(format!("cannot show `{path}`: {why}"));
        let Some(version) = version else {
            let tree = self.read_tree().await.map_err(cannot)?;
            let blob = tree
                .blob(path)
                .ok_or_else(|| cannot("the tree has no such file".into()))?;
            return self
                .download_one(&tree.repository, blob)
                .await
                .map_err(cannot);
        };
        let repository = self.repository().map_err(cannot)?;
        let blob = version
            .blob()
            .ok_or_else(|| cannot("that version has no file".into()))?;
        self.download_one(&repository, blob).await.map_err(cannot)
    }

    async fn download_one(
        &self,
        repository: &Repository,
        blob: ObjectId,
    ) -> Result<Vec<u8>, String> {
        let (_, content) = self.download(repository, vec![blob]).await.remove(0);
        content
    }
}
