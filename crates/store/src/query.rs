use itertools::Itertools;

use crate::{Column, Value};

const ROWS_IN_A_STATEMENT: usize = 500;

/// SQL with `$1`, `$2`, … and their values. The text must hold nothing that a user wrote.
#[macro_export]
macro_rules! sql {
    ($text:expr $(, $value:expr)* $(,)?) => {
        $crate::Query::new($text, vec![$($crate::Column::value(&$value)),*])
    };
}

/// One row for [`Query::rows`].
#[macro_export]
macro_rules! row {
    ($($value:expr),* $(,)?) => { vec![$($crate::Column::value(&$value)),*] };
}

pub struct Query {
    text: String,
    values: Vec<Value>,
    rows: Option<Vec<Vec<Value>>>,
    reusable: Option<bool>,
}

/// A pattern for `lower(column) LIKE $n ESCAPE '\'`.
pub fn containing(text: &str) -> String {
    format!(
        "%{}%",
        text.trim()
            .to_lowercase()
            .replace('\\', r"\\")
            .replace('%', r"\%")
            .replace('_', r"\_")
    )
}

pub(crate) struct Statement {
    pub text: String,
    pub values: Vec<Value>,
    /// Whether the same text is likely to come again, and so worth keeping prepared.
    pub reusable: bool,
}

impl Query {
    pub fn new(text: impl Into<String>, values: Vec<Value>) -> Self {
        Self {
            text: text.into(),
            values,
            rows: None,
            reusable: None,
        }
    }

    /// Puts `(…), (…)` where the text says `{rows}`. Many rows take several statements; none take none.
    pub fn rows(self, rows: impl IntoIterator<Item = Vec<Value>>) -> Self {
        Self {
            rows: Some(rows.into_iter().collect()),
            ..self
        }
    }

    /// For `IN ({rows})`.
    pub fn list<T: Column>(self, values: impl IntoIterator<Item = T>) -> Self {
        self.rows(values.into_iter().map(|value| vec![value.value()]))
    }

    /// Says that it will come again with the same number of rows, and so is worth keeping prepared.
    pub fn reusable(self) -> Self {
        Self {
            reusable: Some(true),
            ..self
        }
    }

    /// Says that the best plan depends on the values.
    pub fn planned_afresh(self) -> Self {
        Self {
            reusable: Some(false),
            ..self
        }
    }

    pub(crate) fn statements(self, sqlite: bool) -> Vec<Statement> {
        let Some(rows) = self.rows else {
            return vec![Statement {
                text: self.text,
                values: self.values,
                reusable: self.reusable.unwrap_or(true),
            }];
        };
        // SQLite finds a numbered parameter by searching all the others.
        let unnumbered = sqlite && self.values.is_empty();
        let chunks = rows.into_iter().chunks(ROWS_IN_A_STATEMENT);
        let statements = chunks.into_iter().map(|chunk| {
            let mut values = self.values.clone();
            let mut place = |value| {
                values.push(value);
                if unnumbered {
                    "?".into()
                } else {
                    format!("${}", values.len())
                }
            };
            let tuples = chunk
                .map(|row| format!("({})", row.into_iter().map(&mut place).join(",")))
                .collect_vec();
            Statement {
                text: self.text.replace("{rows}", &tuples.join(",")),
                values,
                reusable: self.reusable.unwrap_or(tuples.len() == 1),
            }
        });
        statements.collect()
    }
}
