//! A readable message, as its handlers see it.

use std::sync::Arc;

use super::contracts::Contracts;
use super::parcel::Letter;
use crate::transport::Properties;
use crate::{Envelope, envelope};

pub(crate) struct Incoming {
    pub(crate) id: Arc<str>,
    pub(crate) envelope: Envelope,
    pub(crate) session: Option<Arc<str>>,
    pub(crate) reply_to: Option<String>,
    /// The broker's own, if an answer is asked for.
    correlation_id: Option<String>,
}

impl Incoming {
    pub(crate) fn new(contracts: &Contracts, envelope: Envelope, properties: &Properties) -> Self {
        let key_field = || (contracts.listed_in(&envelope)).find_map(|known| known.key_field);
        Self {
            id: stated_id(envelope.message_id(), properties).unwrap_or_else(envelope::new_id),
            session: (envelope.session(key_field, &properties.headers)).map(Arc::from),
            reply_to: properties.reply_to.clone(),
            correlation_id: (envelope.response_address().or(envelope.fault_address()))
                .and_then(|_| properties.correlation_id.clone()),
            envelope,
        }
    }

    /// Marks a reply or a fault as this message's, for a plain AMQP client, which looks no further
    /// than the broker's correlation id.
    pub(crate) fn correlate(&self, mut answer: Letter) -> Letter {
        if self.correlation_id.is_some() {
            answer.outgoing.properties.correlation_id = self.correlation_id.clone();
        }
        answer
    }

    /// Whether somebody waits for an answer.
    pub(crate) fn is_request(&self) -> bool {
        self.envelope.request_id().is_some() && self.envelope.response_address().is_some()
    }
}

/// The id that a message's sender gave it, in the envelope or beside it.
pub(crate) fn stated_id(in_envelope: Option<&str>, properties: &Properties) -> Option<Arc<str>> {
    let is_set = |id: &&str| !envelope::is_blank_id(id);
    let beside = properties.message_id.as_ref();
    let id = (in_envelope.filter(is_set)).or(beside.map(|id| &**id).filter(is_set))?;
    let id = envelope::canonical_key(id);
    let same = beside.filter(|same| ***same == *id);
    Some(same.map_or_else(|| id.into(), Arc::clone))
}
