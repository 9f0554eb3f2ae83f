//! A small sentence-embedding model of the BERT family, run on the processor.
//!
//! The kernels are RTen's and the tokenizer is Hugging Face's. A whole runtime would add more to the
//! program than the few layers that are put together here.

mod bert;
mod layers;
mod vector;
mod weights;

use std::fs;
use std::path::{Path, PathBuf};

use tokenizers::{EncodeOptions, Tokenizer};

use self::bert::Bert;
pub use self::vector::Vector;
pub use self::weights::ModelError;
use self::weights::Weights;

const CONFIG: &str = "config.json";
const TOKENIZER: &str = "tokenizer.json";
const WEIGHTS: &str = "model.safetensors";
/// What a model's folder must hold.
pub const MODEL_FILES: [&str; 3] = [CONFIG, TOKENIZER, WEIGHTS];

/// The time grows faster than the length, and the start of a text says what it is about.
const MOST_TOKENS: usize = 128;

pub struct Model {
    tokenizer: Tokenizer,
    bert: Bert,
    fingerprint: String,
}

impl Model {
    pub fn load(folder: &Path) -> Result<Self, ModelError> {
        let [config, tokenizer, weights] = MODEL_FILES.map(|name| folder.join(name));
        let config = serde_json::from_slice(&read(config)?)
            .map_err(|cause| ModelError::unusable(CONFIG, cause))?;
        let tokenizer = tokenizers::from_bytes(read(tokenizer)?)
            .map_err(|cause| ModelError::unusable(TOKENIZER, cause))?;
        let weights = read(weights)?;
        let weights = Weights::parse(&weights)?;
        let model = Self {
            tokenizer,
            bert: Bert::new(&config, &weights)?,
            fingerprint: weights.fingerprint(),
        };
        model.embed("A model that cannot read this is of no use.")?;
        Ok(model)
    }

    /// Vectors can be compared only if their models have the same one.
    pub fn fingerprint(&self) -> &str {
        &self.fingerprint
    }

    pub fn embed(&self, text: &str) -> Result<Vector, ModelError> {
        let options = EncodeOptions::default()
            .without_padding()
            .without_truncation();
        let encoded = self.tokenizer.encode(text, &options).wait();
        let encoded = encoded.map_err(|cause| ModelError::unusable(TOKENIZER, cause))?;
        let mut tokens: Vec<u32> = encoded.iter().flat_map(|one| one.ids()).copied().collect();
        if tokens.len() > MOST_TOKENS {
            // The last one marks the end.
            tokens.drain(MOST_TOKENS - 1..tokens.len() - 1);
        }
        Ok(Vector::pointing_as(&self.bert.sum_of_tokens(&tokens)?))
    }
}

fn read(path: PathBuf) -> Result<Vec<u8>, ModelError> {
    fs::read(&path).map_err(|cause| ModelError::Unreadable { path, cause })
}
