//! A model's numbers, and what can be wrong with its files.

use std::path::PathBuf;

use headwater_core::Hasher;
use safetensors::{Dtype, SafeTensors};

/// Why a model could not be loaded or run.
#[derive(Debug, thiserror::Error)]
pub enum ModelError {
    #[error("cannot read {}: {cause}", path.display())]
    Unreadable {
        path: PathBuf,
        cause: std::io::Error,
    },
    #[error("its {part} is not that of a BERT model with 32-bit weights: {cause}")]
    Unusable { part: &'static str, cause: String },
}

impl ModelError {
    pub(super) fn unusable(part: &'static str, cause: impl ToString) -> Self {
        Self::Unusable {
            part,
            cause: cause.to_string(),
        }
    }
}

pub(super) struct Weights<'a> {
    file: &'a [u8],
    tensors: SafeTensors<'a>,
}

impl<'a> Weights<'a> {
    pub fn parse(file: &'a [u8]) -> Result<Self, ModelError> {
        let tensors = SafeTensors::deserialize(file).map_err(unusable)?;
        Ok(Self { file, tensors })
    }

    /// The values row by row, if they have this shape.
    pub fn get(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>, ModelError> {
        let tensor = self.tensors.tensor(name).map_err(unusable)?;
        if tensor.dtype() != Dtype::F32 || tensor.shape() != shape {
            let (kind, found) = (tensor.dtype(), tensor.shape());
            return Err(unusable(format!("`{name}` is {kind:?} {found:?}")));
        }
        let (values, _) = tensor.data().as_chunks();
        Ok(values.iter().copied().map(f32::from_le_bytes).collect())
    }

    /// Training changes every weight, so a sample tells two models apart.
    pub fn fingerprint(&self) -> String {
        let mut hasher = Hasher::default();
        for part in self.file.chunks(1 << 16) {
            hasher.update(&part[part.len().saturating_sub(256)..]);
        }
        format!("{:.16}", hasher.finish())
    }
}

pub(super) fn unusable(cause: impl ToString) -> ModelError {
    ModelError::unusable("model.safetensors", cause)
}
