//! A text's meaning, as a direction.

use std::fmt;
use std::str::FromStr;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use serde::{Deserialize, Deserializer};

/// A byte for each dimension, which changes a similarity by less than a hundredth.
pub struct Vector {
    values: Box<[i8]>,
    length: f32,
}

impl Vector {
    pub(super) fn pointing_as(values: &[f32]) -> Self {
        let sizes = values.iter().map(|value| value.abs());
        let scale = f32::from(i8::MAX) / sizes.fold(f32::MIN_POSITIVE, f32::max);
        let scaled = values.iter().map(|value| (value * scale).round() as i8);
        Self::new(scaled.collect())
    }

    fn new(values: Box<[i8]>) -> Self {
        Self {
            length: (dot(&values, &values) as f32).sqrt().max(1.0),
            values,
        }
    }

    /// The cosine of the angle between them.
    pub fn similarity(&self, other: &Self) -> f32 {
        dot(&self.values, &other.values) as f32 / (self.length * other.length)
    }
}

fn dot(first: &[i8], second: &[i8]) -> i32 {
    let products = first.iter().zip(second);
    let products = products.map(|(a, b)| i32::from(i16::from(*a) * i16::from(*b)));
    products.fold(0, i32::wrapping_add)
}

impl fmt::Display for Vector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bytes: Vec<u8> = self.values.iter().map(|one| one.cast_unsigned()).collect();
        f.write_str(&STANDARD_NO_PAD.encode(bytes))
    }
}

impl FromStr for Vector {
    type Err = base64::DecodeError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let bytes = STANDARD_NO_PAD.decode(text)?;
        Ok(Self::new(bytes.into_iter().map(u8::cast_signed).collect()))
    }
}

impl<'de> Deserialize<'de> for Vector {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        headwater_core::deserialize_parsed(deserializer)
    }
}
