//! The handle that a bus and an operator's tools hold.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, SystemTime};

use nimbus_core::__tooling::environment;
use nimbus_core::catalog::Catalog;
use nimbus_core::store::{
    Action, Admission, Change, Claim, Claimed, Custody, Query, Record, Store, StoreError, Summary,
    Timers,
};
use nimbus_core::{BoxFuture, Result};

use crate::db::{self, Access, Database, IfMissing, Transaction, values};
use crate::schema::additions;
use crate::table::key::{escape, key};
use crate::{ConnectError, catalogs, replicas, schema, table, write};

/// Opens the store at `url` for a service, and creates or migrates it as needed.
///
/// `sqlite://PATH` names a file, which is created if it is missing. `postgres://...` names a
/// database that must exist; the store is its schema `nimbus`. Any number of processes may do
/// this at once.
///
/// # Errors
///
/// If the database cannot be reached, holds another application's tables where the store's
/// belong, or was written by a newer Nimbus. Nothing is changed then.
pub async fn connect(url: impl AsRef<str>) -> Result<SqlStore, ConnectError> {
    SqlStore::new(url.as_ref(), IfMissing::Create).await
}

/// [`connect`] to the store that `NIMBUS_STORE` names, as it does for `nb`.
///
/// # Errors
///
/// As for [`connect`], and if the variable is not set.
pub async fn connect_from_env() -> Result<SqlStore, ConnectError> {
    let form = "sqlite://PATH or postgres://USER:PASSWORD@HOST/DATABASE";
    let url = environment::required(environment::STORE, form);
    connect(url.map_err(|why| ConnectError::Url(format!("is unknown: {why}")))?).await
}

/// Like [`connect`], for an operator's tool: it never creates a store, so that a mistyped URL is
/// an error and not an empty list, and it adds nothing to the schema.
///
/// # Errors
///
/// As for [`connect`], and [`ConnectError::Missing`].
pub async fn open(url: impl AsRef<str>) -> Result<SqlStore, ConnectError> {
    SqlStore::new(url.as_ref(), IfMissing::Fail).await
}

/// A [`Store`] on SQLite or PostgreSQL. Clones share their connections.
#[derive(Clone)]
pub struct SqlStore {
    db: Arc<dyn Database>,
    retention: Duration,
    /// The endpoints that run on this handle. Other services have their own retention.
    hosted: Arc<Mutex<BTreeSet<String>>>,
    /// Set once the store is known to have its [`additions`].
    secret: Arc<OnceLock<u128>>,
}

impl SqlStore {
    async fn new(url: &str, if_missing: IfMissing) -> Result<Self, ConnectError> {
        let db = db::connect(url, if_missing).await?;
        if let Err(error) = schema::prepare(&*db, if_missing).await {
            db.close().await;
            return Err(error);
        }
        let store = Self {
            db: db.into(),
            retention: Duration::from_hours(7 * 24),
            hosted: Arc::default(),
            secret: Arc::default(),
        };
        let prepared = match if_missing {
            IfMissing::Create => store.make_additions().await,
            IfMissing::Fail => store.has_additions().await.map(drop),
        };
        if let Err(cause) = prepared {
            store.close().await;
            let location = store.location().to_owned();
            return Err(ConnectError::Database { location, cause });
        }
        Ok(store)
    }

    /// How long the endpoints that this process hosts keep completed and skipped messages: 7 days
    /// by default, and for ever with [`Duration::MAX`]. A message that arrives again after that
    /// runs again. Unresolved messages are never dropped.
    #[must_use]
    pub fn retention(mut self, retention: Duration) -> Self {
        self.retention = retention;
        self
    }

    /// The store's URL without its password and options, to show to people.
    pub fn location(&self) -> &str {
        self.db.location()
    }

    /// Closes the connections of this handle and its clones. No data depends on it, but it lets
    /// SQLite fold its `-wal` file into the main one.
    pub async fn close(&self) {
        self.db.close().await;
    }

    pub(crate) fn db(&self) -> &dyn Database {
        &*self.db
    }

    /// Names the store in the error of some work.
    pub(crate) async fn run<T>(
        &self,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T, StoreError> {
        work.await.map_err(|cause| {
            StoreError::new(format!("the store at {} failed: {cause}", self.location()))
        })
    }

    /// Runs queries that all see the same moment.
    pub(crate) async fn read<T>(
        &self,
        queries: impl AsyncFnOnce(&mut Transaction) -> Result<T>,
    ) -> Result<T, StoreError> {
        self.run(async {
            let mut tx = self.db.begin(Access::Read).await?;
            let answer = queries(&mut tx).await?;
            tx.commit().await?;
            Ok(answer)
        })
        .await
    }

    /// Like [`read`](Self::read), for tables that a store may not have yet: then they are empty.
    pub(crate) async fn read_additions<T: Default>(
        &self,
        queries: impl AsyncFnOnce(&mut Transaction) -> Result<T>,
    ) -> Result<T, StoreError> {
        match self.run(self.has_additions()).await? {
            true => self.read(queries).await,
            false => Ok(T::default()),
        }
    }

    /// A service may make them at any time, so only a yes is remembered.
    pub(crate) async fn has_additions(&self) -> Result<bool> {
        if self.known_secret().is_none()
            && let Some(secret) = additions::secret(self.db()).await?
        {
            self.secret.get_or_init(|| secret);
        }
        Ok(self.known_secret().is_some())
    }

    pub(crate) fn known_secret(&self) -> Option<u128> {
        self.secret.get().copied()
    }

    async fn make_additions(&self) -> Result<()> {
        if let Some(secret) = additions::make(self.db()).await? {
            self.secret.get_or_init(|| secret);
        }
        Ok(())
    }

    pub(crate) fn hosted(&self) -> MutexGuard<'_, BTreeSet<String>> {
        self.hosted.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for SqlStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SqlStore")
            .field("location", &self.location())
            .field("retention", &self.retention)
            .finish_non_exhaustive()
    }
}

impl Store for SqlStore {
    fn is_durable(&self) -> bool {
        true
    }

    fn register<'a>(
        &'a self,
        endpoints: &'a [String],
        catalog: &'a Catalog,
    ) -> BoxFuture<'a, Result<(), StoreError>> {
        Box::pin(self.run(async {
            // A service may have been given a store from `open`.
            self.make_additions().await?;
            catalogs::register(self.db(), endpoints, catalog).await
        }))
    }

    fn apply<'a>(
        &'a self,
        endpoint: &'a str,
        changes: &'a [Change],
    ) -> BoxFuture<'a, Result<Vec<Admission>, StoreError>> {
        self.hosted().insert(endpoint.to_owned());
        Box::pin(self.run(write::apply(self, endpoint, None, changes)))
    }

    fn claim<'a>(
        &'a self,
        endpoint: &'a str,
        claim: &'a Claim,
    ) -> BoxFuture<'a, Result<Vec<Claimed>, StoreError>> {
        self.hosted().insert(endpoint.to_owned());
        Box::pin(self.run(write::claim::claim(self.db(), endpoint, claim)))
    }

    fn act<'a>(
        &'a self,
        endpoint: &'a str,
        message_id: &'a str,
        action: &'a Action,
    ) -> BoxFuture<'a, Result<bool, StoreError>> {
        Box::pin(self.run(async move {
            Ok(write::act(self, endpoint, &[message_id], action, |_, _| true).await? > 0)
        }))
    }

    fn find<'a>(&'a self, query: &'a Query) -> BoxFuture<'a, Result<Vec<Summary>, StoreError>> {
        Box::pin(self.find_in(query, None))
    }

    fn record<'a>(
        &'a self,
        endpoint: &'a str,
        message_id: &'a str,
    ) -> BoxFuture<'a, Result<Option<Record>, StoreError>> {
        Box::pin(self.read(async move |tx| {
            let values = values![escape(endpoint), key(message_id)];
            let found =
                table::select_whole(tx, "endpoint = $1 AND message_id = $2", values).await?;
            Ok(found.first().map(|stored| stored.entry.record(endpoint)))
        }))
    }

    fn count_blocked_sessions<'a>(
        &'a self,
        endpoint: &'a str,
    ) -> BoxFuture<'a, Result<u64, StoreError>> {
        Box::pin(self.read(async move |tx| {
            let sql = format!(
                "SELECT count(DISTINCT lane) FROM messages WHERE endpoint = $1 AND place = {}",
                table::BLOCKING
            );
            let rows = tx.fetch(&sql, values![escape(endpoint)]).await?;
            rows.first().map_or(Ok(0), |row| row.count(0))
        }))
    }

    fn prune(&self, now: SystemTime) -> BoxFuture<'_, Result<(), StoreError>> {
        let hosted = self.hosted().clone();
        Box::pin(self.run(async move {
            for endpoint in hosted {
                if let Some(cutoff) = now.checked_sub(self.retention) {
                    write::prune::prune(self.db(), &endpoint, cutoff).await?;
                }
                if self.known_secret().is_some() {
                    replicas::prune(self.db(), &endpoint).await?;
                    write::prune::prune_additions(self.db(), &endpoint, now).await?;
                }
            }
            Ok(())
        }))
    }

    fn custody(&self) -> Option<&dyn Custody> {
        self.known_secret().map(|_| self as _)
    }

    fn timers(&self) -> Option<&dyn Timers> {
        self.known_secret().map(|_| self as _)
    }
}
