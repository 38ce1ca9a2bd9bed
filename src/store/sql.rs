//! Statements, values and rows that are the same for both databases.

use sqlx::postgres::PgRow;
use sqlx::sqlite::SqliteRow;
use sqlx::{Decode, Postgres, Row as _, Sqlite, Type};

use super::error::Result;
use crate::domain::{OwnerId, RecordId, TenantId, Time};

/// How many ids one statement looks up.
pub(super) const MAX_IDS: usize = 256;

/// A bound value. PostgreSQL wants a type even for NULL.
pub(super) enum SqlValue {
    Integer(Option<i64>),
    Real(Option<f64>),
    Text(Option<String>),
    Bytes(Option<Vec<u8>>),
}

macro_rules! bindable {
    ($($type:ty => $variant:ident($convert:expr),)*) => {$(
        impl From<Option<$type>> for SqlValue {
            fn from(value: Option<$type>) -> Self {
                Self::$variant(value.map($convert))
            }
        }

        impl From<$type> for SqlValue {
            fn from(value: $type) -> Self {
                Some(value).into()
            }
        }
    )*};
}

bindable! {
    i64 => Integer(i64::from),
    u32 => Integer(i64::from),
    bool => Integer(i64::from),
    u64 => Integer(|number| number.try_into().unwrap_or(i64::MAX)),
    Time => Integer(|time| time.0),
    f64 => Real(f64::from),
    &str => Text(String::from),
    Vec<u8> => Bytes(Vec::from),
    TenantId => Bytes(|id| id.0.to_vec()),
    OwnerId => Bytes(|id| id.0.to_vec()),
    RecordId => Bytes(|id| id.0.to_vec()),
}

/// A statement with `?` for each value. Its text is only ever made of literals.
pub(super) struct Sql {
    pub(super) text: String,
    pub(super) values: Vec<SqlValue>,
}

/// `sql!("SELECT … WHERE id = ?", id)`
macro_rules! sql {
    ($text:expr $(, $value:expr)* $(,)?) => {
        $crate::store::sql::Sql { text: String::from($text), values: vec![$($value.into()),*] }
    };
}
pub(super) use sql;

impl Sql {
    pub(super) fn then(mut self, rest: Sql) -> Self {
        self.text.push(' ');
        self.text.push_str(&rest.text);
        self.values.extend(rest.values);
        self
    }

    /// Appends `IN (…)`. The list is padded to one of a few lengths, so that prepared statements are reused.
    pub(super) fn in_list<T: Copy + Into<SqlValue>>(mut self, ids: &[T]) -> Self {
        let length = [1, 4, 16, 64, MAX_IDS].into_iter().find(|&length| length >= ids.len()).unwrap_or(ids.len());
        self.text.push_str(" IN ");
        self.text.push_str(&placeholders(length));
        self.values.extend(ids.iter().cycle().take(length).map(|&id| id.into()));
        self
    }

    /// Statements that insert all the rows, again in a few shapes.
    pub(super) fn inserts<const N: usize>(into: &str, rows: Vec<[SqlValue; N]>, on_conflict: &str) -> Vec<Sql> {
        let (mut rows, mut statements, row) = (rows.into_iter(), Vec::new(), placeholders(N));
        while let Some(count) = [64, 16, 4, 1].into_iter().find(|&count| count <= rows.len()) {
            let text = format!("INSERT INTO {into} VALUES {} ON CONFLICT {on_conflict}", vec![&*row; count].join(","));
            statements.push(Sql { text, values: rows.by_ref().take(count).flatten().collect() });
        }
        statements
    }
}

fn placeholders(count: usize) -> String {
    format!("({}?)", "?,".repeat(count - 1))
}

pub(super) enum SqlRow {
    Sqlite(SqliteRow),
    Postgres(PgRow),
}

impl SqlRow {
    pub(super) fn get<'r, T>(&'r self, column: usize) -> Result<T>
    where
        T: Decode<'r, Sqlite> + Decode<'r, Postgres> + Type<Postgres>,
    {
        Ok(match self {
            Self::Sqlite(row) => row.try_get_unchecked(column)?,
            Self::Postgres(row) => row.try_get(column)?,
        })
    }

    /// PostgreSQL sends bytes as hexadecimal text, so they cannot be borrowed from the row.
    pub(super) fn bytes(&self, column: usize) -> Result<Vec<u8>> {
        self.get(column)
    }

    pub(super) fn count(&self, column: usize) -> Result<u64> {
        Ok(self.get::<i64>(column)?.try_into().unwrap_or(0))
    }

    pub(super) fn time(&self, column: usize) -> Result<Time> {
        self.get(column).map(Time)
    }

    pub(super) fn optional_time(&self, column: usize) -> Result<Option<Time>> {
        Ok(self.get::<Option<i64>>(column)?.map(Time))
    }

    pub(super) fn id(&self, column: usize) -> Result<[u8; 16]> {
        let wrong_length = |_| sqlx::Error::ColumnDecode { index: column.to_string(), source: "not 16 bytes".into() };
        Ok(self.bytes(column)?.try_into().map_err(wrong_length)?)
    }

    pub(super) fn optional_owner(&self, column: usize) -> Result<Option<OwnerId>> {
        self.get::<Option<Vec<u8>>>(column)?.map(|_| self.id(column).map(OwnerId)).transpose()
    }
}
