//! Which endpoints send and consume each contract.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::catalog::Catalog;

/// Names of endpoints.
pub(super) type Endpoints = BTreeSet<String>;

#[derive(Default)]
pub(super) struct Parties {
    senders: HashMap<String, Endpoints>,
    consumers: HashMap<String, Endpoints>,
    external: HashSet<String>,
}

impl Parties {
    pub(super) fn of(catalog: &Catalog) -> Self {
        let mut parties = Self::default();
        for endpoint in &catalog.endpoints {
            parties.add(&endpoint.name, &endpoint.produces, &endpoint.consumes);
            if endpoint.external {
                parties.external.insert(endpoint.name.clone());
            }
        }
        for handler in &catalog.consumers {
            let endpoint = handler.endpoint.as_ref().unwrap_or(&handler.function);
            parties.add(endpoint, &handler.produces, &handler.consumes);
        }
        for real in catalog
            .endpoints
            .iter()
            .filter(|endpoint| !endpoint.external)
        {
            parties.external.remove(&real.name);
        }
        parties
    }

    fn add(&mut self, endpoint: &str, produces: &[String], consumes: &[String]) {
        for (by_urn, urns) in [
            (&mut self.senders, produces),
            (&mut self.consumers, consumes),
        ] {
            for urn in urns {
                by_urn
                    .entry(urn.to_lowercase())
                    .or_default()
                    .insert(endpoint.to_owned());
            }
        }
    }

    pub(super) fn senders(&self, urn: &str) -> Endpoints {
        self.senders
            .get(&urn.to_lowercase())
            .cloned()
            .unwrap_or_default()
    }

    /// Those that name this very URN, and not one of its bases.
    pub(super) fn consumers(&self, urn: &str) -> Endpoints {
        self.consumers
            .get(&urn.to_lowercase())
            .cloned()
            .unwrap_or_default()
    }

    /// Whether only a declaration of it is in the catalog, so that its reader may not be ours.
    pub(super) fn is_external(&self, endpoint: &str) -> bool {
        self.external.contains(endpoint)
    }
}
