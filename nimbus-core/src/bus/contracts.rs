//! The contracts that this process links, by URN.

use std::sync::Arc;

use foldhash::HashMap;

use crate::contract::Contract;
use crate::{Envelope, registry};

/// Every contract that this process links, by URN in any letter case.
#[derive(Default)]
pub(crate) struct Contracts {
    pub(crate) known: Vec<Known>,
    /// Under the exact spelling, which needs no conversion, and under the lower-case one.
    positions: HashMap<String, usize>,
}

pub(crate) struct Known {
    pub(crate) position: usize,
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
