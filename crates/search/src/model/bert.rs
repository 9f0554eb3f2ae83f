//! BERT's encoder. The names of settings and weights are those that its files use.

use std::num::NonZeroUsize;

use rten_simd::{SimdOp, SimdUnaryOp};
use rten_tensor::prelude::*;
use rten_vecmath::{Gelu, Softmax};
use serde::Deserialize;

use super::layers::{Linear, Norm, Rows, each_row, multiply};
use super::weights::{ModelError, Weights, unusable};

#[derive(Deserialize)]
pub(super) struct Config {
    #[serde(rename = "model_type")]
    _family: Family,
    #[serde(rename = "hidden_act")]
    _activation: Activation,
    hidden_size: NonZeroUsize,
    intermediate_size: NonZeroUsize,
    num_attention_heads: NonZeroUsize,
    num_hidden_layers: usize,
    vocab_size: usize,
    max_position_embeddings: usize,
    type_vocab_size: NonZeroUsize,
    layer_norm_eps: f32,
}

/// Other families have weights of the same names, and would give wrong vectors without an error.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Family {
    Bert,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Activation {
    Gelu,
}

pub(super) struct Bert {
    width: usize,
    words: Vec<f32>,
    /// With the embedding of the first type of token added, as there is only one sentence.
    positions: Vec<f32>,
    norm: Norm,
    layers: Vec<Layer>,
}

struct Layer {
    heads: usize,
    query: Linear,
    key: Linear,
    value: Linear,
    attended: Linear,
    attended_norm: Norm,
    widen: Linear,
    narrow: Linear,
    narrow_norm: Norm,
}

impl Bert {
    pub fn new(config: &Config, weights: &Weights) -> Result<Self, ModelError> {
        let width = config.hidden_size.get();
        if width % config.num_attention_heads != 0 {
            return Err(unusable("its heads do not divide its width"));
        }
        let table = |name: &str, rows: usize| {
            let name = format!("embeddings.{name}_embeddings.weight");
            weights.get(&name, &[rows, width])
        };
        let mut positions = table("position", config.max_position_embeddings)?;
        let types = table("token_type", config.type_vocab_size.get())?;
        for (position, first_type) in positions.iter_mut().zip(types[..width].iter().cycle()) {
            *position += first_type;
        }
        let layers =
            (0..config.num_hidden_layers).map(|number| Layer::new(config, weights, number));
        Ok(Self {
            width,
            words: table("word", config.vocab_size)?,
            positions,
            norm: Norm::new(weights, "embeddings", width, config.layer_norm_eps)?,
            layers: layers.collect::<Result<_, _>>()?,
        })
    }

    /// It points the same way as their mean.
    pub fn sum_of_tokens(&self, tokens: &[u32]) -> Result<Vec<f32>, ModelError> {
        let words = self.look_up(&self.words, tokens.iter().map(|token| *token as usize))?;
        let positions = self.look_up(&self.positions, 0..tokens.len())?;
        let mut rows = self.norm.apply(words, &positions);
        for layer in &self.layers {
            rows = layer.apply(&rows)?;
        }
        let mut sum = vec![0.0; self.width];
        each_row(&mut rows, |row| {
            for (sum, value) in sum.iter_mut().zip(row) {
                *sum += *value;
            }
        });
        Ok(sum)
    }

    fn look_up(
        &self,
        table: &[f32],
        numbers: impl ExactSizeIterator<Item = usize>,
    ) -> Result<Rows, ModelError> {
        let shape = [numbers.len(), self.width];
        let mut values = Vec::new();
        for number in numbers {
            let row = table.chunks_exact(self.width).nth(number);
            values.extend(row.ok_or_else(|| unusable("it has no row for a token"))?);
        }
        Ok(Rows::from_data(shape, values))
    }
}

impl Layer {
    fn new(config: &Config, weights: &Weights, number: usize) -> Result<Self, ModelError> {
        let (width, wide) = (config.hidden_size.get(), config.intermediate_size.get());
        let name = |part: &str| format!("encoder.layer.{number}.{part}");
        let linear = |part, inputs, outputs| Linear::new(weights, &name(part), inputs, outputs);
        let norm = |part| Norm::new(weights, &name(part), width, config.layer_norm_eps);
        Ok(Self {
            heads: config.num_attention_heads.get(),
            query: linear("attention.self.query", width, width)?,
            key: linear("attention.self.key", width, width)?,
            value: linear("attention.self.value", width, width)?,
            attended: linear("attention.output.dense", width, width)?,
            attended_norm: norm("attention.output")?,
            widen: linear("intermediate.dense", width, wide)?,
            narrow: linear("output.dense", wide, width)?,
            narrow_norm: norm("output")?,
        })
    }

    fn apply(&self, rows: &Rows) -> Result<Rows, ModelError> {
        let attended = self.attended.apply(&self.attend(rows)?)?;
        let attended = self.attended_norm.apply(attended, rows);
        let mut wide = self.widen.apply(&attended)?;
        each_row(&mut wide, |row| Gelu {}.map_mut(row));
        Ok(self.narrow_norm.apply(self.narrow.apply(&wide)?, &attended))
    }

    fn attend(&self, rows: &Rows) -> Result<Rows, ModelError> {
        let queries = self.query.apply(rows)?;
        let keys = self.key.apply(rows)?;
        let values = self.value.apply(rows)?;
        let head_width = rows.size(1) / self.heads;
        let scale = 1.0 / (head_width as f32).sqrt();
        let mut attended = Rows::zeros(rows.shape());
        for head in 0..self.heads {
            let columns = || (.., head * head_width..(head + 1) * head_width);
            let keys = keys.slice(columns());
            let mut attention = multiply(queries.slice(columns()), keys.transposed(), scale)?;
            each_row(&mut attention, |row| {
                Softmax::new_mut(row).dispatch();
            });
            let mixed = multiply(attention.view(), values.slice(columns()), 1.0)?;
            attended.slice_mut(columns()).copy_from(&mixed);
        }
        Ok(attended)
    }
}
