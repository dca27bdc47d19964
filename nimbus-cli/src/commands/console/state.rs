//! What every request shares, and what a handler is given.

use std::sync::Arc;

use axum::Extension;
use nimbus_resolver::SqlStore;

use super::{
    access::{Access, Operator},
    catalog::{Catalogs, System},
    params::Params,
    problem::Problem,
    receipts::Receipts,
};

pub(super) struct Console {
    pub store: Option<SqlStore>,
    pub catalogs: Catalogs,
    pub access: Access,
    pub receipts: Receipts,
}

impl Console {
    pub(super) fn store(&self) -> Result<&SqlStore, Problem> {
        self.store.as_ref().ok_or(Problem::NoStore)
    }

    pub(super) async fn system(&self) -> Result<Arc<System>, Problem> {
        self.catalogs.system(self.store.as_ref()).await
    }
}

/// A request that was let in.
#[derive(Clone)]
pub(super) struct Visit {
    pub console: Arc<Console>,
    pub operator: Operator,
    /// The query of a GET, or the form of a POST.
    pub params: Params,
    /// This page's own URL, to come back to.
    pub here: String,
    /// In each of this page's forms, so that sending one twice differs from acting twice.
    pub serial: u64,
}

pub(super) type Visiting = Extension<Visit>;
