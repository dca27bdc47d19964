//! The schema's versions, and the locks that writers take.

use nimbus_core::{BoxError, Result};
use sha2::{Digest, Sha256};

use crate::ConnectError;
use crate::db::{Access, Database, Dialect, IfMissing, Transaction, values};

/// Script `n` takes a store from version `n - 1` to `n`.
const MIGRATIONS: &[&str] = &[include_str!("1.sql")];
const VERSION: i64 = MIGRATIONS.len() as i64;

const SQLITE_START: &str = "
    CREATE TABLE nimbus_store (version BIGINT NOT NULL, last_id BIGINT NOT NULL);
    INSERT INTO nimbus_store VALUES (0, 0);";

// `CREATE SCHEMA IF NOT EXISTS` needs the right to create one even where it exists.
const POSTGRES_START: &str = "
    DO $$ BEGIN IF to_regnamespace('nimbus') IS NULL THEN CREATE SCHEMA nimbus; END IF; END $$;
    CREATE TABLE nimbus_store (version BIGINT NOT NULL);
    INSERT INTO nimbus_store VALUES (0);
    CREATE SEQUENCE message_ids;";

/// What a database holds.
enum Found {
    Nothing,
    Version(i64),
    Foreign { table: String },
}

/// Brings the store to this program's version, or refuses it untouched.
pub(crate) async fn prepare(db: &dyn Database, if_missing: IfMissing) -> Result<(), ConnectError> {
    let location = db.location().to_owned();
    match migrate(db, if_missing).await {
        Ok(Found::Version(VERSION)) => Ok(()),
        Ok(Found::Version(found)) if found > VERSION => Err(ConnectError::Newer {
            location,
            found,
            supported: VERSION,
        }),
        Ok(Found::Version(found)) => Err(ConnectError::Database {
            location,
            cause: format!("no Nimbus ever wrote its schema version, {found}").into(),
        }),
        Ok(Found::Nothing) => Err(ConnectError::Missing { location }),
        Ok(Found::Foreign { table }) => Err(ConnectError::Foreign { location, table }),
        Err(cause) => Err(ConnectError::Database { location, cause }),
    }
}

/// Gives what the database holds afterwards.
async fn migrate(db: &dyn Database, if_missing: IfMissing) -> Result<Found> {
    let behind = |found: &Found| match *found {
        Found::Nothing if if_missing == IfMissing::Create => Some(0),
        Found::Version(version) if (1..VERSION).contains(&version) => Some(version as usize),
        _ => None,
    };
    let mut tx = db.begin(Access::Read).await?;
    let found = inspect(&mut tx).await?;
    tx.commit().await?;
    if behind(&found).is_none() {
        // A store that was restored from a dump has lost its settings.
        if matches!(found, Found::Version(VERSION)) && if_missing == IfMissing::Create {
            db.adopt().await?;
        }
        return Ok(found);
    }

    db.adopt().await?;
    let mut tx = db.begin(Access::Write).await?;
    if tx.dialect == Dialect::Postgres {
        let lock = "SELECT pg_advisory_xact_lock($1)";
        tx.fetch(lock, values![lock_id("schema", "")]).await?;
    }
    // Another process may have been first.
    let found = inspect(&mut tx).await?;
    let Some(version) = behind(&found) else {
        tx.commit().await?;
        return Ok(found);
    };
    let (start, id, key, blob) = match tx.dialect {
        Dialect::Sqlite => (SQLITE_START, "INTEGER", "TEXT", "BLOB"),
        Dialect::Postgres => (POSTGRES_START, "BIGINT", "TEXT COLLATE \"C\"", "BYTEA"),
    };
    if version == 0 {
        tx.script(start).await?;
    }
    for script in &MIGRATIONS[version..] {
        let script = script.replace("{id}", id).replace("{key}", key);
        tx.script(&script.replace("{blob}", blob)).await?;
    }
    let note = "UPDATE nimbus_store SET version = $1";
    tx.fetch(note, values![VERSION]).await?;
    tx.commit().await?;
    Ok(Found::Version(VERSION))
}

async fn inspect(tx: &mut Transaction) -> Result<Found> {
    let rows = tx.fetch(tx.dialect.tables(), values![]).await?;
    let tables: Vec<&str> = rows.iter().map(|row| row.text(0)).collect::<Result<_>>()?;
    if tables.contains(&"nimbus_store") {
        // Named in full: PostgreSQL may still remember that the search path led nowhere.
        let versions = match tx.dialect {
            Dialect::Sqlite => "SELECT version FROM nimbus_store",
            Dialect::Postgres => "SELECT version FROM nimbus.nimbus_store",
        };
        return only_version(tx.ints(versions, values![]).await?).map(Found::Version);
    }
    Ok(tables
        .first()
        .map_or(Found::Nothing, |table| Found::Foreign {
            table: (*table).to_owned(),
        }))
}

/// Begins a transaction that is the only one to change this endpoint's records.
///
/// One lock for the endpoint, not one per session: a batch touches hundreds of sessions, and with
/// a single lock no two transactions can wait for each other.
pub(crate) async fn lock_endpoint(db: &dyn Database, endpoint: &str) -> Result<Transaction> {
    let mut tx = db.begin(Access::Write).await?;
    let versions = match tx.dialect {
        Dialect::Sqlite => tx.ints("SELECT version FROM nimbus_store", values![]),
        Dialect::Postgres => tx.ints(
            "SELECT version, pg_advisory_xact_lock($1) FROM nimbus_store",
            values![lock_id("endpoint", endpoint)],
        ),
    };
    match only_version(versions.await?)? {
        VERSION => Ok(tx),
        found => Err(format!(
            "its schema is now version {found}, and this program writes version {VERSION}: \
             upgrade Nimbus in this program"
        )
        .into()),
    }
}

fn only_version(versions: Vec<i64>) -> Result<i64> {
    match versions[..] {
        [version] => Ok(version),
        _ => Err(BoxError::from("its table nimbus_store must have one row")),
    }
}

/// The same in every version, since old and new programs must exclude each other.
fn lock_id(kind: &str, name: &str) -> i64 {
    let digest = Sha256::digest(format!("nimbus {kind} {name}"));
    i64::from_be_bytes(std::array::from_fn(|index| digest[index]))
}
