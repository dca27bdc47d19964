//! Empty databases of either kind, and changes to fill them with.

use std::path::PathBuf;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use nimbus_core::store::{Arrival, Change, Outcome, Query, Status, Store};
use nimbus_resolver::SqlStore;
use nimbus_tests::postgres::Cluster;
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
