//! Structs that are whole rows.

use std::ops::{Deref, DerefMut};

use itertools::Itertools;

use crate::query::Query;
use crate::sql;
use crate::value::Value;

/// A struct that is a whole row of one table. Declare it with [`record!`](crate::record).
pub trait Record: Clone + PartialEq {
    const TABLE: &str;
    const KEY: &[&str];
    const COLUMNS: &[&str];

    fn values(&self) -> Vec<Value>;

    fn upsert(records: &[Self]) -> Query {
        let updates = Self::COLUMNS
            .iter()
            .filter(|column| !Self::KEY.contains(column))
            .map(|column| format!("{column} = excluded.{column}"))
            .join(", ");
        let text = format!(
            "INSERT INTO {table} ({columns}) VALUES {{rows}}
             ON CONFLICT ({key}) DO UPDATE SET {updates}",
            table = Self::TABLE,
            columns = Self::COLUMNS.join(", "),
            key = Self::KEY.join(", "),
        );
        sql!(text).rows(records.iter().map(Self::values))
    }
}

/// A record that remembers what the database holds, so that saving it unchanged costs nothing.
#[derive(Clone, Debug)]
pub struct Tracked<R> {
    current: R,
    stored: Option<R>,
}

impl<R: Record> Tracked<R> {
    /// For a record that was just read.
    pub fn stored(record: R) -> Self {
        Self {
            stored: Some(record.clone()),
            current: record,
        }
    }

    /// For a record that has no row yet.
    pub fn unsaved(record: R) -> Self {
        Self {
            current: record,
            stored: None,
        }
    }

    /// The record if it needs writing. It counts as stored from then on.
    pub fn take_change(&mut self) -> Option<&R> {
        if self.stored.as_ref() == Some(&self.current) {
            return None;
        }
        self.stored = Some(self.current.clone());
        Some(&self.current)
    }
}

impl<R> Deref for Tracked<R> {
    type Target = R;

    fn deref(&self) -> &R {
        &self.current
    }
}

impl<R> DerefMut for Tracked<R> {
    fn deref_mut(&mut self) -> &mut R {
        &mut self.current
    }
}

/// Declares a struct whose fields are a table's columns. It is read by name, and written whole.
#[macro_export]
macro_rules! record {
    (
        $(#[$about:meta])*
        $visibility:vis struct $name:ident in $table:ident($($key:ident),+) {
            $($(#[$field_about:meta])* $field:ident: $type:ty,)+
        }
    ) => {
        $(#[$about])*
        #[derive(Clone, Debug, PartialEq, serde::Deserialize)]
        $visibility struct $name {
            $($(#[$field_about])* pub $field: $type,)+
        }

        impl $crate::Record for $name {
            const TABLE: &str = stringify!($table);
            const KEY: &[&str] = &[$(stringify!($key)),+];
            const COLUMNS: &[&str] = &[$(stringify!($field)),+];

            fn values(&self) -> Vec<$crate::Value> {
                $crate::row![$(self.$field),+]
            }
        }
    };
}
