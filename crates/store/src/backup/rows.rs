//! Tables as files of JSON lines.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};

use headwater_core::{Digest, Hasher};
use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Map, Value as Json};

use crate::connection::{Connection, Tx};
use crate::error::{Error, Result};
use crate::objects::create_private;
use crate::script;
use crate::value::Value;
use crate::{sql, tables};

const ROWS_AT_ONCE: usize = 500;

/// The hash of each table's file.
pub(super) type Hashes = HashMap<String, Digest>;

#[derive(Deserialize)]
struct TableColumn {
    name: String,
    data_type: String,
}

fn file_of(folder: &Path, table: &str) -> PathBuf {
    folder.join(format!("tables/{table}.jsonl"))
}

pub(super) async fn dump(db: &mut Connection, folder: &Path) -> Result<Hashes> {
    create_private(&folder.join("tables"))?;
    let mut hashes = Hashes::new();
    for table in tables::TABLES {
        let path = file_of(folder, table);
        let mut file = BufWriter::new(File::create_new(&path).map_err(Error::at(&path))?);
        let mut hasher = Hasher::default();
        let write = |row| {
            let line = format!("{}\n", Json::Object(row));
            hasher.update(line.as_bytes());
            file.write_all(line.as_bytes()).map_err(Error::at(&path))
        };
        db.each_row(table, write).await?;
        file.flush()
            .and_then(|()| file.get_ref().sync_all())
            .map_err(Error::at(&path))?;
        hashes.insert(table.into(), hasher.finish());
    }
    Ok(hashes)
}

/// Replaces the rows of a database whose tables are of `format`.
pub(super) async fn load(tx: &mut Tx, folder: &Path, format: u32, hashes: &Hashes) -> Result<()> {
    for &table in tables::in_format(format) {
        let path = file_of(folder, table);
        if Some(&load_table(tx, table, &path).await?) != hashes.get(table) {
            return Err(damaged(&path));
        }
    }
    Ok(())
}

/// Returns the hash of what it read.
async fn load_table(tx: &mut Tx, table: &str, path: &Path) -> Result<Digest> {
    let columns = columns_of(tx, table).await?;
    let names = columns.iter().map(|column| &column.name).join(", ");
    let insert = format!("INSERT INTO {table} ({names}) VALUES {{rows}}");
    tx.execute(sql!(format!("DELETE FROM {table}"))).await?;

    let file = File::open(path).map_err(Error::at(path))?;
    let mut lines = BufReader::new(file).lines().peekable();
    let mut hasher = Hasher::default();
    while lines.peek().is_some() {
        let mut rows = Vec::new();
        for line in lines.by_ref().take(ROWS_AT_ONCE) {
            let line = line.map_err(Error::at(path))? + "\n";
            hasher.update(line.as_bytes());
            let row = serde_json::from_str(&line).map_err(|_| damaged(path))?;
            rows.push(columns.iter().map(|column| column.value_in(&row)).collect());
        }
        tx.execute(sql!(&insert).rows(rows).reusable()).await?;
    }
    // SQLite goes on from the highest id by itself.
    if !tx.is_sqlite() && columns.iter().any(|column| column.name == "id") {
        script::continue_ids(tx, table, 0).await?;
    }
    Ok(hasher.finish())
}

async fn columns_of(db: &mut Connection, table: &str) -> Result<Vec<TableColumn>> {
    let query = if db.is_sqlite() {
        "SELECT name, lower(type) AS data_type FROM pragma_table_info($1)"
    } else {
        "SELECT CAST(column_name AS TEXT) AS name, CAST(data_type AS TEXT) AS data_type
         FROM information_schema.columns
         WHERE table_schema = current_schema() AND table_name = $1"
    };
    db.all(sql!(query, table)).await
}

impl TableColumn {
    fn value_in(&self, row: &Map<String, Json>) -> Value {
        let cell = row.get(&self.name).unwrap_or(&Json::Null);
        match self.data_type.as_str() {
            "text" => Value::Text(cell.as_str().map(Into::into)),
            "boolean" => Value::Bool(cell.as_i64().map(|number| number != 0)),
            _ => Value::Int(cell.as_i64()),
        }
    }
}

fn damaged(path: &Path) -> Error {
    Error::Backup {
        complaint: format!("{} is damaged", path.display()),
        next_step: "Nothing was restored. Use another backup",
    }
}
