//! The catalogs that running services have left for the console.

use std::time::Duration;

use bytes::Bytes;
use nimbus_core::Result;
use nimbus_core::catalog::Catalog;
use nimbus_core::store::StoreError;

use crate::db::{Database, values};
use crate::schema::lock::lock_endpoint;
use crate::table::key::{escape, unescape};
use crate::{SqlStore, replicas};

/// The catalog of the process that last started these endpoints.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Registration {
    /// The endpoints, by name.
    pub endpoints: Vec<String>,
    /// The catalog, or why this program cannot read it: a newer Nimbus may have written it.
    pub catalog: Result<Catalog, String>,
}

/// One row per endpoint, so that nothing stale stays when endpoints move between processes.
pub(crate) async fn register(
    db: &dyn Database,
    endpoints: &[String],
    catalog: &Catalog,
) -> Result<()> {
    let json = Bytes::from(catalog.to_json());
    for endpoint in endpoints {
        let mut tx = lock_endpoint(db, endpoint).await?;
        let upsert = "INSERT INTO catalogs (endpoint, catalog) VALUES ($1, $2)
            ON CONFLICT (endpoint) DO UPDATE SET catalog = excluded.catalog";
        (tx.fetch(upsert, values![escape(endpoint), json.clone()])).await?;
        tx.commit().await?;
    }
    Ok(())
}

impl SqlStore {
    /// Drops a retired endpoint's catalog, replicas and pause, unless a replica of it is alive. Its
    /// records stay.
    #[doc(hidden)]
    pub async fn forget(&self, endpoint: &str) -> Result<bool, StoreError> {
        let replicas = self.replicas().await?;
        let own = Vec::from_iter(replicas.iter().filter(|each| each.endpoint == endpoint));
        if own.iter().any(|replica| replica.is_alive) {
            return Ok(false);
        }
        self.run(async {
            let tables = match self.has_additions().await? {
                true => &["catalogs", "pauses"][..],
                false => &["catalogs"],
            };
            let mut tx = lock_endpoint(self.db(), endpoint).await?;
            for table in tables {
                let delete = format!("DELETE FROM {table} WHERE endpoint = $1");
                tx.fetch(&delete, values![escape(endpoint)]).await?;
            }
            tx.commit().await?;
            if !own.is_empty() {
                replicas::forget(self.db(), endpoint, Duration::ZERO).await?;
            }
            Ok(true)
        })
        .await
    }

    /// Each different catalog that is registered, by its first endpoint.
    #[doc(hidden)]
    pub async fn catalogs(&self) -> Result<Vec<Registration>, StoreError> {
        self.read(async |tx| {
            let all = "SELECT endpoint, catalog FROM catalogs ORDER BY endpoint";
            let rows = tx.fetch(all, values![]).await?;
            let mut found: Vec<(&[u8], Vec<String>)> = Vec::new();
            for row in &rows {
                let (endpoint, json) = (unescape(row.text(0)?)?, row.blob(1)?);
                match found.iter_mut().find(|(known, _)| *known == json) {
                    Some((_, endpoints)) => endpoints.push(endpoint),
                    None => found.push((json, vec![endpoint])),
                }
            }
            let registrations = found.into_iter().map(|(json, endpoints)| Registration {
                endpoints,
                catalog: Catalog::from_json(json).map_err(|error| error.to_string()),
            });
            Ok(registrations.collect())
        })
        .await
    }
}
