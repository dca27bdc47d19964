//! The schema's versions.

pub(crate) mod additions;
pub(crate) mod lock;

use nimbus_core::{BoxError, Result};

use crate::ConnectError;
use crate::db::{Access, Database, Dialect, IfMissing, Transaction, values};

/// Script `n` takes a store from version `n - 1` to `n`. A new version stops every older program,
/// so prefer one of the [`additions`].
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
            db.adopt(Access::Write).await?;
        }
        return Ok(found);
    }

    db.adopt(Access::Write).await?;
    let mut tx = lock::lock_schema(db).await?;
    // Another process may have been first.
    let found = inspect(&mut tx).await?;
    let Some(version) = behind(&found) else {
        tx.commit().await?;
        return Ok(found);
    };
    if version == 0 {
        tx.script(match tx.dialect {
            Dialect::Sqlite => SQLITE_START,
            Dialect::Postgres => POSTGRES_START,
        })
        .await?;
    }
    for script in &MIGRATIONS[version..] {
        tx.script(&tx.dialect.typed(script)).await?;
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

fn only_version(versions: Vec<i64>) -> Result<i64> {
    match versions[..] {
        [version] => Ok(version),
        _ => Err(BoxError::from("its table nimbus_store must have one row")),
    }
}
