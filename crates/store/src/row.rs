//! SQL rows as Rust values, through serde. A list or a struct in one column is JSON text.
//!
//! A row is a struct or a single value. It cannot be a tuple, whose columns would have no names.

use serde::de::value::MapDeserializer;
use serde::de::{DeserializeOwned, Deserializer, IntoDeserializer, Visitor};
use serde::forward_to_deserialize_any;
use serde_json::Error;
use sqlx::{Column, ColumnIndex, Decode, TypeInfo, ValueRef};

pub(crate) fn decode<T: DeserializeOwned, R: sqlx::Row>(row: &R) -> crate::error::Result<T>
where
    usize: ColumnIndex<R>,
    for<'r> bool: Decode<'r, R::Database>,
    for<'r> i32: Decode<'r, R::Database>,
    for<'r> i64: Decode<'r, R::Database>,
    for<'r> &'r str: Decode<'r, R::Database>,
{
    let mut cells = Vec::with_capacity(row.len());
    for (index, column) in row.columns().iter().enumerate() {
        let raw = row.try_get_raw(index)?;
        let cell = match raw.type_info().name() {
            _ if raw.is_null() => Cell::Null,
            "BOOL" => Cell::Int(row.try_get_unchecked::<bool, _>(index)?.into()),
            "INT4" => Cell::Int(row.try_get_unchecked::<i32, _>(index)?.into()),
            "INT8" | "INTEGER" => Cell::Int(row.try_get_unchecked(index)?),
            _ => Cell::Text(row.try_get_unchecked(index)?),
        };
        cells.push((column.name(), cell));
    }
    Ok(T::deserialize(Row(&cells))?)
}

struct Row<'a>(&'a [(&'a str, Cell<'a>)]);

#[derive(Clone, Copy)]
enum Cell<'a> {
    Null,
    Int(i64),
    Text(&'a str),
}

type Names = &'static [&'static str];

impl<'de> Row<'de> {
    fn first(&self) -> Cell<'de> {
        self.0.first().map_or(Cell::Null, |(_, cell)| *cell)
    }
}

impl<'de> Deserializer<'de> for Row<'de> {
    type Error = Error;

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        _: Names,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_map(MapDeserializer::new(self.0.iter().copied()))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_struct("", &[], visitor)
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.first().deserialize_any(visitor)
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.first().deserialize_bool(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.first().deserialize_option(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        all: Names,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.first().deserialize_enum(name, all, visitor)
    }

    forward_to_deserialize_any! {
        i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct
        newtype_struct seq tuple tuple_struct identifier ignored_any
    }
}

impl<'de> Cell<'de> {
    fn text(self) -> &'de str {
        if let Self::Text(text) = self {
            text
        } else {
            ""
        }
    }
}

impl<'de> Deserializer<'de> for Cell<'de> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self {
            Self::Null => visitor.visit_unit(),
            Self::Int(number) => visitor.visit_i64(number),
            Self::Text(text) => visitor.visit_borrowed_str(text),
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_bool(matches!(self, Self::Int(1)))
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if matches!(self, Self::Null) {
            visitor.visit_none()
        } else {
            visitor.visit_some(self)
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: Names,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_enum(self.text().into_deserializer())
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        serde_json::Deserializer::from_str(self.text()).deserialize_seq(visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        _: Names,
        visitor: V,
    ) -> Result<V::Value, Error> {
        serde_json::Deserializer::from_str(self.text()).deserialize_map(visitor)
    }

    forward_to_deserialize_any! {
        i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct
        newtype_struct tuple tuple_struct map identifier ignored_any
    }
}

impl<'de> IntoDeserializer<'de, Error> for Cell<'de> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
