use itertools::Itertools;

use crate::{Query, Value, sql};

/// A struct that is a whole row of one table. Declare it with [`record!`](crate::record).
pub trait Record: Sized {
    const TABLE: &str;
    const KEY: &[&str];
    const COLUMNS: &[&str];

    fn values(&self) -> Vec<Value>;

    fn upsert(records: &[Self]) -> Query {
        let (table, key, columns) = (Self::TABLE, Self::KEY.join(", "), Self::COLUMNS.join(", "));
        let others = Self::COLUMNS
            .iter()
            .filter(|column| !Self::KEY.contains(column));
        let updates = others
            .map(|column| format!("{column} = excluded.{column}"))
            .join(", ");
        let text = format!(
            "INSERT INTO {table} ({columns}) VALUES {{rows}} ON CONFLICT ({key}) DO UPDATE SET {updates}"
        );
        sql!(text).rows(records.iter().map(Self::values))
    }
}

/// Declares a struct whose fields are a table's columns, to be read with `SELECT *` and written whole.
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
