//! The parts that BERT is made of. Each takes a row for each token.

use rten_gemm::{BiasVector, GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix};
use rten_simd::SimdOp;
use rten_tensor::prelude::*;
use rten_tensor::{Matrix, NdTensor};
use rten_vecmath::{Normalize, NormalizeOptions, Sum, SumSquareSub};

use super::weights::{ModelError, Weights, unusable};

pub(super) type Rows = NdTensor<f32, 2>;

/// A multiplication by weights, and a bias.
pub(super) struct Linear {
    weights: PackedBMatrix<f32>,
    bias: Vec<f32>,
}

impl Linear {
    pub fn new(
        all: &Weights,
        name: &str,
        inputs: usize,
        outputs: usize,
    ) -> Result<Self, ModelError> {
        let weights = all.get(&format!("{name}.weight"), &[outputs, inputs])?;
        let weights = Rows::from_data([outputs, inputs], weights);
        Ok(Self {
            weights: GemmExecutor::<f32>::new().prepack_b(weights.transposed()),
            bias: all.get(&format!("{name}.bias"), &[outputs])?,
        })
    }

    pub fn apply(&self, rows: &Rows) -> Result<Rows, ModelError> {
        let options = GemmOptions {
            bias: Some(BiasVector::Row(&self.bias)),
            ..GemmOptions::default()
        };
        product(rows.view(), GemmInputB::Packed(&self.weights), options)
    }
}

pub(super) fn multiply(left: Matrix, right: Matrix, scale: f32) -> Result<Rows, ModelError> {
    let options = GemmOptions {
        alpha: scale,
        ..GemmOptions::default()
    };
    product(left, GemmInputB::Unpacked(right), options)
}

fn product(
    left: Matrix,
    right: GemmInputB<f32>,
    options: GemmOptions<f32, f32, f32>,
) -> Result<Rows, ModelError> {
    let shape = [left.size(0), right.cols()];
    let mut values = vec![0.0; shape[0] * shape[1]];
    GemmExecutor::new()
        .gemm(&mut values, GemmInputA::Unpacked(left), right, options)
        .map_err(unusable)?;
    Ok(Rows::from_data(shape, values))
}

pub(super) fn each_row(rows: &mut Rows, change: impl FnMut(&mut [f32])) {
    let width = rows.size(1);
    let values = rows.data_mut().unwrap_or_default();
    values.chunks_exact_mut(width).for_each(change);
}

/// Layer normalisation.
pub(super) struct Norm {
    scale: Vec<f32>,
    bias: Vec<f32>,
    epsilon: f32,
}

impl Norm {
    pub fn new(all: &Weights, name: &str, width: usize, epsilon: f32) -> Result<Self, ModelError> {
        Ok(Self {
            scale: all.get(&format!("{name}.LayerNorm.weight"), &[width])?,
            bias: all.get(&format!("{name}.LayerNorm.bias"), &[width])?,
            epsilon,
        })
    }

    /// Normalises the sum of the two.
    pub fn apply(&self, mut rows: Rows, added: &Rows) -> Rows {
        let sums = rows.data_mut().unwrap_or_default();
        for (sum, value) in sums.iter_mut().zip(added.data().unwrap_or_default()) {
            *sum += value;
        }
        each_row(&mut rows, |row| {
            let width = row.len() as f32;
            let mean = Sum::new(row).dispatch() / width;
            let variance = SumSquareSub::new(row, mean).dispatch() / width;
            let options = NormalizeOptions {
                pre_scale_bias: mean,
                scale: 1.0 / (variance + self.epsilon).sqrt(),
                element_scale: Some(&self.scale),
                element_bias: Some(&self.bias),
                bias: 0.0,
            };
            Normalize::new_mut(row, options).dispatch();
        });
        rows
    }
}
