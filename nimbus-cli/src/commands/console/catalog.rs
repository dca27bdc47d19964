//! The catalog that the console shows: from exports, or from what services left in the store.

use std::{
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Result;
use nimbus_core::__tooling::{Flow, Party};
use nimbus_core::catalog::{Catalog, Report};
use nimbus_resolver::{SqlStore, operator::Registration};
use tokio::sync::Mutex;

use super::problem::Problem;
use crate::files;

/// Every open page asks again and again, and the rules are not free on a large catalog.
const FRESH_FOR: Duration = Duration::from_secs(5);

pub(super) enum Catalogs {
    Files(Arc<System>),
    Store(Mutex<Option<(Instant, Arc<System>)>>),
}

/// The parts of a catalog, merged and checked.
pub(super) struct System {
    pub catalog: Catalog,
    pub report: Report,
    /// Where it came from, to end a sentence.
    pub source: String,
    /// Why some part is missing.
    pub unreadable: Vec<String>,
}

impl Catalogs {
    pub(super) fn new(paths: &[PathBuf], partial: bool) -> Result<Self> {
        if paths.is_empty() {
            return Ok(Self::Store(Mutex::default()));
        }
        let names = Vec::from_iter(paths.iter().map(|path| path.display().to_string()));
        let parts = (names.iter().zip(paths))
            .map(|(name, path)| Ok((name.clone(), files::read_catalog(path)?)))
            .collect::<Result<_>>()?;
        let system = System::of(parts, partial, names.join(", "));
        Ok(Self::Files(Arc::new(system)))
    }

    /// Makes the next page read the store's catalogs again.
    pub(super) async fn expire(&self) {
        if let Self::Store(cached) = self {
            *cached.lock().await = None;
        }
    }

    pub(super) async fn system(&self, store: Option<&SqlStore>) -> Result<Arc<System>, Problem> {
        let mut cached = match self {
            Self::Files(system) => return Ok(system.clone()),
            Self::Store(cached) => cached.lock().await,
        };
        match &*cached {
            Some((read, system)) if read.elapsed() < FRESH_FOR => Ok(system.clone()),
            _ => {
                let registered = store.ok_or(Problem::NoStore)?.catalogs().await?;
                let system = Arc::new(System::registered(registered));
                *cached = Some((Instant::now(), system.clone()));
                Ok(system)
            }
        }
    }
}

impl System {
    fn registered(registrations: Vec<Registration>) -> Self {
        let (mut parts, mut unreadable) = (Vec::new(), Vec::new());
        for registration in registrations {
            let name = registration.endpoints.join(", ");
            match registration.catalog {
                Ok(catalog) => parts.push((name, catalog)),
                Err(why) => unreadable.push(format!("The catalog of {name} is left out: {why}")),
            }
        }
        // Partial, since a command's owner may use another store.
        let source = "the services that use this store".to_owned();
        Self {
            unreadable,
            ..Self::of(parts, true, source)
        }
    }

    fn of(parts: Vec<(String, Catalog)>, partial: bool, source: String) -> Self {
        let several = parts.len() > 1;
        let mut catalog = Catalog::new();
        for (name, part) in parts {
            // Services built from different commits have one handler on different lines.
            catalog.merge(if several {
                part.with_origin(&name)
            } else {
                part
            });
        }
        let report = if partial {
            catalog.validate_partial()
        } else {
            catalog.validate()
        };
        Self {
            catalog,
            report,
            source,
            unreadable: Vec::new(),
        }
    }
}

pub(super) fn party_name<'a>(party: &Party<'a>) -> &'a str {
    party.endpoint.or(party.function).unwrap_or_default()
}

/// Whether each word is in the message's URN, or in the name of an endpoint or handler of it.
pub(super) fn mentions(flow: &Flow<'_>, words: &str) -> bool {
    let parties = flow.senders.iter().chain(&flow.consumers);
    let names = parties
        .flat_map(|party| [party.endpoint, party.function])
        .flatten();
    let text = Vec::from_iter(names.chain([flow.name, flow.urn]))
        .join(" ")
        .to_lowercase();
    (words.to_lowercase().split_whitespace()).all(|word| text.contains(word))
}
