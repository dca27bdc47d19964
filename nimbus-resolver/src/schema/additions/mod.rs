//! Changes to the schema that older programs need not know of, counted apart from its version.
//!
//! Services share a store and are upgraded one by one, and each stops writing when the version
//! rises. Only a service makes additions; an operator's tool works without them.

use std::time::{Duration, Instant};

use nimbus_core::Result;
use uuid::Uuid;

use crate::db::{Access, Database, Dialect, Transaction, values};
use crate::schema::lock::lock_schema;

/// Script `n` takes a store from `n - 1` additions to `n`.
const SCRIPTS: &[&str] = &[include_str!("1.sql")];
const REPLICAS: &str = include_str!("../replicas.sql");

const START: &str = "CREATE TABLE nimbus_additions (made BIGINT NOT NULL, secret TEXT NOT NULL)";

/// Altering a table makes all its users queue, so it gives way soon and is tried again.
const GIVE_WAY: &str = "SET LOCAL lock_timeout = '500ms'";
const PATIENCE: Duration = Duration::from_secs(90);

const MAY_ADD: &str = "SELECT count(*) FROM pg_class WHERE oid = 'nimbus.bodies'::regclass
    AND pg_has_role(relowner, 'USAGE') AND has_schema_privilege('nimbus', 'CREATE')";

/// Whoever may use the messages may use the new tables.
const COPY_GRANTS: &str = "DO $$ DECLARE given record; BEGIN
    FOR given IN
        SELECT added.oid::regclass AS name, privilege_type,
            CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS role
        FROM pg_class model, aclexplode(COALESCE(model.relacl, acldefault('r', model.relowner))),
            pg_class added
        WHERE model.oid = 'nimbus.messages'::regclass AND added.relkind = 'r'
            AND added.relnamespace = model.relnamespace AND added.xmin = pg_current_xact_id()::xid
    LOOP
        EXECUTE format('GRANT %s ON %s TO %s', given.privilege_type, given.name, given.role);
    END LOOP;
END $$";

/// The store's secret, if it has every addition that this program knows.
pub(crate) async fn secret(db: &dyn Database) -> Result<Option<u128>> {
    let mut tx = db.begin(Access::Read).await?;
    let found = inspect(&mut tx).await?;
    tx.commit().await?;
    Ok(found.and_then(|(made, secret)| (made >= SCRIPTS.len()).then_some(secret)))
}

/// Makes the additions that are missing, and gives the store's secret; or `None` if this user may
/// not change the schema, and must go on as an older program would.
pub(crate) async fn make(db: &dyn Database) -> Result<Option<u128>> {
    let deadline = Instant::now() + PATIENCE;
    let secret = match secret(db).await? {
        Some(secret) => Some(secret),
        None => loop {
            let mut is_in_the_way = false;
            match make_now(db, &mut is_in_the_way).await {
                Err(_) if is_in_the_way && Instant::now() < deadline => {
                    tokio::time::sleep(Duration::from_secs(1)).await;
                }
                made => break made?,
            }
        },
    };
    if secret.is_some() && db.dialect() == Dialect::Sqlite {
        db.adopt(Access::Lease).await?;
        let mut tx = db.begin(Access::Lease).await?;
        tx.script(&tx.dialect.typed(REPLICAS)).await?;
        tx.commit().await?;
    }
    Ok(secret)
}

async fn make_now(db: &dyn Database, is_in_the_way: &mut bool) -> Result<Option<u128>> {
    let mut tx = lock_schema(db).await?;
    let is_postgres = tx.dialect == Dialect::Postgres;
    let (made, secret) = match inspect(&mut tx).await? {
        // Another process was first.
        Some((made, secret)) if made >= SCRIPTS.len() => return Ok(Some(secret)),
        Some(found) => found,
        None => (0, Uuid::new_v4().as_u128()),
    };
    if is_postgres {
        if tx.ints(MAY_ADD, values![]).await? == [0] {
            return Ok(None);
        }
        tx.script(GIVE_WAY).await?;
        *is_in_the_way = true;
        tx.script("LOCK TABLE bodies").await?;
        *is_in_the_way = false;
    }
    if made == 0 {
        tx.script(START).await?;
        let first = "INSERT INTO nimbus_additions VALUES (0, $1)";
        tx.fetch(first, values![secret.to_string()]).await?;
    }
    let replicas = is_postgres.then_some(&REPLICAS);
    for script in SCRIPTS[made..].iter().chain(replicas) {
        tx.script(&tx.dialect.typed(script)).await?;
    }
    if is_postgres {
        tx.script(COPY_GRANTS).await?;
    }
    let note = "UPDATE nimbus_additions SET made = $1";
    tx.fetch(note, values![SCRIPTS.len()]).await?;
    tx.commit().await?;
    Ok(Some(secret))
}

/// How many additions a store has, and its secret.
async fn inspect(tx: &mut Transaction) -> Result<Option<(usize, u128)>> {
    if !tx.has_table("nimbus_additions").await? {
        return Ok(None);
    }
    let rows = (tx.fetch("SELECT made, secret FROM nimbus_additions", values![])).await?;
    match &rows[..] {
        [row] => Ok(Some((row.int(0)?.try_into()?, row.text(1)?.parse()?))),
        _ => Err("its table nimbus_additions must have one row".into()),
    }
}
