//! Holds handlers to their `produces(...)`, from which the catalog's graph is drawn.

use std::collections::BTreeSet;
use std::sync::Mutex;

use foldhash::HashMap;

use crate::registry;
use crate::sync::lock;

pub(crate) struct Promises {
    /// The URNs that each handler with a list may send.
    allowed: HashMap<&'static str, Vec<String>>,
    /// Each handler with a URN that it sent all the same.
    broken: Mutex<BTreeSet<(&'static str, String)>>,
}

impl Promises {
    pub(crate) fn new(endpoint: &str, handlers: &[&registry::Handler]) -> Self {
        // Middleware sends through a handler's context, and belongs in its endpoint's list.
        let services = inventory::iter::<registry::Service>();
        let own = services.filter(|each| each.name == endpoint && !each.external);
        let of_endpoint = Vec::from_iter(own.flat_map(|each| each.produces));
        let mut allowed = HashMap::<_, Vec<_>>::default();
        for handler in handlers.iter().filter(|each| !each.produces.is_empty()) {
            let contracts = handler.produces.iter().chain(of_endpoint.iter().copied());
            let urns = contracts.map(|contract| contract().urn().into_owned());
            allowed.entry(handler.function).or_default().extend(urns);
        }
        Self {
            allowed,
            broken: Mutex::default(),
        }
    }

    /// Warns the first time that a handler sends what it does not list.
    pub(crate) fn check(&self, handler: &str, urn: &str) {
        if let Some((&handler, allowed)) = self.allowed.get_key_value(handler)
            && !allowed.iter().any(|each| each == urn)
            && lock(&self.broken).insert((handler, urn.to_owned()))
        {
            tracing::warn!("{}", complaint(handler, urn));
        }
    }

    pub(crate) fn complaints(&self) -> Vec<String> {
        let broken = lock(&self.broken);
        Vec::from_iter(broken.iter().map(|(handler, urn)| complaint(handler, urn)))
    }
}

fn complaint(handler: &str, urn: &str) -> String {
    format!(
        "`{handler}` sends `{urn}`, which its `produces(...)` leaves out, so the catalog and \
         `nimbus.lock` miss that sender. Add the message to the list"
    )
}
