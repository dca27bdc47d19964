//! The commands that work on a store.

mod act;
pub(crate) mod edit;
pub(crate) mod filter;
pub(crate) mod handoffs;
pub(crate) mod messages;
mod operate;
pub(crate) mod operation;
pub(crate) mod resubmit;
pub(crate) mod revision;
pub(crate) mod scheduled;
pub(crate) mod service;
pub(crate) mod services;
pub(crate) mod show;
pub(crate) mod skip;
pub(crate) mod view;

use anyhow::{Context, Result};
use nimbus_resolver::SqlStore;

// The `--store` option, to flatten into a command's arguments.
#[derive(clap::Args)]
pub(crate) struct StoreArgs {
    /// The services' store: sqlite://PATH or postgres://USER:PASSWORD@HOST/DATABASE
    #[arg(long, env = "NIMBUS_STORE", value_name = "URL", hide_env_values = true)]
    store: Option<String>,
}

impl StoreArgs {
    pub(crate) fn url(&self) -> Option<&str> {
        self.store.as_deref().filter(|url| !url.is_empty())
    }

    /// Opens the store, which must exist, and works on it.
    pub(crate) fn run<T>(&self, work: impl AsyncFnOnce(&SqlStore) -> Result<T>) -> Result<T> {
        let url =
            (self.url()).context("no store is named: pass --store URL, or set NIMBUS_STORE")?;
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        runtime.enable_all().build()?.block_on(async {
            let store = nimbus_resolver::open(url).await?;
            let result = work(&store).await;
            store.close().await;
            result
        })
    }
}

/// Without the URL, which may hold a password.
impl std::fmt::Debug for StoreArgs {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("StoreArgs").finish_non_exhaustive()
    }
}
