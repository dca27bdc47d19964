//! Which program runs which endpoint.

use std::collections::{BTreeMap, BTreeSet};

use super::merge::same_item;
use super::{Catalog, ConsumerEntry, HostEntry, Location, ProgramEntry, Site};

impl Catalog {
    /// The programs that host an endpoint.
    pub fn hosts_of<'a>(&'a self, endpoint: &'a str) -> impl Iterator<Item = &'a ProgramEntry> {
        let hosts = move |host: &HostEntry| host.endpoint == endpoint;
        let programs = self.programs.iter();
        programs.filter(move |each| !each.inferred && each.hosts.iter().any(hosts))
    }

    /// Each endpoint that a program runs, or would by default, with all such programs.
    pub(super) fn hosting(&self) -> BTreeMap<&str, Vec<(&ProgramEntry, &HostEntry)>> {
        let mut hosting: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for program in &self.programs {
            for host in &program.hosts {
                let programs = hosting.entry(host.endpoint.as_str()).or_default();
                programs.push((program, host));
            }
        }
        hosting
    }
}

/// A binary with no `hosts!`, whose bus by default runs every handler that it links.
pub fn inferred_program(name: &str, location: Location, linked: &Catalog) -> ProgramEntry {
    let handlers = linked.consumers.iter();
    let endpoints: BTreeSet<_> = handlers.flat_map(|each| &each.endpoint).collect();
    let hosts = endpoints.into_iter();
    ProgramEntry {
        name: name.to_owned(),
        hosts: hosts.map(|each| HostEntry::linking(each, linked)).collect(),
        location,
        inferred: true,
    }
}

impl HostEntry {
    pub(super) fn links(&self, handler: &ConsumerEntry) -> bool {
        let wanted = (handler.function.as_str(), &handler.location);
        let mut linked = self.handlers.iter();
        linked.any(|(function, location)| same_item((function, location), wanted))
    }
}

impl ProgramEntry {
    pub(super) fn site(&self, endpoint: &str) -> Site {
        let label = match self.inferred {
            true => format!(
                "program `{}` links `{endpoint}`, and has no `hosts!`",
                self.name
            ),
            false => format!("program `{}` hosts `{endpoint}`", self.name),
        };
        Site::new(label, &self.location)
    }
}
