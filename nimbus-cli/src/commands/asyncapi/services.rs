//! What each endpoint sends and receives.

use std::collections::{BTreeMap, BTreeSet};

use nimbus_core::catalog::Catalog;

/// One endpoint, with the URNs that it sends and receives.
#[derive(Default)]
pub(super) struct Service<'a> {
    pub(super) description: &'a str,
    pub(super) sends: BTreeSet<&'a str>,
    pub(super) receives: BTreeSet<&'a str>,
}

pub(super) type Services<'a> = BTreeMap<&'a str, Service<'a>>;

pub(super) fn services(catalog: &Catalog) -> Services<'_> {
    let mut services = Services::new();
    for endpoint in &catalog.endpoints {
        let service = services.entry(&endpoint.name).or_default();
        service
            .sends
            .extend(endpoint.produces.iter().map(String::as_str));
        service
            .receives
            .extend(endpoint.consumes.iter().map(String::as_str));
        if service.description.is_empty() {
            service.description = &endpoint.description;
        }
    }
    for handler in &catalog.consumers {
        let service = services
            .entry(handler.endpoint.as_ref().unwrap_or(&handler.function))
            .or_default();
        service
            .sends
            .extend(handler.produces.iter().map(String::as_str));
        if !handler.draining {
            service
                .receives
                .extend(handler.consumes.iter().map(String::as_str));
        }
    }
    services
}
