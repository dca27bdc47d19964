//! The tables' versions.

use sqlx::Pool;

use crate::Error;
use crate::driver::{Database, Session};

/// Script `n` takes the tables from version `n - 1` to `n`.
const MIGRATIONS: &[&str] = &[include_str!("1.sql")];
const VERSION: i64 = MIGRATIONS.len() as i64;

/// The SQL that takes the tables from a version to this program's.
pub(crate) fn script<DB: Database>(from: usize) -> String {
    let steps = MIGRATIONS.iter().zip(1..).skip(from);
    steps
        .map(|(sql, version)| {
            let sql = sql
                .replace("{key}", DB::KEY)
                .replace("{serial}", DB::SERIAL);
            format!("{sql}INSERT INTO nimbus_outbox_version VALUES ({version});\n")
        })
        .collect()
}

/// Refuses tables that are not of this program's version. It only reads.
pub(crate) async fn check<DB: Database>(pool: &Pool<DB>) -> Result<(), Error> {
    let mut connection = pool.acquire().await?;
    match version(&mut Session::<DB>(&mut connection)).await? {
        VERSION => Ok(()),
        found if found > VERSION => Err(Error::Newer {
            found,
            supported: VERSION,
        }),
        _ => Err(Error::Missing),
    }
}

/// Brings the tables to this program's version. Where they have it, it needs no right to create any.
pub(crate) async fn migrate<DB: Database>(pool: &Pool<DB>) -> Result<(), Error> {
    match check(pool).await {
        Err(Error::Missing) => {}
        checked => return checked,
    }
    let mut transaction = pool.begin_with(DB::BEGIN_MIGRATION).await?;
    let mut session = Session::<DB>(&mut transaction);
    // Another process may have been first.
    let found = version(&mut session).await?;
    let script = script::<DB>(found.try_into().unwrap_or_default());
    if !script.is_empty() {
        session.script(&script).await.map_err(Error::Migration)?;
    }
    transaction.commit().await?;
    check(pool).await
}

/// 0 where there are no tables.
async fn version<DB: Database>(session: &mut Session<'_, DB>) -> sqlx::Result<i64> {
    if session.fetch(DB::FIND_TABLES, &[]).await?.is_empty() {
        return Ok(0);
    }
    let latest = "SELECT coalesce(max(version), 0) FROM nimbus_outbox_version";
    session.one(latest, &[]).await?.int(0)
}
