//! What is the same for every message of one type.

use std::any::TypeId;
use std::collections::BTreeSet;
use std::sync::{Arc, PoisonError, RwLock};

use foldhash::HashMap;

use crate::Message;
use crate::catalog::Kind;
use crate::contract::Contract;
use crate::topology::Topic;
use crate::transport::{Destination, Transport};

/// The body fields that MassTransit takes a correlation id from, by priority.
const CORRELATION_FIELDS: [&str; 3] = ["correlationId", "eventId", "commandId"];

/// Where messages of one type go, and what their envelopes call them.
pub(crate) struct Route {
    pub(crate) destination: Destination,
    pub(crate) address: String,
    /// The concrete URN, then every base's.
    pub(crate) urns: Vec<String>,
    pub(crate) key_field: Option<&'static str>,
    pub(crate) correlation_field: Option<&'static str>,
}

impl Route {
    fn of<M: Message>(transport: &dyn Transport) -> Self {
        let identities = M::contract().identities();
        let schema = crate::wire::schema::schema_of::<M>();
        Self {
            key_field: M::contract().inherited_session_key(),
            correlation_field: CORRELATION_FIELDS
                .into_iter()
                .find(|field| schema.written["properties"].get(field).is_some()),
            ..Self::to_topics(
                transport,
                M::contract().kind,
                identities
                    .iter()
                    .map(|each| (each.urn().into_owned(), each.topic().into_owned())),
            )
        }
    }

    /// Where the faults of a contract are published.
    pub(crate) fn of_fault(transport: &dyn Transport, contract: &'static Contract) -> Self {
        let faults = contract
            .identities()
            .into_iter()
            .map(|of| (of.fault_urn(), of.fault_topic()));
        let any_fault = (ANY_FAULT_URN.to_owned(), "MassTransit:Fault".to_owned());
        Self::to_topics(transport, Kind::Event, faults.chain([any_fault]))
    }

    /// To the address that a sender asked to be answered at.
    pub(crate) fn to_address(address: &str, reply_to: Option<&str>, urns: Vec<String>) -> Self {
        Self {
            destination: Destination::Address {
                address: address.to_owned(),
                reply_to: reply_to.map(str::to_owned),
            },
            address: address.to_owned(),
            urns,
            key_field: None,
            correlation_field: None,
        }
    }

    /// `identities` holds a URN and a topic for the contract, then for each base.
    fn to_topics(
        transport: &dyn Transport,
        kind: Kind,
        identities: impl Iterator<Item = (String, String)>,
    ) -> Self {
        let (urns, mut bases): (Vec<_>, Vec<_>) = identities.unzip();
        let name = bases.remove(0);
        Self {
            address: transport.address(&name),
            destination: Destination::Topic(Arc::new(Topic { name, kind, bases })),
            urns,
            key_field: None,
            correlation_field: None,
        }
    }

    pub(crate) fn urn(&self) -> &str {
        &self.urns[0]
    }

    pub(crate) fn is_to_any(&self, topics: &BTreeSet<String>) -> bool {
        matches!(&self.destination, Destination::Topic(topic) if topics.contains(&topic.name))
    }
}

/// The base of every fault.
pub(crate) const ANY_FAULT_URN: &str = "urn:message:MassTransit:Fault";

/// Whether a URN names a fault, as MassTransit or MyServiceBus spells one.
pub(crate) fn is_fault(urn: &str) -> bool {
    let urn = urn.to_ascii_lowercase();
    urn.starts_with("urn:message:masstransit:fault") || urn == "urn:message:myservicebus:fault"
}

/// The routes of the types that were sent so far.
#[derive(Default)]
pub(crate) struct Routes(RwLock<HashMap<TypeId, Arc<Route>>>);

impl Routes {
    pub(crate) fn of<M: Message>(&self, transport: &dyn Transport) -> Arc<Route> {
        let id = TypeId::of::<M>();
        if let Some(route) = self
            .0
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .get(&id)
        {
            return Arc::clone(route);
        }
        let route = Arc::new(Route::of::<M>(transport));
        self.0
            .write()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(id, Arc::clone(&route));
        route
    }
}
