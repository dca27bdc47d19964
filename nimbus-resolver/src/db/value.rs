//! What goes into a statement and comes out of it, whichever the database.

use bytes::Bytes;
use nimbus_core::Result;

/// A parameter. A null keeps its type, which PostgreSQL needs.
#[derive(Clone, Debug)]
pub(crate) enum Value {
    Int(Option<i64>),
    Text(Option<String>),
    Blob(Option<Bytes>),
    Ints(Vec<i64>),
    Texts(Vec<String>),
}

impl Value {
    /// About how many bytes it takes to send.
    pub(super) fn size(&self) -> usize {
        match self {
            Self::Blob(Some(bytes)) => bytes.len(),
            _ => 64,
        }
    }
}

macro_rules! conversions {
    ($($from:ty => $convert:expr,)*) => {$(
        impl From<$from> for Value {
            fn from(value: $from) -> Self {
                $convert(value)
            }
        }
    )*};
}

conversions! {
    i64 => |n| Self::Int(Some(n)),
    usize => |n| Self::Int(Some(i64::try_from(n).unwrap_or(i64::MAX))),
    Option<i64> => Self::Int,
    &str => |text: &str| Self::Text(Some(text.to_owned())),
    String => |text| Self::Text(Some(text)),
    Option<String> => Self::Text,
    Bytes => |bytes| Self::Blob(Some(bytes)),
    Option<Vec<u8>> => |bytes: Option<Vec<u8>>| Self::Blob(bytes.map(Bytes::from)),
    Vec<i64> => Self::Ints,
    Vec<String> => Self::Texts,
}

/// The values of `$1`, `$2` and so on, or of one row.
macro_rules! values {
    ($($value:expr),* $(,)?) => { vec![$($crate::db::Value::from($value)),*] };
}
pub(crate) use values;

/// One row of an answer.
pub(crate) type Row = Box<dyn Columns>;

pub(crate) trait Columns: Send + Sync {
    fn maybe_int(&self, column: usize) -> Result<Option<i64>>;
    fn maybe_text(&self, column: usize) -> Result<Option<&str>>;
    fn maybe_blob(&self, column: usize) -> Result<Option<&[u8]>>;

    fn int(&self, column: usize) -> Result<i64> {
        present(self.maybe_int(column)?)
    }

    fn count(&self, column: usize) -> Result<u64> {
        Ok(self.int(column)?.try_into()?)
    }

    fn text(&self, column: usize) -> Result<&str> {
        present(self.maybe_text(column)?)
    }

    fn blob(&self, column: usize) -> Result<&[u8]> {
        present(self.maybe_blob(column)?)
    }
}

fn present<T>(value: Option<T>) -> Result<T> {
    value.ok_or_else(|| "a stored value is missing".into())
}

impl<R: sqlx::Row> Columns for R
where
    usize: sqlx::ColumnIndex<R>,
    for<'r> i64: sqlx::Decode<'r, R::Database> + sqlx::Type<R::Database>,
    for<'r> &'r str: sqlx::Decode<'r, R::Database> + sqlx::Type<R::Database>,
    for<'r> &'r [u8]: sqlx::Decode<'r, R::Database> + sqlx::Type<R::Database>,
{
    fn maybe_int(&self, column: usize) -> Result<Option<i64>> {
        Ok(self.try_get(column)?)
    }

    fn maybe_text(&self, column: usize) -> Result<Option<&str>> {
        Ok(self.try_get(column)?)
    }

    fn maybe_blob(&self, column: usize) -> Result<Option<&[u8]>> {
        Ok(self.try_get(column)?)
    }
}
