//! What the attributes have registered in this program.
//!
//! `inventory` promises no order, so whatever leaves this module is sorted.

mod collect;

use std::collections::{BTreeMap, BTreeSet};

use crate::contract::{Contract, Location, Site};

/// A `#[command]` or an `#[event]`.
#[derive(Debug)]
pub struct Declared(pub fn() -> &'static Contract);

/// An `#[endpoint]`.
#[derive(Debug)]
pub struct Service {
    pub name: &'static str,
    pub external: bool,
    pub consumes: &'static [fn() -> &'static Contract],
    pub produces: &'static [fn() -> &'static Contract],
    pub docs: &'static [&'static str],
    pub rust_type: &'static str,
    pub site: Site,
}

/// A `#[consumes]` function.
#[derive(Debug)]
pub struct Handler {
    /// Its name, with its module path.
    pub function: &'static str,
    /// The endpoint that it names, if it does.
    pub endpoint: Option<&'static str>,
    pub consumes: &'static [fn() -> &'static Contract],
    pub produces: &'static [fn() -> &'static Contract],
    pub draining: bool,
    pub site: Site,
}

/// A [`Handler`] that is a `static`, so that the bus can refer to it too.
#[derive(Debug)]
pub struct Consumes(pub &'static Handler);

/// A `hosts!`.
#[derive(Debug)]
pub struct Program {
    /// The binary's name.
    pub name: &'static str,
    /// Each endpoint's name, and whether it is `shared`.
    pub hosts: &'static [(&'static str, bool)],
    /// From `[workspace.metadata.nimbus]`.
    pub allow: &'static [&'static str],
    pub deny: &'static [&'static str],
    pub site: Site,
}

inventory::collect!(Program);
inventory::collect!(Declared);
inventory::collect!(Service);
inventory::collect!(Consumes);

impl Handler {
    pub fn location(&self) -> Location {
        self.site.location()
    }
}

fn each_handler() -> impl Iterator<Item = &'static Handler> {
    inventory::iter::<Consumes>().map(|each| each.0)
}

/// Every declared message, and each fault that something consumes or produces, by URN.
pub(crate) fn contracts() -> Vec<&'static Contract> {
    let declared = inventory::iter::<Declared>().map(|each| &each.0);
    let of_handlers = each_handler().flat_map(|each| [each.consumes, each.produces]);
    let of_services = inventory::iter::<Service>().flat_map(|each| [each.consumes, each.produces]);
    let mut contracts: Vec<_> = declared
        .chain(of_handlers.chain(of_services).flatten())
        .map(|contract| contract())
        .collect();
    // Two types with one URN stay apart, for the rules to report.
    contracts.sort_by_key(|each| {
        (
            each.urn,
            each.rust_type,
            each.site.line,
            std::ptr::from_ref(*each),
        )
    });
    contracts.dedup_by_key(|each| std::ptr::from_ref(*each));
    contracts
}

/// Every handler with its endpoint's name, which is `None` where its package has several
/// endpoints and it names none.
pub(crate) fn handlers() -> Vec<(Option<String>, &'static Handler)> {
    let mut hosted: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for service in inventory::iter::<Service>().filter(|each| !each.external) {
        hosted
            .entry(service.site.package)
            .or_default()
            .insert(service.name);
    }
    let endpoint_of = |handler: &Handler| match (handler.endpoint, hosted.get(handler.site.package))
    {
        (Some(named), _) => Some(named.to_owned()),
        (None, None) => Some(queue_name(handler.site.package)),
        (None, Some(names)) => names
            .first()
            .filter(|_| names.len() == 1)
            .map(|&only| only.to_owned()),
    };
    let mut handlers: Vec<_> = each_handler()
        .map(|each| (endpoint_of(each), each))
        .collect();
    handlers
        .sort_by_cached_key(|(endpoint, each)| (endpoint.clone(), each.function, each.location()));
    handlers
}

/// This program's `hosts!` lines.
pub(crate) fn programs() -> Vec<&'static Program> {
    let mut lines = Vec::from_iter(inventory::iter::<Program>);
    lines.sort_by_key(|each| (each.site.file, each.site.line));
    lines
}

/// The packages that registered a message, an endpoint or a handler.
pub(crate) fn packages() -> BTreeSet<&'static str> {
    let messages = inventory::iter::<Declared>().map(|each| each.0().site.package);
    let services = inventory::iter::<Service>().map(|each| each.site.package);
    let handlers = each_handler().map(|each| each.site.package);
    messages.chain(services).chain(handlers).collect()
}

/// The name of the endpoint of a package that declares none: the package's, made safe for a queue.
fn queue_name(package: &str) -> String {
    let name = package.replace(
        |each: char| !each.is_ascii_alphanumeric() && each != '_',
        "-",
    );
    let name = name.trim_start_matches(['-', '_']);
    match name.rsplit_once('_') {
        // These suffixes mark the queues of what another endpoint set aside.
        Some((stem, suffix @ ("error" | "skipped"))) => format!("{stem}-{suffix}"),
        _ if name.is_empty() => "service".to_owned(),
        _ => name.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_package_name_is_made_safe_for_a_queue() {
        for (package, queue) in [
            ("shop-billing", "shop-billing"),
            ("shop_billing", "shop_billing"),
            ("billing_error", "billing-error"),
            ("_größe", "gr--e"),
            ("", "service"),
        ] {
            assert_eq!(super::queue_name(package), queue);
        }
    }
}
