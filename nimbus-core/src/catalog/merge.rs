//! Putting a catalog in order, and making one of several.

use std::{collections::HashMap, hash::Hash};

use super::{Catalog, ConsumerEntry, EndpointEntry, Location, MessageEntry, ProgramEntry};

impl Catalog {
    /// Puts the entries, and the lists of URNs inside them, in their stable order.
    pub fn sort(&mut self) {
        fn tidy(list: &mut Vec<String>) {
            list.sort();
            list.dedup();
        }
        // The order of `bases` is the order of `messageType` on the wire, so it stays.
        for message in &mut self.messages {
            tidy(&mut message.allow);
        }
        for endpoint in &mut self.endpoints {
            tidy(&mut endpoint.consumes);
            tidy(&mut endpoint.produces);
        }
        for consumer in &mut self.consumers {
            tidy(&mut consumer.consumes);
            tidy(&mut consumer.produces);
        }
        for program in &mut self.programs {
            // Where an endpoint is listed both ways, the program owns it.
            (program.hosts).sort_by(|a, b| (&a.endpoint, a.shared).cmp(&(&b.endpoint, b.shared)));
            program.hosts.dedup_by(|a, b| a.endpoint == b.endpoint);
            (program.hosts.iter_mut()).for_each(|host| host.handlers.sort());
        }
        self.programs.sort_by(|a, b| a.order().cmp(&b.order()));
        self.messages.sort_by(|a, b| a.order().cmp(&b.order()));
        self.endpoints.sort_by(|a, b| a.order().cmp(&b.order()));
        self.consumers.sort_by(|a, b| a.order().cmp(&b.order()));
    }

    /// Adds another part of the system, and sorts. A declaration that both parts hold, such as
    /// a handler in a library that two programs link, is kept once.
    pub fn merge(&mut self, other: Catalog) {
        absorb(&mut self.messages, other.messages);
        absorb(&mut self.endpoints, other.endpoints);
        absorb(&mut self.consumers, other.consumers);
        absorb(&mut self.programs, other.programs);
        self.sort();
    }

    /// Marks the entries as another repository's, before a [`merge`](Self::merge). Two
    /// repositories may each have their own type for a contract, if the shapes are compatible.
    #[must_use]
    pub fn with_origin(mut self, origin: &str) -> Self {
        for location in self.locations_mut() {
            location.origin = Some(match &location.origin {
                Some(inner) => format!("{origin} > {inner}"),
                None => origin.to_owned(),
            });
        }
        self
    }

    pub(super) fn locations_mut(&mut self) -> impl Iterator<Item = &mut Location> {
        let messages = self.messages.iter_mut().map(|each| &mut each.location);
        let endpoints = self.endpoints.iter_mut().map(|each| &mut each.location);
        let consumers = self.consumers.iter_mut().map(|each| &mut each.location);
        let programs = self.programs.iter_mut().flat_map(|program| {
            let handlers = program.hosts.iter_mut().flat_map(|host| &mut host.handlers);
            handlers.map(|(_, at)| at).chain([&mut program.location])
        });
        messages.chain(endpoints).chain(consumers).chain(programs)
    }
}

/// An entry that can be met again in another part of the system.
pub(super) trait Entry {
    fn order(&self) -> impl Ord;
    /// Equal for every pair that may be [`same`](Self::same).
    fn key(&self) -> impl Hash + Eq + use<Self>;
    fn same(&self, other: &Self) -> bool;
    /// Takes over what only the other sighting has: features can differ between builds.
    fn unite(&mut self, _other: Self)
    where
        Self: Sized,
    {
    }
}

fn absorb<T: Entry>(ours: &mut Vec<T>, theirs: Vec<T>) {
    let mut positions: HashMap<_, Vec<usize>> = HashMap::new();
    for (position, entry) in ours.iter().enumerate() {
        positions.entry(entry.key()).or_default().push(position);
    }
    for entry in theirs {
        let candidates = positions.entry(entry.key()).or_default();
        // Each of ours stands for one of theirs at most, so that a clash within theirs survives.
        match candidates.iter().position(|&at| ours[at].same(&entry)) {
            Some(found) => ours[candidates.remove(found)].unite(entry),
            None => ours.push(entry),
        }
    }
}

impl Entry for MessageEntry {
    fn order(&self) -> impl Ord {
        let place = (&self.location.origin, &self.location);
        (&self.urn, place, &self.rust_type, &self.topic, self.kind)
    }

    fn key(&self) -> impl Hash + Eq + use<> {
        self.urn.clone()
    }

    fn same(&self, other: &Self) -> bool {
        same_item(
            (&self.rust_type, &self.location),
            (&other.rust_type, &other.location),
        ) && (self.kind, &self.topic, &self.bases) == (other.kind, &other.topic, &other.bases)
            && self.schema == other.schema
            && self.replies().eq(other.replies())
            && self.session_key == other.session_key
    }
}

impl Entry for EndpointEntry {
    fn order(&self) -> impl Ord {
        let place = (&self.location.origin, &self.location);
        (&self.name, self.external, place, &self.rust_type)
    }

    fn key(&self) -> impl Hash + Eq + use<> {
        (self.name.clone(), self.external)
    }

    fn same(&self, other: &Self) -> bool {
        match (&self.rust_type, &other.rust_type) {
            (Some(ours), Some(theirs)) => {
                same_item((ours, &self.location), (theirs, &other.location))
            }
            (None, None) => self.location.package == other.location.package,
            _ => false,
        }
    }

    fn unite(&mut self, other: Self) {
        self.consumes.extend(other.consumes);
        self.produces.extend(other.produces);
    }
}

impl Entry for ConsumerEntry {
    fn order(&self) -> impl Ord {
        let lists = (&self.consumes, &self.produces, self.draining);
        (&self.endpoint, &self.function, &self.location, lists)
    }

    fn key(&self) -> impl Hash + Eq + use<> {
        let function = within_crate(&self.function).to_owned();
        (self.endpoint.clone(), function, self.draining)
    }

    fn same(&self, other: &Self) -> bool {
        same_item(
            (&self.function, &self.location),
            (&other.function, &other.location),
        )
    }

    fn unite(&mut self, other: Self) {
        self.consumes.extend(other.consumes);
        self.produces.extend(other.produces);
    }
}

impl Entry for ProgramEntry {
    fn order(&self) -> impl Ord {
        (&self.name, &self.location.origin, &self.location)
    }

    fn key(&self) -> impl Hash + Eq + use<> {
        (self.name.clone(), self.location.package.clone())
    }

    fn same(&self, _: &Self) -> bool {
        true
    }

    fn unite(&mut self, other: Self) {
        self.hosts.extend(other.hosts);
    }
}

/// Whether two Rust paths with their locations are one item of source code.
pub(super) fn same_item((a, at_a): (&str, &Location), (b, at_b): (&str, &Location)) -> bool {
    if at_a.origin == at_b.origin {
        // Two binaries can compile one module, each under its own crate name.
        return at_a == at_b && within_crate(a) == within_crate(b);
    }
    // Another repository has a shared package in another folder, and maybe at another commit.
    let (file_a, file_b) = (&at_a.file, &at_b.file);
    a == b
        && at_a.package == at_b.package
        && file_a.rsplit(['/', '\\']).next() == file_b.rsplit(['/', '\\']).next()
}

fn within_crate(path: &str) -> &str {
    path.split_once("::").map_or(path, |(_, rest)| rest)
}
