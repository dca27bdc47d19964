//! Which endpoints this process runs, and what its `hosts!` has to say about that.

use std::collections::{BTreeMap, BTreeSet};

use super::builder::BusBuilder;
use super::dispatch::{self, Handler};
use super::error::Error;
use crate::build::settings::Settings;
use crate::catalog::{Report, Severity};
use crate::registry;

/// The handlers of each hosted endpoint.
pub(super) type Hosting = BTreeMap<String, Vec<&'static Handler>>;

/// The endpoints in this program's `hosts!`, if it has one.
fn declared() -> Option<BTreeSet<&'static str>> {
    let lines = registry::programs();
    let hosts = lines.iter().flat_map(|line| line.hosts);
    (!lines.is_empty()).then(|| hosts.map(|&(name, _)| name).collect())
}

/// What the builder names, or else what `hosts!` does, or else all that is linked.
pub(super) fn chosen(builder: &BusBuilder) -> Hosting {
    let names = match builder.hosts.is_empty() && builder.sends_as.is_none() {
        true => declared(),
        false => Some(builder.hosts.clone()),
    };
    // An endpoint may only send, and have no handler.
    let named = names.iter().flatten();
    let mut hosting: Hosting = named.map(|&name| (name.to_owned(), Vec::new())).collect();
    for (endpoint, handler) in dispatch::handlers() {
        if let Some(name) = endpoint.filter(|name| names.is_none() || hosting.contains_key(name)) {
            hosting.entry(name).or_default().push(handler);
        }
    }
    hosting
}

/// On a broker, an endpoint that `hosts!` leaves out would be read behind the back of every gate.
pub(super) fn undeclared(hosting: &Hosting) -> Vec<String> {
    let Some(declared) = declared() else {
        return Vec::new();
    };
    let read = hosting.iter().filter(|(_, handlers)| !handlers.is_empty());
    read.filter(|(name, _)| !declared.contains(name.as_str()))
        .map(|(name, _)| {
            format!(
                "the builder has a `.host::<..>()` for the endpoint `{name}`, which this program's \
                 `hosts!` does not list. Add it there, or remove the call."
            )
        })
        .collect()
}

/// Applies the workspace's `allow` and `deny`, which `hosts!` brings along, and logs the advice
/// that is left.
pub(super) fn apply_settings(report: &mut Report) -> Result<(), Error> {
    let Some(&program) = registry::programs().first() else {
        return Ok(());
    };
    let rules = |ids| {
        Settings::advice(ids)
            .map_err(|problem| Error::Setup(format!("in [workspace.metadata.nimbus]: {problem}")))
    };
    let settings = Settings {
        allow: rules(program.allow)?,
        deny: rules(program.deny)?,
        ..Settings::default()
    };
    settings.apply(report);
    let violations = report.violations().iter();
    for advice in violations.filter(|each| each.severity == Severity::Advice) {
        tracing::info!(rule = advice.rule, "advice: {}", advice.message);
    }
    Ok(())
}

pub(super) fn log(hosting: &Hosting) {
    let mut left_out: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for (endpoint, handler) in registry::handlers() {
        if let Some(name) = endpoint.filter(|name| !hosting.contains_key(name)) {
            left_out.entry(name).or_default().push(handler.site.package);
        }
    }
    tracing::info!(
        hosted = ?Vec::from_iter(hosting.keys()),
        linked_but_not_hosted = ?Vec::from_iter(left_out.keys()),
        "the bus is starting"
    );
    if declared().is_some() {
        return;
    }
    // No gate can see a `.host::<..>()`, and an endpoint beside a hosted one was probably forgotten.
    let hosted = hosting.values().flatten();
    let ours: BTreeSet<_> = hosted.map(|handler| handler.site.package).collect();
    for (endpoint, packages) in left_out {
        if let Some(package) = packages.iter().find(|&package| ours.contains(package)) {
            tracing::warn!(
                endpoint,
                "the package `{package}` also has handlers of the endpoint `{endpoint}`, which this \
                 process does not host. Unless another does, nobody reads its queue. With `hosts!` \
                 in each program, `nb check` can tell"
            );
        }
    }
}
