//! Empty databases of either kind, and changes to fill them with.

use std::path::PathBuf;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use nimbus_core::store::{Arrival, Change, Outcome, Query, Status, Store};
use nimbus_resolver::SqlStore;
use nimbus_tests::postgres::Cluster;
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{AssertSqlSafe, ConnectOptions, Connection};
use tempfile::TempDir;

/// Makes `NAME::sqlite` and `NAME::postgres` from `async fn NAME(Kind)`.
macro_rules! on_both {
    ($test:ident) => {
        mod $test {
            #[tokio::test(flavor = "multi_thread")]
            async fn sqlite() {
                super::$test($crate::support::Kind::Sqlite).await;
            }

            #[tokio::test(flavor = "multi_thread")]
            #[ignore = "needs PostgreSQL"]
            async fn postgres() {
                super::$test($crate::support::Kind::Postgres).await;
            }
        }
    };
}
pub(crate) use on_both;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Sqlite,
    Postgres,
}

/// A place for a store, with none in it yet.
pub struct Database {
    pub kind: Kind,
    pub url: String,
    pub folder: TempDir,
}

impl Database {
    pub fn new(kind: Kind) -> Self {
        let folder = TempDir::new().unwrap();
        let url = match kind {
            Kind::Sqlite => format!("sqlite://{}/store.db", folder.path().display()),
            Kind::Postgres => Cluster::shared().create_database(),
        };
        Self { kind, url, folder }
    }

    pub fn file(&self) -> PathBuf {
        self.folder.path().join("store.db")
    }

    /// Runs SQL behind the store's back. On PostgreSQL, plain names are in the store's schema.
    pub async fn sql(&self, sql: &str) {
        if self.kind == Kind::Postgres {
            Cluster::shared().sql(&self.url, &format!("SET search_path = nimbus; {sql}"));
            return;
        }
        let options = SqliteConnectOptions::new()
            .filename(self.file())
            .create_if_missing(true);
        let options = options.busy_timeout(Duration::from_secs(120));
        let mut connection = options.connect().await.unwrap();
        sqlx::raw_sql(AssertSqlSafe(sql))
            .execute(&mut connection)
            .await
            .unwrap();
        connection.close().await.unwrap();
    }

    /// Something that changes whenever the database does.
    pub fn fingerprint(&self) -> Vec<u8> {
        let objects = "SELECT relname, xmin FROM pg_class WHERE oid >= 16384 ORDER BY 1";
        match self.kind {
            Kind::Sqlite => std::fs::read(self.file()).unwrap(),
            Kind::Postgres => Cluster::shared().sql(&self.url, objects).into_bytes(),
        }
    }

    pub async fn into_store(self) -> (SqlStore, Self) {
        (nimbus_resolver::connect(&self.url).await.unwrap(), self)
    }
}

pub fn at(seconds: u64) -> SystemTime {
    UNIX_EPOCH + Duration::from_secs(1_700_000_000 + seconds)
}

/// An ordered arrival whose session is its id's first letter.
pub fn admit(id: &str) -> Change {
    let mut arrival = Arrival::new(id, format!("body of {id}"), at(0));
    arrival.message_type = "urn:message:Shop:Charge".into();
    (arrival.session, arrival.ordered) = (Some(id[..1].into()), true);
    Change::Admit(arrival)
}

pub fn complete(id: &str) -> Change {
    Change::Finish(Outcome::new(id, Status::Completed, at(1)))
}

/// A failure that blocks its session.
pub fn fail(id: &str, reason: &str) -> Change {
    let mut outcome = Outcome::new(id, Status::Failed, at(1));
    (outcome.reason, outcome.blocks) = (Some(reason.to_owned()), true);
    Change::Finish(outcome)
}

/// Every record, oldest first, as `id:Status`.
pub async fn state(store: &dyn Store) -> String {
    let found = store.find(&Query::default()).await.unwrap();
    let records = (found.iter().rev()).map(|s| format!("{}:{}", s.message_id, s.status));
    Vec::from_iter(records).join(" ")
}
