//! What does not change while an endpoint runs: its name, its settings and what it consumes.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use super::contracts::Known;
use super::policy::Settings;
use super::promises::Promises;
use super::shared::Shared;
use crate::registry;

pub(crate) struct Hosted {
    pub(crate) shared: Arc<Shared>,
    pub(crate) name: Arc<str>,
    pub(crate) address: String,
    pub(crate) settings: Settings,
    /// For each known contract, by position, the positions of its handlers.
    dispatch: Vec<Vec<usize>>,
    /// How many of its handlers wait for a reply.
    pub(crate) awaiting_replies: AtomicUsize,
    pub(crate) promises: Promises,
}

impl Hosted {
    pub(crate) fn new(
        shared: &Arc<Shared>,
        name: &str,
        settings: Settings,
        handlers: &[&registry::Handler],
    ) -> Self {
        let contracts = &shared.contracts;
        let mut dispatch = vec![Vec::new(); contracts.known.len()];
        for (position, handler) in handlers.iter().enumerate() {
            let consumed = handler.consumes.iter();
            for known in consumed.filter_map(|contract| contracts.get(&contract().urn())) {
                dispatch[known.position].push(position);
            }
        }
        // A draining handler does not count as a consumer, so it must not run beside one that does.
        let is_active = |&position: &usize| !handlers[position].draining;
        for positions in dispatch
            .iter_mut()
            .filter(|positions| positions.iter().any(is_active))
        {
            positions.retain(is_active);
        }
        Self {
            shared: Arc::clone(shared),
            name: name.into(),
            address: shared.transport.address(name),
            settings,
            dispatch,
            awaiting_replies: AtomicUsize::new(0),
            promises: Promises::new(name, handlers),
        }
    }

    /// The positions of the handlers of exactly this contract.
    pub(crate) fn handlers_of(&self, known: &Known) -> &[usize] {
        &self.dispatch[known.position]
    }

    /// The URNs that it has handlers for.
    pub(crate) fn consumed_urns(&self) -> impl Iterator<Item = &str> {
        let known = self.shared.contracts.known.iter();
        known
            .filter(|each| !self.handlers_of(each).is_empty())
            .map(|each| &*each.urn)
    }
}
