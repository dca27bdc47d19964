//! The few things that SQLite and PostgreSQL spell differently.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(not(all(feature = "sqlite", feature = "postgres")), allow(dead_code))]
pub(crate) enum Dialect {
    Sqlite,
    Postgres,
}

impl Dialect {
    /// A table with one row per item of a list parameter, which is in `list.value`.
    pub(crate) fn list(self, parameter: &str) -> String {
        match self {
            Self::Sqlite => format!("json_each({parameter}) AS list"),
            Self::Postgres => format!("unnest({parameter}) AS list(value)"),
        }
    }

    /// After a column: it is one of the items of a list parameter.
    pub(crate) fn in_list(self, parameter: &str) -> String {
        match self {
            Self::Sqlite => format!("IN (SELECT value FROM json_each({parameter}))"),
            Self::Postgres => format!("= ANY({parameter})"),
        }
    }

    /// After a column: it is one of the values that a query gives, which runs first.
    pub(crate) fn among(self, query: &str) -> String {
        match self {
            Self::Sqlite => format!("IN ({query})"),
            Self::Postgres => format!("= ANY(ARRAY({query}))"),
        }
    }

    /// A query for each `sequence` that `inner` selects for each row of `outer`.
    pub(crate) fn for_each(self, outer: &str, inner: &str) -> String {
        match self {
            // It has no LATERAL, and a join on the primary key would read every candidate's row.
            Self::Sqlite => format!(
                "SELECT pick.value AS sequence FROM {outer}
                 CROSS JOIN json_each((SELECT json_group_array(sequence) FROM ({inner}))) pick"
            ),
            Self::Postgres => {
                format!("SELECT pick.sequence FROM {outer} CROSS JOIN LATERAL ({inner}) pick")
            }
        }
    }

    /// A script with this database's types for `{id}`, `{key}` and `{blob}`.
    pub(crate) fn typed(self, script: &str) -> String {
        let (id, key, blob) = match self {
            Self::Sqlite => ("INTEGER", "TEXT", "BLOB"),
            Self::Postgres => ("BIGINT", "TEXT COLLATE \"C\"", "BYTEA"),
        };
        (script.replace("{id}", id).replace("{key}", key)).replace("{blob}", blob)
    }

    /// The database's own time, in nanoseconds since 1970.
    pub(crate) fn now(self) -> &'static str {
        match self {
            Self::Sqlite => "CAST(unixepoch('subsec') * 1e9 AS INTEGER)",
            Self::Postgres => "(extract(epoch FROM statement_timestamp()) * 1e9)::bigint",
        }
    }

    /// A query for `$1` new ids, a row for each.
    pub(crate) fn new_ids(self) -> &'static str {
        match self {
            Self::Sqlite => {
                "WITH RECURSIVE ids(id) AS (
                    SELECT last_id + 1 FROM nimbus_store
                    UNION ALL SELECT id + 1 FROM ids LIMIT $1
                 ) SELECT id FROM ids;
                 UPDATE nimbus_store SET last_id = last_id + $1"
            }
            Self::Postgres => "SELECT nextval('message_ids') FROM generate_series(1, $1)",
        }
    }

    /// A query for the tables that are where the store's belong.
    pub(crate) fn tables(self) -> &'static str {
        match self {
            Self::Sqlite => {
                "SELECT name FROM sqlite_schema
                 WHERE type IN ('table', 'view') AND substr(name, 1, 7) <> 'sqlite_' ORDER BY name"
            }
            Self::Postgres => {
                "SELECT c.relname::text FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
                 WHERE n.nspname = 'nimbus' AND c.relkind IN ('r', 'p', 'v', 'm', 'f') ORDER BY 1"
            }
        }
    }
}
