//! Rust values as SQL parameters.

use headwater_core::git::ObjectId;
use headwater_core::{Credentials, Digest, Reference, Time};
use headwater_protocol::api::{
    Action, Outcome, ReviewState, Role, RuleKind, RunStatus, Scope, SourceState,
};
use headwater_protocol::work::{FaultKind, Terms};
use headwater_skill::plugin::Sighting;
use headwater_skill::{
    Capabilities, IgnoreRules, LicenceOrigin, LicenceTerms, Passages, Selection, Sketch,
    Surroundings,
};
use serde::Serialize;

use crate::objects::UploadId;

/// One parameter. A null has a type too, as PostgreSQL fixes it when it prepares a statement.
#[derive(Clone, Debug)]
pub enum Value {
    Bool(Option<bool>),
    Int(Option<i64>),
    Text(Option<String>),
}

/// A type that can be a parameter.
pub trait Column {
    const NULL: Value = Value::Text(None);

    fn value(&self) -> Value;
}

impl<T: Column + ?Sized> Column for &T {
    const NULL: Value = T::NULL;

    fn value(&self) -> Value {
        T::value(self)
    }
}

impl<T: Column> Column for Option<T> {
    const NULL: Value = T::NULL;

    fn value(&self) -> Value {
        self.as_ref().map_or(T::NULL, T::value)
    }
}

impl Column for bool {
    const NULL: Value = Value::Bool(None);

    fn value(&self) -> Value {
        Value::Bool(Some(*self))
    }
}

macro_rules! integer_column {
    ($($type:ty => $convert:expr),+) => {$(
        impl Column for $type {
            const NULL: Value = Value::Int(None);

            fn value(&self) -> Value {
                Value::Int(Some($convert(*self)))
            }
        }
    )+};
}

integer_column!(i64 => i64::from, u32 => i64::from, Time => Time::millis);
integer_column!(u64 => |number| i64::try_from(number).unwrap_or(i64::MAX));

impl Column for str {
    fn value(&self) -> Value {
        // PostgreSQL cannot store a NUL.
        Value::Text(Some(self.replace('\0', "\u{fffd}")))
    }
}

/// Stores these types as they are displayed.
#[macro_export]
macro_rules! text_column {
    ($($type:ty),+) => {$(
        impl $crate::Column for $type {
            fn value(&self) -> $crate::Value {
                $crate::Column::value(self.to_string().as_str())
            }
        }
    )+};
}

text_column!(
    String,
    Digest,
    ObjectId,
    UploadId,
    FaultKind,
    Outcome,
    ReviewState,
    RunStatus,
    SourceState
);
text_column!(Action, LicenceOrigin, Reference, Role, RuleKind, Scope);
text_column!(LicenceTerms, Sketch);

macro_rules! json_column {
    ($($type:ty $(where $item:ident)?),+) => {$(
        impl$(<$item: Serialize>)? Column for $type {
            fn value(&self) -> Value {
                Value::Text(serde_json::to_string(self).ok())
            }
        }
    )+};
}

json_column!(Vec<T> where T, Credentials, IgnoreRules, Selection, Surroundings, Terms);
json_column!(Capabilities, Passages, Sighting);
