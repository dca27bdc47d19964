//! What does not change while an endpoint runs: its settings and its dispatch table.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use foldhash::HashMap;

use crate::Envelope;
use crate::bus::Retry;
use crate::bus::compose::Sender;
use crate::bus::dispatch::Handler;
use crate::bus::shared::Shared;
use crate::contract::Contract;
use crate::registry;

pub(crate) struct Hosted {
    pub(crate) shared: Arc<Shared>,
    pub(crate) name: Arc<str>,
    pub(crate) address: String,
    pub(crate) settings: Settings,
    pub(crate) handlers: Vec<HostedHandler>,
    pub(crate) contracts: Arc<Contracts>,
    /// For each of [`Contracts`], by position, the positions of its handlers.
    dispatch: Vec<Vec<usize>>,
    /// How many of its handlers wait for a reply.
    pub(crate) awaiting_replies: AtomicUsize,
}

#[derive(Clone, Copy)]
pub(crate) struct Settings {
    pub(crate) concurrency: usize,
    pub(crate) prefetch: u16,
    /// Whether it keeps sessions.
    pub(crate) ordered: bool,
}

pub(crate) struct HostedHandler {
    pub(crate) registration: &'static Handler,
    pub(crate) name: Arc<str>,
    pub(crate) retry: Retry,
}

impl Hosted {
    pub(crate) fn new(
        shared: &Arc<Shared>,
        name: &str,
        settings: Settings,
        contracts: &Arc<Contracts>,
        handlers: Vec<HostedHandler>,
    ) -> Self {
        let mut dispatch = vec![Vec::new(); contracts.known.len()];
        for (position, handler) in handlers.iter().enumerate() {
            let consumed = handler.registration.consumes.iter();
            for known in consumed.filter_map(|contract| contracts.get(&contract().urn())) {
                dispatch[known.position].push(position);
            }
        }
        // A draining handler does not count as a consumer, so it must not run beside one that does.
        let is_active = |&position: &usize| !handlers[position].registration.draining;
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
            handlers,
            contracts: Arc::clone(contracts),
            dispatch,
            awaiting_replies: AtomicUsize::new(0),
        }
    }

    /// The positions of the handlers of exactly this contract.
    pub(crate) fn handlers_of(&self, known: &Known) -> &[usize] {
        &self.dispatch[known.position]
    }

    /// The URNs that it has handlers for.
    pub(crate) fn consumed_urns(&self) -> impl Iterator<Item = &str> {
        let known = self.contracts.known.iter();
        known
            .filter(|each| !self.handlers_of(each).is_empty())
            .map(|each| &*each.urn)
    }

    pub(crate) fn sender<'a>(&'a self, cause: &'a Envelope) -> Sender<'a> {
        Sender {
            shared: &self.shared,
            address: &self.address,
            cause: Some(cause),
            handler_of: Some(&self.name),
        }
    }
}

/// Every contract that this process links, by URN in any letter case.
#[derive(Default)]
pub(crate) struct Contracts {
    known: Vec<Known>,
    /// Under the exact spelling, which needs no conversion, and under the lower-case one.
    positions: HashMap<String, usize>,
}

pub(crate) struct Known {
    pub(super) position: usize,
    pub(crate) urn: Arc<str>,
    pub(crate) contract: &'static Contract,
    pub(crate) key_field: Option<&'static str>,
}

impl Contracts {
    pub(crate) fn collect() -> Self {
        let mut contracts = Self::default();
        for contract in registry::contracts() {
            let (urn, position) = (contract.urn(), contracts.known.len());
            if contracts.get(&urn).is_none() {
                contracts
                    .positions
                    .extend([(urn.to_string(), position), (urn.to_lowercase(), position)]);
                let key_field = contract.inherited_session_key();
                contracts.known.push(Known {
                    position,
                    urn: urn.into(),
                    contract,
                    key_field,
                });
            }
        }
        contracts
    }

    pub(super) fn len(&self) -> usize {
        self.known.len()
    }

    pub(crate) fn get(&self, urn: &str) -> Option<&Known> {
        let position = self
            .positions
            .get(urn)
            .or_else(|| self.positions.get(&urn.to_lowercase()));
        position.map(|&position| &self.known[position])
    }

    /// The contracts that an envelope lists, the most specific first. Others are passed over.
    pub(crate) fn listed_in<'a>(
        &'a self,
        envelope: &'a Envelope,
    ) -> impl Iterator<Item = &'a Known> {
        envelope.message_types().filter_map(|urn| self.get(urn))
    }
}
